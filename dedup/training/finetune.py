"""Turns a user's examples into a course for dedup's own network.

Fits a model's vocabulary and IDF to a corpus.

The vectors that a teacher sets the tower to learn.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from dedup.config import Progress
from dedup.devices import Device
from dedup.evaluation import retrieval
from dedup.evaluation.evaluate import Exam
from dedup.files.labelled import Examples
from dedup.model.config import NetworkConfig
from dedup.model.loading import model_folder
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats, Lexicon
from dedup.model.tokenizer import Vocabulary, common_characters, common_words
from dedup.model.torch_engine import TorchEngine, load_network
from dedup.text import is_foreign
from dedup.training.data import pairs_from_entries
from dedup.training.datasets import Lesson, PairLesson, TeacherLesson
from dedup.training.export import export_graphs
from dedup.training.losses import FIRST_LINES, Objective
from dedup.training.trainer import Course

NEW_RATES, TUNING_RATES = (3e-3, 6e-3), (1e-3, 1e-2)
FEWEST_EPOCHS, MOST_EPOCHS, FEWEST_STEPS = 3, 30, 150
MOST_REVIEWS, PATIENCE = 10, 3  # it stops after so many reviews without a gain
TEACHER_PASSES, TEACHER_WEIGHT = 2, 4
FOREIGN_SHARE = 0.2  # of its texts, from which a model has learned another language

FEWEST_USES = 3
MOST_NEW_WORDS = 5000
EVEN_SHARE_AT = 500  # texts: with so many, the corpus's IDF and the model's weigh alike
MOST_SHARE = 0.7  # the model's always counts, for the queries that the corpus is not like


@dataclass(frozen=True)
class Tuning:
    start: Model
    new_network: NetworkConfig | None
    examples: Examples
    exam: Exam | None
    teacher: Model | None
    progress: Progress

    def run(self, output: Path, epochs: float | None, device: Device) -> None:
        texts = self.examples.all_texts()
        chinese_only = np.mean(list(map(is_foreign, texts))) < FOREIGN_SHARE
        if (config := self.new_network) is not None:
            lines = FIRST_LINES
            vocabulary, lexicon = Vocabulary.fit(texts, config.tokens), Lexicon.fit(texts)
            torch.manual_seed(0)
            network = Network(config, vocabulary.character_rows, vocabulary.word_rows)
        else:
            files = with_vocabulary_of(ModelFiles.read(model_folder(self.start.location))[0], texts)
            if self.examples.texts or self.examples.phrasings:
                files = with_idf_of(files, texts)
            if not (self.examples.pairs or self.examples.phrasings):
                sample = list(itertools.pairwise(texts))
                graphs = export_graphs(load_network(files), files.vocabulary, sample)
                replace(files, graphs=graphs).write(output)
                return
            network, vocabulary, lexicon = load_network(files), files.vocabulary, files.lexicon
            lines = files.calibration.tower.line, files.calibration.reranker.line
            chinese_only &= files.chinese_only
        student = NetworkMatcher(network.config, vocabulary, lexicon, TorchEngine(network.eval()))
        course = self._course(student, epochs, bool(chinese_only))
        course.run(Objective(network, vocabulary, lexicon, lines), output, device, self.progress)

    def _course(self, student: NetworkMatcher, epochs: float | None, chinese_only: bool) -> Course:
        sets = [self.examples.pairs]
        if phrasings := retrieval.distinct(self.examples.phrasings):
            sets.append(pairs_from_entries(phrasings, student, self.progress))
        count = sum(map(len, sets))
        batch_size = min(max(count // 50, 16), 192)
        if epochs is None:
            epochs = min(
                max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS * batch_size / count)), MOST_EPOCHS
            )
        lessons: list[Lesson] = [PairLesson(pairs, epochs) for pairs in sets if pairs]
        if self.teacher:
            texts = self.examples.all_texts()
            taught = self.teacher.matcher.encode(texts, self.progress)
            present = student.encode(texts)[:, : student.config.vector_size].astype(np.float32)
            lessons.append(
                TeacherLesson(
                    texts, targets(taught, present), TEACHER_PASSES * epochs, TEACHER_WEIGHT
                )
            )
        return Course(
            lessons,
            [self.exam] if self.exam else [],
            rates=TUNING_RATES if self.new_network is None else NEW_RATES,
            batch_size=batch_size,
            reviews=min(math.ceil(epochs), MOST_REVIEWS),
            patience=PATIENCE,
            chinese_only=chinese_only,
        )


def with_vocabulary_of(files: ModelFiles, texts: Sequence[str]) -> ModelFiles:
    """Each new character and word starts as what stood in for it, so no score changes yet."""
    old = files.vocabulary
    known = {*old.characters, *old.words}
    characters = [c for c in common_characters(texts, FEWEST_USES) if c not in known]
    words = [w for w in common_words(texts, FEWEST_USES) if w not in known and w.isalpha()]
    words = words[:MOST_NEW_WORDS]
    weights = dict(files.weights)
    for name, layer, new in (("characters", 2, characters), ("words", 3, words)):
        if new:
            table = weights[f"encoder.{name}.weight"]
            stand_ins = table[old.tokenise(new)[layer, :, 0]]
            weights[f"encoder.{name}.weight"] = np.vstack([table, stand_ins])
    added = "".join(characters)
    vocabulary = Vocabulary(old.characters + added, old.sounds + added, old.words + words)
    return replace(files, vocabulary=vocabulary, weights=weights)


def with_idf_of(files: ModelFiles, texts: Sequence[str]) -> ModelFiles:
    general, own = (
        lexicon.idf.astype(np.float32) for lexicon in (files.lexicon, Lexicon.fit(texts))
    )
    share = min(MOST_SHARE, len(texts) / (len(texts) + EVEN_SHARE_AT))
    idf = (1 - share) * general + share * own * general.max() / own.max()
    return replace(files, lexicon=Lexicon(idf.astype(np.float16)))


def targets(taught: NDArray[np.float16], present: Floats) -> Floats:
    """A teacher's vectors on their main axes, turned to lie closest to the student's own.

    A turn changes no cosine, and spares the student from unlearning what it knows.
    """
    vectors = taught.astype(np.float32)
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, : present.shape[1]]
    left, _, right = np.linalg.svd((vectors @ axes).T @ present, full_matrices=False)
    turned: Floats = vectors @ axes @ left @ right
    turned /= np.linalg.norm(turned, axis=1, keepdims=True)
    return turned

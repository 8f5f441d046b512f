"""Fine-tunes the network on a user's examples, with their vocabulary, IDF and any teacher."""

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
from dedup.evaluation.evaluate import EvalSet
from dedup.files.labelled import Examples
from dedup.model.config import NetworkConfig
from dedup.model.loading import model_folder
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats, TfIdf
from dedup.model.tokenizer import Vocabulary, common_characters, common_words
from dedup.model.torch_engine import TorchEngine, load_network
from dedup.text import is_foreign
from dedup.training.data import pairs_from_entries
from dedup.training.datasets import Dataset, PairDataset, VectorDataset
from dedup.training.export import export_graphs
from dedup.training.losses import INITIAL_THRESHOLDS, Loss
from dedup.training.trainer import Trainer

NEW_LEARNING_RATES, TUNING_LEARNING_RATES = (3e-3, 6e-3), (1e-3, 1e-2)
FEWEST_EPOCHS, MOST_EPOCHS, FEWEST_STEPS = 3, 30, 150
MOST_VALIDATIONS, PATIENCE = 10, 3  # it stops after so many validations without a gain
TEACHER_EPOCHS, TEACHER_WEIGHT = 2, 4
FOREIGN_SHARE = 0.2  # of its texts, from which a model has learned another language

FEWEST_USES = 3
MOST_NEW_WORDS = 5000
EVEN_SHARE_AT = 500  # texts: with so many, the corpus's IDF and the model's weigh alike
MOST_SHARE = 0.7  # the model's always counts, for the queries that the corpus is not like


@dataclass(frozen=True)
class FineTuning:
    start: Model
    new_network: NetworkConfig | None
    examples: Examples
    eval_set: EvalSet | None
    teacher: Model | None
    progress: Progress

    def run(self, output: Path, epochs: float | None, device: Device) -> None:
        texts = self.examples.all_texts()
        chinese_only = np.mean(list(map(is_foreign, texts))) < FOREIGN_SHARE
        if (config := self.new_network) is not None:
            thresholds = INITIAL_THRESHOLDS
            vocabulary, tfidf = Vocabulary.fit(texts, config.tokens), TfIdf.fit(texts)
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
            network, vocabulary, tfidf = load_network(files), files.vocabulary, files.tfidf
            thresholds = files.calibration.tower.threshold, files.calibration.reranker.threshold
            chinese_only &= files.chinese_only
        student = NetworkMatcher(network.config, vocabulary, tfidf, TorchEngine(network.eval()))
        trainer = self._trainer(student, epochs, bool(chinese_only))
        trainer.run(Loss(network, vocabulary, tfidf, thresholds), output, device, self.progress)

    def _trainer(
        self, student: NetworkMatcher, epochs: float | None, chinese_only: bool
    ) -> Trainer:
        sets = [self.examples.pairs]
        if phrasings := retrieval.distinct(self.examples.phrasings):
            sets.append(pairs_from_entries(phrasings, student, self.progress))
        count = sum(map(len, sets))
        batch_size = min(max(count // 50, 16), 192)
        if epochs is None:
            epochs = min(
                max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS * batch_size / count)), MOST_EPOCHS
            )
        datasets: list[Dataset] = [PairDataset(pairs, epochs) for pairs in sets if pairs]
        if self.teacher:
            texts = self.examples.all_texts()
            taught = self.teacher.matcher.encode(texts, self.progress)
            present = student.encode(texts)[:, : student.config.vector_size].astype(np.float32)
            datasets.append(
                VectorDataset(
                    texts, targets(taught, present), TEACHER_EPOCHS * epochs, TEACHER_WEIGHT
                )
            )
        return Trainer(
            datasets,
            [self.eval_set] if self.eval_set else [],
            learning_rates=TUNING_LEARNING_RATES
            if self.new_network is None
            else NEW_LEARNING_RATES,
            batch_size=batch_size,
            validations=min(math.ceil(epochs), MOST_VALIDATIONS),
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
    general, own = (tfidf.idf.astype(np.float32) for tfidf in (files.tfidf, TfIdf.fit(texts)))
    share = min(MOST_SHARE, len(texts) / (len(texts) + EVEN_SHARE_AT))
    idf = (1 - share) * general + share * own * general.max() / own.max()
    return replace(files, tfidf=TfIdf(idf.astype(np.float16)))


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

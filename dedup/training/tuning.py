"""Turns a user's examples into a course for dedup's own network."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dedup import retrieval
from dedup.devices import Device
from dedup.evaluation import Exam
from dedup.files.examples import Examples
from dedup.model.config import NetworkConfig
from dedup.model.folder import ModelFiles
from dedup.model.lexicon import Lexicon
from dedup.model.loading import model_folder
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.torch_engine import TorchEngine, load_network
from dedup.model.vocabulary import Vocabulary
from dedup.progress import Progress
from dedup.text import is_foreign
from dedup.training.adapting import with_idf_of, with_vocabulary_of
from dedup.training.course import Course
from dedup.training.export import export_graphs
from dedup.training.lessons import Lesson, PairLesson, TeacherLesson
from dedup.training.mining import pairs_from_entries
from dedup.training.objective import FIRST_LINES, Objective
from dedup.training.teacher import targets

NEW_RATES, TUNING_RATES = (3e-3, 6e-3), (1e-3, 1e-2)
FEWEST_EPOCHS, MOST_EPOCHS, FEWEST_STEPS = 3, 30, 150
MOST_REVIEWS, PATIENCE = 10, 3  # it stops after so many reviews without a gain
TEACHER_PASSES, TEACHER_WEIGHT = 2, 4
FOREIGN_SHARE = 0.2  # of its texts, from which a model has learned another language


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

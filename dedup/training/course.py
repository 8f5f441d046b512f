"""One whole run: learn, report on dev pairs, fit the score map and save."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch

from dedup.devices import Device, choose_device
from dedup.evaluation import Exam
from dedup.metrics import auc
from dedup.model.calibration import PLAIN_COSINE, Calibration
from dedup.model.folder import ModelFiles, make_folder
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.torch_engine import TorchEngine
from dedup.pairs import LabelledPair
from dedup.progress import Progress, silent
from dedup.retrieval import Trial, try_search
from dedup.training.calibrate import Bands, calibrate
from dedup.training.export import export_graphs, export_weights
from dedup.training.lessons import Lesson, plan_batches
from dedup.training.loop import fit
from dedup.training.objective import Objective

log = logging.getLogger("dedup")


@dataclass(frozen=True)
class Course:
    lessons: Sequence[Lesson]
    dev: Sequence[Exam]
    rates: tuple[float, float]  # of the layers, and of the embeddings, whose rows are seldom used
    batch_size: int
    reviews: int
    patience: int | None = None  # reviews without a gain before it stops
    chinese_only: bool = True
    bands: Bands | None = None

    def run(
        self, objective: Objective, output: Path, device: Device, progress: Progress = silent
    ) -> None:
        network, vocabulary, lexicon = objective.network, objective.vocabulary, objective.lexicon
        make_folder(output)
        checkpoint = output / f"checkpoint-{self._fingerprint(network)}.pt"
        if checkpoint.exists():
            log.info(f"Going on from {checkpoint}.")
        objective.to(choose_device(device))
        matcher = NetworkMatcher(network.config, vocabulary, lexicon, TorchEngine(network))

        def review(number: int) -> float:
            marks = [item for exam in self.dev for item in _mark(matcher, exam).items()]
            figures = ", ".join(f"{name} {mark:.1%}" for name, mark in marks)
            log.info(f"Part {number} of {self.reviews}: held-out {figures}")
            return float(np.mean([mark for _, mark in marks]))

        batches = plan_batches(self.lessons, self.batch_size, seed=0)
        fit(
            objective,
            batches,
            self.rates,
            checkpoint,
            review,
            self.reviews,
            self.patience,
            progress,
        )
        network.eval()
        sets = [_pairs(matcher, exam) for exam in self.dev]
        calibration = calibrate(matcher, sets, objective.lines.tolist(), self.bands)
        weights = export_weights(network)
        graphs = export_graphs(network, vocabulary, [pair[:2] for pairs in sets for pair in pairs])
        parts = network.config, calibration, vocabulary, lexicon, weights, graphs
        ModelFiles(*parts, self.chinese_only, guards=True).write(output)
        for leftover in output.glob("checkpoint-????????????.pt"):
            leftover.unlink()

    def _fingerprint(self, network: Network) -> str:
        """Differs between two runs unless one can go on from the other's checkpoint."""
        digest = hashlib.sha256(safetensors.torch.save(network.state_dict()))
        digest.update(repr((network.config, self.rates, self.batch_size)).encode())
        for lesson in self.lessons:
            digest.update(repr(lesson).encode())
        return digest.hexdigest()[:12]


def _mark(matcher: NetworkMatcher, exam: Exam) -> dict[str, float]:
    marks = {}
    if exam.pairs:
        a, b, same = zip(*exam.pairs, strict=True)
        marks["AUC"] = auc(matcher.rerank(a, b), np.array(same)) or 0
    if exam.queries:
        marks["hit@1"] = float(np.mean(_search(matcher, exam).ranks == 1))
    return marks


def _search(matcher: NetworkMatcher, exam: Exam) -> Trial:
    # The score map is fitted only afterwards, and any gives the reranker's order.
    model = Model("", "", "", matcher, Calibration.single(PLAIN_COSINE))
    return try_search(model, exam.queries, exam.corpus)


def _pairs(matcher: NetworkMatcher, exam: Exam) -> list[LabelledPair]:
    found = _search(matcher, exam).pairs if exam.queries else []
    return [*exam.pairs, *found]

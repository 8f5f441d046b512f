"""One whole run: learn, report on dev pairs, fit the score map and save.

The training loop, which can stop at any moment and go on from its last checkpoint.
"""

import copy
import hashlib
import io
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from dedup.config import Progress, silent
from dedup.devices import Device, choose_device
from dedup.evaluation.evaluate import Exam
from dedup.evaluation.metrics import auc
from dedup.evaluation.retrieval import Trial, try_search
from dedup.files.atomic import whole_files
from dedup.files.labelled import LabelledPair
from dedup.model.calibration import PLAIN_COSINE, Calibration
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.persistence import ModelFiles, make_folder
from dedup.model.torch_engine import TorchEngine
from dedup.training.calibrate import Bands, calibrate
from dedup.training.datasets import Batch, Lesson, plan_batches
from dedup.training.export import export_graphs, export_weights
from dedup.training.losses import Objective
from dedup.training.optim import make_optimisers

log = logging.getLogger("dedup")


CHECKPOINT_SECONDS = 120
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the run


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


def fit(
    objective: Objective,
    batches: Sequence[Batch],
    rates: tuple[float, float],
    checkpoint: Path,
    review: Callable[[int], float],
    reviews: int,
    patience: int | None,
    progress: Progress = silent,
) -> None:
    """Learn from the batches. `review` gets the numbers 1 to `reviews`, evenly through the run.

    With `patience`, it stops after so many reviews with no better mark, and keeps the weights
    that had the best. A file at `checkpoint` must come from the same run.
    """
    optimisers = make_optimisers(objective, *rates)
    peaks = [group["lr"] for each in optimisers for group in each.param_groups]
    first = 0
    best: dict[str, Any] = {"mark": -1.0, "review": 0, "weights": None}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        first, best = saved["steps"], saved["best"]
        objective.load_state_dict(saved["weights"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    saved_at = time.monotonic()

    for step in range(first, len(batches)):
        share = (step + 0.5) / len(batches)
        current = (group for each in optimisers for group in each.param_groups)
        for group, peak in zip(current, peaks, strict=True):
            group["lr"] = peak * min(1, share / WARM_UP, (1 - share) / COOL_DOWN)
        torch.manual_seed(step)  # so that a resumed run drops out the same units
        objective.train()
        objective.zero_grad()
        objective(batches[step]).backward()
        torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.step()
        objective.eval()

        reviewed, due = (steps * reviews // len(batches) for steps in (step, step + 1))
        if due > reviewed and (mark := review(due)) >= best["mark"] and patience is not None:
            best = {"mark": mark, "review": due, "weights": copy.deepcopy(objective.state_dict())}
        if patience is not None and due - best["review"] >= patience and best["weights"]:
            break
        if due > reviewed or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"steps": step + 1, "weights": objective.state_dict(), "optimisers": states}
            torch.save({**saved, "best": best}, content := io.BytesIO())
            with whole_files([checkpoint]) as (partial,):
                partial.write_bytes(content.getbuffer())
            saved_at = time.monotonic()
        progress("Training", step + 1, len(batches))
    if best["weights"]:
        objective.load_state_dict(best["weights"])
        if best["review"] < reviews:
            log.info(f"Keeping the weights of part {best['review']}, which did best.")

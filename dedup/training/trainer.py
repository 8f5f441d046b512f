"""One run: the training loop with checkpoints and early stopping, then calibration and export."""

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
from dedup.evaluation.evaluate import EvalSet
from dedup.evaluation.metrics import auc
from dedup.evaluation.retrieval import Retrieval, search_entries
from dedup.files.atomic import atomic_write
from dedup.files.labelled import LabelledPair
from dedup.model.calibration import PLAIN_COSINE, Calibration
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.network import Network
from dedup.model.persistence import ModelFiles, make_folder
from dedup.model.torch_engine import TorchEngine
from dedup.training.calibrate import Bands, calibrate
from dedup.training.datasets import Batch, Dataset, plan_batches
from dedup.training.export import export_graphs, export_weights
from dedup.training.losses import Loss
from dedup.training.optim import make_optimisers

log = logging.getLogger("dedup")


CHECKPOINT_SECONDS = 120
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the run


@dataclass(frozen=True)
class Trainer:
    datasets: Sequence[Dataset]
    dev: Sequence[EvalSet]
    # Of the layers, and of the embeddings, whose rows are seldom used.
    learning_rates: tuple[float, float]
    batch_size: int
    validations: int
    patience: int | None = None  # validations without a gain before it stops
    chinese_only: bool = True
    bands: Bands | None = None
    start_share: float = 0  # of the first weights in the last, which undoes some overfitting

    def run(
        self, criterion: Loss, output: Path, device: Device, progress: Progress = silent
    ) -> None:
        network, vocabulary, tfidf = criterion.network, criterion.vocabulary, criterion.tfidf
        make_folder(output)
        checkpoint = output / f"checkpoint-{self._fingerprint(network)}.pt"
        if checkpoint.exists():
            log.info(f"Going on from {checkpoint}.")
        criterion.to(choose_device(device))
        matcher = NetworkMatcher(network.config, vocabulary, tfidf, TorchEngine(network))

        def validate(number: int) -> float:
            metrics = [
                item for eval_set in self.dev for item in _metrics(matcher, eval_set).items()
            ]
            figures = ", ".join(f"{name} {metric:.1%}" for name, metric in metrics)
            log.info(f"Part {number} of {self.validations}: held-out {figures}")
            return float(np.mean([metric for _, metric in metrics]))

        first = copy.deepcopy(network.state_dict()) if self.start_share else {}
        batches = plan_batches(self.datasets, self.batch_size, seed=0)
        fit(
            criterion,
            batches,
            self.learning_rates,
            checkpoint,
            validate,
            self.validations,
            self.patience,
            progress,
        )
        for name, weight in first.items():
            network.state_dict()[name].lerp_(weight, self.start_share)
        network.eval()
        sets = [_pairs(matcher, eval_set) for eval_set in self.dev]
        calibration = calibrate(matcher, sets, criterion.thresholds.tolist(), self.bands)
        weights = export_weights(network)
        graphs = export_graphs(network, vocabulary, [pair[:2] for pairs in sets for pair in pairs])
        parts = network.config, calibration, vocabulary, tfidf, weights, graphs
        ModelFiles(*parts, self.chinese_only, guards=True).write(output)
        for leftover in output.glob("checkpoint-????????????.pt"):
            leftover.unlink()

    def _fingerprint(self, network: Network) -> str:
        """Differs between two runs unless one can go on from the other's checkpoint."""
        digest = hashlib.sha256(safetensors.torch.save(network.state_dict()))
        digest.update(repr((network.config, self.learning_rates, self.batch_size)).encode())
        for dataset in self.datasets:
            digest.update(repr(dataset).encode())
        return digest.hexdigest()[:12]


def _metrics(matcher: NetworkMatcher, eval_set: EvalSet) -> dict[str, float]:
    metrics = {}
    if eval_set.pairs:
        a, b, same = zip(*eval_set.pairs, strict=True)
        metrics["AUC"] = auc(matcher.rerank(a, b), np.array(same)) or 0
    if eval_set.queries:
        metrics["hit@1"] = float(np.mean(_search(matcher, eval_set).ranks == 1))
    return metrics


def _search(matcher: NetworkMatcher, eval_set: EvalSet) -> Retrieval:
    # The score map is fitted only afterwards, and any gives the reranker's order.
    model = Model("", "", "", matcher, Calibration.single(PLAIN_COSINE))
    return search_entries(model, eval_set.queries, eval_set.corpus)


def _pairs(matcher: NetworkMatcher, eval_set: EvalSet) -> list[LabelledPair]:
    found = _search(matcher, eval_set).pairs if eval_set.queries else []
    return [*eval_set.pairs, *found]


def fit(
    criterion: Loss,
    batches: Sequence[Batch],
    learning_rates: tuple[float, float],
    checkpoint: Path,
    validate: Callable[[int], float],
    validations: int,
    patience: int | None,
    progress: Progress = silent,
) -> None:
    """`validate` is called with the numbers 1 to `validations`, evenly through the run.

    With `patience`, it stops after so many validations with no better metric, and keeps the weights
    that had the best. A file at `checkpoint` must come from the same run.
    """
    optimisers = make_optimisers(criterion, *learning_rates)
    peaks = [group["lr"] for each in optimisers for group in each.param_groups]
    first = 0
    best: dict[str, Any] = {"metric": -1.0, "validation": 0, "weights": None}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        first, best = saved["steps"], saved["best"]
        criterion.load_state_dict(saved["weights"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    saved_at = time.monotonic()

    for step in range(first, len(batches)):
        share = (step + 0.5) / len(batches)
        current = (group for each in optimisers for group in each.param_groups)
        for group, peak in zip(current, peaks, strict=True):
            group["lr"] = peak * min(1, share / WARM_UP, (1 - share) / COOL_DOWN)
        torch.manual_seed(step)  # so that a resumed run drops out the same units
        criterion.train()
        criterion.zero_grad()
        criterion(batches[step]).backward()
        torch.nn.utils.clip_grad_norm_(criterion.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.step()
        criterion.eval()

        validated, due = (steps * validations // len(batches) for steps in (step, step + 1))
        if due > validated and (metric := validate(due)) >= best["metric"] and patience is not None:
            best = {
                "metric": metric,
                "validation": due,
                "weights": copy.deepcopy(criterion.state_dict()),
            }
        if patience is not None and due - best["validation"] >= patience and best["weights"]:
            break
        if due > validated or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"steps": step + 1, "weights": criterion.state_dict(), "optimisers": states}
            torch.save({**saved, "best": best}, content := io.BytesIO())
            with atomic_write([checkpoint]) as (partial,):
                partial.write_bytes(content.getbuffer())
            saved_at = time.monotonic()
        progress("Training", step + 1, len(batches))
    if best["weights"]:
        criterion.load_state_dict(best["weights"])
        if best["validation"] < validations:
            log.info(f"Keeping the weights of part {best['validation']}, which did best.")

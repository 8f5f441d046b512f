"""The training loop, which can stop at any moment and go on from its last checkpoint."""

import copy
import io
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from dedup.files.whole import whole_files
from dedup.progress import Progress, silent
from dedup.training.lessons import Batch
from dedup.training.objective import Objective
from dedup.training.optimiser import make_optimisers

log = logging.getLogger("dedup")

CHECKPOINT_SECONDS = 120
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the run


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

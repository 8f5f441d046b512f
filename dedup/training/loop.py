"""The training loop, which can stop at any moment and go on from its last checkpoint."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from dedup.progress import Progress, silent
from dedup.training.lessons import Batch
from dedup.training.objective import Objective
from dedup.training.optimiser import make_optimisers

CHECKPOINT_SECONDS = 120
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the run


def fit(
    objective: Objective,
    batches: Sequence[Batch],
    rate: float,
    checkpoint: Path,
    review: Callable[[int], None],
    reviews: int,
    progress: Progress = silent,
) -> None:
    """Learn from the batches. `review` gets the numbers 1 to `reviews`, evenly through the run.

    A file at `checkpoint` must come from the same run.
    """
    optimisers = make_optimisers(objective, rate)
    peaks = [group["lr"] for each in optimisers for group in each.param_groups]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        first = saved["steps"]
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
        if due > reviewed or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            states = [optimiser.state_dict() for optimiser in optimisers]
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"steps": step + 1, "weights": objective.state_dict(), "optimisers": states},
                partial,
            )
            partial.replace(checkpoint)
            saved_at = time.monotonic()
        if due > reviewed:
            review(due)
        progress("Training", step + 1, len(batches))

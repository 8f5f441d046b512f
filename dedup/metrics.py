"""How well scores agree with labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class Figures:
    """Shares from 0 to 1. One is None where the labels or scores leave it undefined."""

    accuracy: float
    auc: float | None
    precision: float | None
    recall: float | None


def measure(scores: NDArray[Any], same: Labels, threshold: float) -> Figures:
    matched = scores >= threshold
    return Figures(
        accuracy=float((matched == same).mean()),
        auc=auc(scores, same),
        precision=float(same[matched].mean()) if matched.any() else None,
        recall=float(matched[same].mean()) if same.any() else None,
    )


def auc(scores: NDArray[Any], same: Labels) -> float | None:
    """The chance that a duplicate outscores a non-duplicate. A tie counts half."""
    duplicates, others = scores[same], np.sort(scores[~same])
    if not (len(duplicates) and len(others)):
        return None
    beaten = np.searchsorted(others, duplicates, "left") + np.searchsorted(
        others, duplicates, "right"
    )
    return float(beaten.mean() / 2 / len(others))

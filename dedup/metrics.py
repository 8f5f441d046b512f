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
    hit_at_1: float | None = None  # of phrasings, in search of their own entry
    hit_at_10: float | None = None


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    precision: float
    recall: float


def measure(
    scores: NDArray[Any], same: Labels, threshold: float, ranks: NDArray[Any] | None = None
) -> Figures:
    matched = scores >= threshold
    return Figures(
        accuracy=float((matched == same).mean()),
        auc=auc(scores, same),
        precision=float(same[matched].mean()) if matched.any() else None,
        recall=float(matched[same].mean()) if same.any() else None,
        hit_at_1=None if ranks is None else float((ranks <= 1).mean()),
        hit_at_10=None if ranks is None else float((ranks <= 10).mean()),
    )


def curve(scores: NDArray[Any], same: Labels) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each distinct score as a threshold, highest first, with its precision and its recall."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    right = same[order].cumsum()[ends]
    return scores[order][ends], right / (ends + 1), right / max(1, same.sum())


def threshold_for(precision: float, scores: NDArray[Any], same: Labels) -> OperatingPoint | None:
    """The lowest threshold that gives this precision, if any does."""
    points = np.column_stack(curve(scores, same))
    enough = points[points[:, 1] >= precision]
    return OperatingPoint(*enough[-1].tolist()) if len(enough) and not same.all() else None


def auc(scores: NDArray[Any], same: Labels) -> float | None:
    """The chance that a duplicate outscores a non-duplicate. A tie counts half."""
    duplicates, others = scores[same], np.sort(scores[~same])
    if not (len(duplicates) and len(others)):
        return None
    beaten = np.searchsorted(others, duplicates, "left") + np.searchsorted(
        others, duplicates, "right"
    )
    return float(beaten.mean() / 2 / len(others))

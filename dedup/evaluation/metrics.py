"""Accuracy, AUC, precision and recall, and the plot of their curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.errors import needs_extra
from dedup.files.atomic import atomic_write
from dedup.files.write import check_output
from dedup.model.calibration import Scores

Labels = NDArray[np.bool_]

FORMATS = (".png", ".svg", ".pdf")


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


def check_plot(path: Path, overwrite: bool) -> None:
    check_output(path, overwrite=overwrite, endings=FORMATS)
    _figure()


def draw_precision_recall(
    path: Path, systems: Mapping[str, Scores], same: Labels, threshold: float
) -> None:
    figure = _figure()
    against_recall, against_threshold = figure.subplots(1, 2)
    for name, scores in systems.items():
        thresholds, precision, recall = curve(scores, same)
        (line,) = against_recall.plot(recall, precision, label=name)
        at = max(0, int((thresholds >= threshold).sum()) - 1)
        against_recall.plot(recall[at], precision[at], "o", color=line.get_color())
    thresholds, precision, recall = curve(next(iter(systems.values())), same)
    against_threshold.plot(thresholds, precision, color="tab:green", label="Precision")
    against_threshold.plot(thresholds, recall, color="tab:purple", label="Recall")
    against_threshold.axvline(threshold, color="grey", linestyle=":")
    against_recall.set(xlabel=f"Recall (a dot marks {threshold:g})", ylabel="Precision")
    against_threshold.set(xlabel="Threshold")
    for axes in (against_recall, against_threshold):
        axes.set(xlim=(0, 1.01), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
    with atomic_write([path]) as (partial,):
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=110)


def _figure() -> Any:
    with needs_extra("plot"):
        from matplotlib.figure import Figure
    return Figure(figsize=(9, 3.8), layout="constrained")

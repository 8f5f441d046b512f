"""The precision-recall plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dedup.errors import needs_extra
from dedup.files.whole import whole_files
from dedup.files.writing import check_output
from dedup.metrics import Labels, curve
from dedup.model.calibration import Scores

FORMATS = (".png", ".svg", ".pdf")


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
    with whole_files([path]) as (partial,):
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=110)


def _figure() -> Any:
    with needs_extra("plot"):
        from matplotlib.figure import Figure
    return Figure(figsize=(9, 3.8), layout="constrained")

"""dedup beside TF-IDF and MiniLM: `python -m benchmarks.accuracy DATA`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import typer

from benchmarks.data import (
    print_markdown,
    read_pairs,
    read_rows,
    search_in_intents,
    search_in_pairs,
)
from benchmarks.systems import Dedup, MiniLm, Scores, System, TfIdf
from dedup.config import REVIEW_THRESHOLD, THRESHOLD
from dedup.evaluation.metrics import Figures, measure
from dedup.files.labelled import LabelledPair
from dedup.text import normalise

PAIR_SETS = {
    "LCQMC": "test/lcqmc.tsv",
    "BQ": "test/bq.tsv",
    "AFQMC": "test/afqmc.tsv",
    "OPPO (unseen)": "unseen/oppo.tsv",
    "BUSTM (unseen)": "unseen/bustm.tsv",
}


def main(
    data: Path,
    model: str | None = None,
    plot: Path = Path("docs/precision-recall.png"),
    work: Path = Path("build/benchmarks"),
) -> None:
    systems: dict[str, System] = {
        "TF-IDF": TfIdf(),
        "MiniLM": MiniLm(work / "minilm.npz"),
        "dedup, `--no-rerank`": Dedup(model, rerank=False),
        "dedup": Dedup(model, rerank=True),
    }
    columns = [dict(_figures(system, data)) for system in systems.values()]
    print_markdown(
        ["Measure, in percent", *systems],
        [[name, *(c[name] for c in columns)] for name in columns[0]],
    )
    _plot(systems["dedup"], data, plot)


def _figures(system: System, data: Path) -> Iterator[tuple[str, float | None]]:
    yield from _graded(system, data / "graded/test.tsv")
    sets = {name: read_pairs(data / path) for name, path in PAIR_SETS.items()}
    scores = {name: system.scores(pairs) for name, pairs in sets.items()}
    for name in ("LCQMC", "BQ"):
        dev = read_pairs(data / "dev" / f"{name.lower()}.tsv")
        line = _best_threshold(system.scores(dev), dev)
        yield f"{name} accuracy, dev threshold", _measure(scores[name], sets[name], line).accuracy
        if name == "LCQMC":
            trained = set(map(_bare, read_pairs(data / "train/lcqmc.tsv")))
            new = [row for row, pair in enumerate(sets[name]) if _bare(pair) not in trained]
            figures = _measure(scores[name][new], [sets[name][row] for row in new], line)
            yield "LCQMC accuracy, without pairs that its training set has", figures.accuracy
    for name in ("LCQMC", "BQ"):
        yield f"{name} accuracy at 0.85", _measure(scores[name], sets[name]).accuracy
    for name, pairs in sets.items():
        yield f"{name} AUC", _measure(scores[name], pairs).auc

    tasks = {name: search_in_pairs(sets[name]) for name in ("LCQMC", "OPPO (unseen)")}
    tasks["CIC (unseen)"] = search_in_intents(data / "intents/cic.tsv")
    for name, (corpus, wanted) in tasks.items():
        found = zip(system.nearest(corpus, list(wanted)), wanted.values(), strict=True)
        yield f"{name} hit@1", float(np.mean([text in right for text, right in found]))

    near = read_pairs(data / "near-misses.tsv")
    for name, same in (("Near misses kept apart", False), ("Rewordings kept together", True)):
        pairs = [pair for pair in near if pair.same == same]
        yield name, _measure(system.scores(pairs), pairs).accuracy


def _graded(system: System, path: Path) -> Iterator[tuple[str, float]]:
    grades = np.array([int(row[2]) for row in read_rows(path)])
    scores = system.scores(read_pairs(path))
    merged, in_band = scores >= THRESHOLD, scores >= REVIEW_THRESHOLD
    yield "Graded pairs: merges that are wrong", float(np.mean(grades[merged] < 2))
    yield "Graded pairs: same questions that merge", float(np.mean(merged[grades == 3]))
    yield "Graded pairs: same or nearly, scoring from 0.70", float(np.mean(in_band[grades >= 2]))
    yield "Graded pairs: different, scoring from 0.70", float(np.mean(in_band[grades < 2]))


def _measure(scores: Scores, pairs: Sequence[LabelledPair], line: float = THRESHOLD) -> Figures:
    return measure(scores, np.array([pair.same for pair in pairs]), line)


def _best_threshold(scores: Scores, pairs: Sequence[LabelledPair]) -> float:
    lines, same = np.unique(scores), np.array([pair.same for pair in pairs])
    return float(lines[((scores >= lines[:, None]) == same).sum(1).argmax()])


def _bare(pair: LabelledPair) -> frozenset[str]:
    return frozenset(re.sub(r"\W", "", normalise(text)) for text in (pair.a, pair.b))


def _plot(system: System, data: Path, path: Path) -> None:
    names, lines = ("LCQMC", "BQ", "OPPO (unseen)"), np.linspace(0.6, 0.97, 75)
    figure, panels = plt.subplots(1, len(names), figsize=(10, 3.2), sharey=True, layout="tight")
    for name, panel in zip(names, panels, strict=True):
        pairs = read_pairs(data / PAIR_SETS[name])
        scores = system.scores(pairs)
        figures = [_measure(scores, pairs, line) for line in lines]
        panel.plot(lines, [each.precision for each in figures], label="Precision")
        panel.plot(lines, [each.recall for each in figures], label="Recall")
        panel.axvline(THRESHOLD, color="grey", linestyle=":")
        panel.set(title=name, xlabel="Threshold", ylim=(0, 1.02))
        panel.grid(alpha=0.25)
    panels[0].legend(loc="lower left")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    typer.run(main)

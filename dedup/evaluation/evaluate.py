"""How well a model agrees with a user's labelled pairs or entries."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dedup.config import MISTAKES, PRECISION, THRESHOLD, Progress, check_threshold, silent
from dedup.devices import Device
from dedup.errors import InputError
from dedup.evaluation import retrieval
from dedup.evaluation.metrics import (
    Figures,
    Labels,
    OperatingPoint,
    check_plot,
    draw_precision_recall,
    measure,
    threshold_for,
)
from dedup.files.formats import File, name_of
from dedup.files.labelled import Examples, LabelledPair, Phrasing, read_examples
from dedup.files.layout import AUTOMATIC, Layout
from dedup.model.calibration import Scores
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model

MOST_QUERIES = 5000


@dataclass(frozen=True)
class Mistake:
    a: str
    b: str
    score: float
    same: bool  # by its label


@dataclass(frozen=True)
class Evaluation:
    pairs: int
    duplicates: int
    threshold: float
    reranker: Figures
    tower: Figures
    queries: int | None = None  # the phrasings that searched for their entry
    suggested: OperatingPoint | None = None
    mistakes: list[Mistake] | None = None


@dataclass(frozen=True)
class EvalSet:
    """Pairs to score, and phrasings that must find their entry in a corpus."""

    pairs: Sequence[LabelledPair] = ()
    queries: Sequence[Phrasing] = ()
    corpus: Sequence[Phrasing] = ()

    @classmethod
    def of(cls, examples: Examples, name: str) -> "EvalSet":
        """Each phrasing searches among all the others."""
        corpus = retrieval.distinct(examples.phrasings)
        sizes = Counter(phrasing.entry for phrasing in corpus)
        queries = [phrasing for phrasing in corpus if sizes[phrasing.entry] > 1 < len(sizes)]
        if not (queries or examples.pairs):
            raise InputError(
                f"{name} has nothing to measure by. Give pairs with labels, or at least two "
                "entries with several phrasings, as with `Layout.entry_column`."
            )
        sample = random.Random(0).sample(queries, min(len(queries), MOST_QUERIES))
        return cls(examples.pairs, sample, corpus)

    def predict(self, model: Model, progress: Progress = silent) -> "Predictions":
        model, retrieval_ = model.with_cache(), None
        if self.queries:
            retrieval_ = retrieval.search_entries(model, self.queries, self.corpus, progress)
        pairs = [*self.pairs, *(retrieval_.pairs if retrieval_ else ())]
        a, b, same = zip(*pairs, strict=True)
        scores = model.scores(a, b, progress)
        tower = model.scores(a, b, progress, rerank=False) if model.matcher.reranks else scores
        return Predictions(pairs, np.array(same), scores, tower, retrieval_)


@dataclass(frozen=True)
class Predictions:
    pairs: list[LabelledPair]
    same: Labels
    scores: Scores
    tower_scores: Scores
    retrieval_: retrieval.Retrieval | None

    def summary(self, threshold: float = THRESHOLD) -> Evaluation:
        ranks = (
            (self.retrieval_.ranks, self.retrieval_.tower_ranks)
            if self.retrieval_
            else (None, None)
        )
        return Evaluation(
            len(self.pairs),
            int(self.same.sum()),
            threshold,
            measure(self.scores, self.same, threshold, ranks[0]),
            measure(self.tower_scores, self.same, threshold, ranks[1]),
            len(self.retrieval_.ranks) if self.retrieval_ else None,
        )

    def worst(self, count: int, threshold: float, raw_texts: Mapping[str, str]) -> list[Mistake]:
        """The surest false matches and the furthest misses, in turns."""
        wrong = (self.scores >= threshold) != self.same
        order = np.argsort(self.scores, kind="stable")
        misses, matches = (
            order[(wrong & self.same)[order]],
            order[(wrong & ~self.same)[order]][::-1],
        )
        places = sorted([*enumerate(matches), *enumerate(misses)], key=lambda place: place[0])
        mistakes: dict[frozenset[str], Mistake] = {}
        for _, row in places:
            a, b, same = self.pairs[row]
            if len(mistakes) < count:
                mistake = Mistake(raw_texts[a], raw_texts[b], float(self.scores[row]), same)
                mistakes.setdefault(frozenset((a, b)), mistake)
        return list(mistakes.values())


def evaluate(
    file: File,
    threshold: float = THRESHOLD,
    *,
    precision: float = PRECISION,
    mistakes: int = MISTAKES,
    plot: File | None = None,
    layout: Layout = AUTOMATIC,
    model: ModelName = None,
    device: Device = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Measure a model on labelled pairs or on entries, with and without reranking.

    It suggests the lowest threshold that gives `precision`, and lists the worst mistakes.
    """
    check_threshold(threshold)
    if not 0 < precision <= 1:
        raise InputError(f"The precision must be from 0 to 1, such as 0.95, not {precision:g}.")
    if plot is not None:
        check_plot(Path(plot), overwrite)
    examples = read_examples([file], layout)
    predictions = EvalSet.of(examples, name_of(file)).predict(load_model(model, device), progress)
    if plot is not None:
        curves = {"With reranking": predictions.scores, "Without": predictions.tower_scores}
        draw_precision_recall(Path(plot), curves, predictions.same, threshold)
    return replace(
        predictions.summary(threshold),
        suggested=threshold_for(precision, predictions.scores, predictions.same),
        mistakes=predictions.worst(mistakes, threshold, examples.raw_texts),
    )

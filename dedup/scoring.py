"""Scores of given pairs."""

from collections.abc import Iterable

from dedup.devices import Device
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.progress import Progress, silent
from dedup.results import Score
from dedup.text import accept
from dedup.verdicts import Verdicts


def score(
    a: str, b: str, *, rerank: bool = True, model: ModelName = None, device: Device = "auto"
) -> float:
    """From 0 to 1, where 1 means identical and 0.85 is the line for "the same question"."""
    return score_pairs([(a, b)], rerank=rerank, model=model, device=device)[0].score


def score_pairs(
    pairs: Iterable[tuple[str, str]],
    *,
    rerank: bool = True,
    model: ModelName = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> list[Score]:
    return score_with(load_model(model, device), Verdicts(), pairs, rerank, progress)


def score_with(
    model: Model,
    verdicts: Verdicts,
    pairs: Iterable[tuple[str, str]],
    rerank: bool,
    progress: Progress,
) -> list[Score]:
    given = list(pairs)
    a = [accept(text, f"The first text of pair {n}") for n, (text, _) in enumerate(given, 1)]
    b = [accept(text, f"The second text of pair {n}") for n, (_, text) in enumerate(given, 1)]
    values = model.scores(a, b, progress, rerank).tolist()
    return [
        Score(
            *pair,
            value,
            verdicts.between(verdicts.key(pair[0], x), verdicts.key(pair[1], y)),
            model.reason(x, y, value) if rerank else None,
        )
        for pair, x, y, value in zip(given, a, b, values, strict=True)
    ]

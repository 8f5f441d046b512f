"""Fits the score maps, the fusion, the margin and the prefilter on held-out pairs."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dedup.config import REVIEW_THRESHOLD, THRESHOLD
from dedup.files.labelled import LabelledPair
from dedup.model.calibration import Calibration, Fusion, Prefilter, ScoreMap, Scores
from dedup.model.model import Matcher, tower_cosines

# From the cosines of the pairs, to those at which the review band and the duplicates start.
Bands = Callable[[Scores], tuple[float, float]]

TOWER_WEIGHT = 0.2
KEPT_BY_MARGIN = 0.99  # of the pairs that the reranker accepts
NARROWEST_MARGIN = 0.02
ENOUGH_FOR_MARGIN, WIDE_MARGIN = 500, 0.25  # fewer accepted pairs do not show the lowest
PULL = 20  # pairs, for each unit of cosine between a threshold and the one that was expected
IN_REVIEW_BAND = 0.97  # of the duplicates, at or above its start
NARROWEST_BAND, WIDEST_BAND = 0.04, 0.25  # as cosines
# Plain rewordings: the share that may stay under each score.
REWORDED = {0.93: 0.01, 0.98: 0.9}
SAMPLE = 2000

_SYNONYMS = {"怎么": "如何", "如何": "怎么", "怎样": "如何", "为什么": "为啥", "哪里": "哪儿"}
_REWORDABLE = re.compile("怎么(?![办样了回会不没这那还又])|如何|怎样(?=.)|为什么|哪里")


def calibrate(
    matcher: Matcher,
    sets: Sequence[Sequence[LabelledPair]],
    expected: Sequence[float] = (),
    bands: Bands | None = None,
) -> Calibration:
    """`expected` are the tower's and the reranker's learned thresholds. Few pairs barely move them.

    By default the threshold is the most accurate, and nearly all duplicates reach the review band.
    """
    a, b, labels = zip(*(pair for pairs in sets for pair in pairs), strict=True)
    same = np.array(labels)
    # Each set has one vote, whatever its size.
    weights = np.concatenate([np.full(len(pairs), 1 / len(pairs)) for pairs in sets])
    rng = random.Random(0)
    unrelated = a[:SAMPLE], rng.sample(b, min(len(b), SAMPLE))
    samples = (a, b), unrelated, _rewordings(rng.sample(a, len(a)))

    towers = [tower_cosines(matcher, *pairs).astype(np.float64) for pairs in samples]
    review, threshold = _most_accurate(towers[0], same, weights, expected[:1])
    tower = _score_map(review, threshold, *towers[1:])
    if not matcher.reranks:
        return Calibration.single(tower)

    both = [(matcher.rerank(*pairs), own) for pairs, own in zip(samples, towers, strict=True)]
    choose = bands or partial(_most_accurate, same=same, weights=weights, expected=expected[1:])
    fusion = Fusion(TOWER_WEIGHT, tower.threshold)
    mixed = fusion.mix(*both[0])
    fusion = replace(fusion, threshold=(threshold := round(choose(mixed)[1], 4)))
    review = round(min(choose(fusion.fuse(*both[0]))[0], threshold - NARROWEST_BAND), 4)
    fusion = replace(fusion, review=review)
    reranker = _score_map(review, threshold, *(fusion.fuse(*cosines) for cosines in both[1:]))

    accepted = tower.scores(towers[0][mixed >= threshold], False)
    lowest = float(np.quantile(accepted, 1 - KEPT_BY_MARGIN)) if len(accepted) else 0
    narrowest = NARROWEST_MARGIN if len(accepted) >= ENOUGH_FOR_MARGIN else WIDE_MARGIN
    margin = round(max(THRESHOLD - lowest, narrowest), 4)
    rows = Prefilter.barely_accepted(reranker.scores(fusion.fuse(*both[0]), False)).tolist()
    prefilter = Prefilter.fit(
        matcher.encode([a[row] for row in rows]), matcher.encode([b[row] for row in rows])
    )
    return Calibration(reranker, tower, margin, fusion, prefilter)


def _most_accurate(
    cosines: Scores, same: NDArray[np.bool_], weights: Scores, expected: Sequence[float]
) -> tuple[float, float]:
    thresholds = np.linspace(0.05, 0.97, 185)
    # Soft decisions, so that the threshold sits in the middle of a flat optimum.
    right = np.tanh((cosines - thresholds[:, None]) / 0.02) @ np.where(same, weights, -weights)
    for learned in expected:
        right -= PULL * weights.mean() * np.abs(thresholds - learned)
    threshold = float(thresholds[right.argmax()])
    review = np.quantile(cosines[same], 1 - IN_REVIEW_BAND) if same.any() else threshold
    return float(np.clip(review, threshold - WIDEST_BAND, threshold - NARROWEST_BAND)), threshold


def _score_map(review: float, threshold: float, unrelated: Scores, reworded: Scores) -> ScoreMap:
    knots, last = [(round(review, 4), REVIEW_THRESHOLD)], threshold
    for score, share in REWORDED.items():
        # A model that has not learned these rewordings must not get a map with a step in it.
        room = 1 - last
        last = float(np.clip(np.quantile(reworded, share), last + room / 30, 1 - room / 30))
        knots.append((round(last, 4), score))
    typical = min(float(np.median(unrelated)), review - NARROWEST_BAND)
    return ScoreMap(round(typical, 4), round(threshold, 4), tuple(knots))


def _rewordings(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Texts with one question word changed for its synonym, or where few have one, with 请问."""
    own = [text for text in texts if _REWORDABLE.search(text)][:SAMPLE]
    if len(own) < 20:
        return list(texts[:SAMPLE]), [f"请问{text}" for text in texts[:SAMPLE]]
    return own, [_REWORDABLE.sub(lambda word: _SYNONYMS[word[0]], text, 1) for text in own]

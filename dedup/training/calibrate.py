"""Fits the score maps and the recall margin on pairs that training has not seen."""

import random
from collections.abc import Sequence

import numpy as np

from dedup.defaults import THRESHOLD
from dedup.model.calibration import Calibration, ScoreMap
from dedup.model.lexicon import Floats
from dedup.model.model import Matcher, tower_cosines
from dedup.pairs import LabelledPair

KEPT_BY_MARGIN = 0.99  # of the pairs that the reranker accepts
NARROWEST_MARGIN = 0.02
ENOUGH_FOR_MARGIN, WIDE_MARGIN = 500, 0.25  # fewer accepted pairs do not show the lowest
PULL = 20  # pairs, for each unit of cosine between a line and the one that was expected


def calibrate(
    matcher: Matcher, sets: Sequence[Sequence[LabelledPair]], expected: Sequence[float] = ()
) -> Calibration:
    """`expected` are the tower's and the reranker's learned lines. Few pairs barely move them."""
    a, b, labels = zip(*(pair for pairs in sets for pair in pairs), strict=True)
    same = np.array(labels)
    # Each set has one vote, whatever its size.
    weights = np.concatenate([np.full(len(pairs), 1 / len(pairs)) for pairs in sets])
    strangers = random.Random(0).sample(b, min(len(b), 2000))

    def fit(cosines: Floats, unrelated: Floats, expected: Sequence[float]) -> ScoreMap:
        lines = np.linspace(0.05, 0.99, 189)
        # Soft decisions, so that the line sits in the middle of a flat optimum.
        right = np.tanh((cosines - lines[:, None]) / 0.02) @ np.where(same, weights, -weights)
        for learned in expected:
            right -= PULL * weights.mean() * np.abs(lines - learned)
        line = float(lines[right.argmax()])
        return ScoreMap(round(min(float(np.median(unrelated)), line / 2), 4), round(line, 4))

    reranked, recalled = matcher.rerank(a, b), tower_cosines(matcher, a, b)
    reranker = fit(reranked, matcher.rerank(a[: len(strangers)], strangers), expected[1:])
    tower = fit(recalled, tower_cosines(matcher, a[: len(strangers)], strangers), expected[:1])
    accepted = tower.scores(recalled[reranked >= reranker.line], False)
    lowest = float(np.quantile(accepted, 1 - KEPT_BY_MARGIN)) if len(accepted) else 0
    narrowest = NARROWEST_MARGIN if len(accepted) >= ENOUGH_FOR_MARGIN else WIDE_MARGIN
    return Calibration(reranker, tower, round(max(THRESHOLD - lowest, narrowest), 4))

"""From cosines to the scores that users see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.defaults import THRESHOLD

Scores = NDArray[np.float64]

UNRELATED_SCORE = 0.1
DECIMALS = 4


@dataclass(frozen=True)
class ScoreMap:
    """Increasing, and straight between four points."""

    unrelated: float  # the typical cosine of two unrelated texts
    line: float  # the cosine from which two texts are the same question

    def scores(self, cosines: ArrayLike, identical: ArrayLike) -> Scores:
        """Rounded here, so that the score a user sees is the one set against the threshold."""
        scores = np.interp(np.asarray(cosines), *self._points()).round(DECIMALS)
        return np.where(identical, 1.0, np.minimum(scores, round(1 - 10**-DECIMALS, DECIMALS)))

    def cosine(self, score: float) -> float:
        cosines, scores = self._points()
        return float(np.interp(score, scores, cosines))

    def _points(self) -> tuple[list[float], list[float]]:
        return [-1, self.unrelated, self.line, 1], [0, UNRELATED_SCORE, THRESHOLD, 1]


@dataclass(frozen=True)
class Calibration:
    reranker: ScoreMap
    tower: ScoreMap
    margin: float  # how far under the threshold the tower may score a pair that reaches it

    @classmethod
    def single(cls, scores: ScoreMap) -> "Calibration":
        """For a model with no reranker. The margin only covers rounding."""
        return cls(scores, scores, margin=0.002)

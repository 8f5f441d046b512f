"""From cosines to the scores that users see.

How the network's output and the lexical part make one cosine, in numpy and torch alike.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.config import THRESHOLD

Scores = NDArray[np.float64]

UNRELATED_SCORE = 0.1
DECIMALS = 4
FLOOR_SLOPE = 0.1  # of the fused cosine against the tower's, under the review band

Array = TypeVar("Array", bound=Any)

MOST_DOUBT = 0.5


@dataclass(frozen=True)
class ScoreMap:
    """Increasing, and straight between its points."""

    unrelated: float  # the typical cosine of two unrelated texts
    line: float  # the cosine from which two texts are the same question
    knots: tuple[tuple[float, float], ...] = ()  # more points, each a cosine and its score

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ScoreMap":
        knots = tuple((cosine, score) for cosine, score in fields.get("knots", ()))
        return cls(fields["unrelated"], fields["line"], knots)

    def scores(self, cosines: ArrayLike, identical: ArrayLike) -> Scores:
        """Rounded here, so that the score a user sees is the one set against the threshold."""
        scores = np.interp(np.asarray(cosines), *self._points()).round(DECIMALS)
        return np.where(identical, 1.0, np.minimum(scores, round(1 - 10**-DECIMALS, DECIMALS)))

    def cosine(self, score: float) -> float:
        cosines, scores = self._points()
        return float(np.interp(score, scores, cosines))

    def _points(self) -> NDArray[np.float64]:
        fixed = (-1, 0), (self.unrelated, UNRELATED_SCORE), (self.line, THRESHOLD), (1, 1)
        return np.array(sorted([*fixed, *self.knots])).T


PLAIN_COSINE = ScoreMap(UNRELATED_SCORE, THRESHOLD)


@dataclass(frozen=True)
class Fusion:
    """Joins the reranker's cosine with the tower's.

    The reranker decides well but orders badly: it is flat among duplicates, and noisy among loose
    matches. So the tower has a share everywhere, and alone orders what is under the review band.
    """

    weight: float
    tower_line: float  # at which the tower adds nothing
    review: float  # the mixed cosine at which the review band starts

    def mix(self, reranked: ArrayLike, towers: ArrayLike) -> Scores:
        shift = self.weight * (np.asarray(towers, np.float64) - self.tower_line)
        return np.asarray(reranked, np.float64) + shift

    def fuse(self, reranked: ArrayLike, towers: ArrayLike) -> Scores:
        # The floor ends a little under the band, so that rounding cannot lift a pair into it.
        floor = self.review - FLOOR_SLOPE * (1.02 - np.asarray(towers, np.float64))
        return np.maximum(self.mix(reranked, towers), floor)


@dataclass(frozen=True)
class Calibration:
    reranker: ScoreMap
    tower: ScoreMap
    margin: float  # how far under the threshold the tower may score a pair that reaches it
    fusion: Fusion | None = None  # a model of format 1 has none

    @classmethod
    def single(cls, scores: ScoreMap) -> "Calibration":
        """For a model with no reranker. The margin only covers rounding."""
        return cls(scores, scores, margin=0.002)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Calibration":
        reranker, tower = (ScoreMap.from_json(fields[name]) for name in ("reranker", "tower"))
        fusion = fields.get("fusion")
        return cls(reranker, tower, fields["margin"], Fusion(**fusion) if fusion else None)

    def scores(self, reranked: ArrayLike, towers: ArrayLike, identical: ArrayLike) -> Scores:
        cosines = self.fusion.fuse(reranked, towers) if self.fusion else reranked
        return self.reranker.scores(cosines, identical)


def blend(neural: Array, lexical: Array, lexical_weight: float) -> Array:
    """The cosine of two vectors that each have their lexical part appended."""
    blended: Array = neural * (1 - lexical_weight) + lexical * lexical_weight
    return blended


def discount(cosine: Array, evidence: Array, contrasts: Array | None) -> Array:
    """Less the doubt: the share of each text's vector that the other text lacks.

    `evidence` of a near miss is [pairs, 1 + kinds]: that of the unmatched tokens, and what each
    kind of contrast adds if the pair has it.
    """
    total = evidence[:, 0]
    if contrasts is not None:
        total = total + (evidence[:, 1:] * contrasts).sum(1)
    discounted: Array = cosine * (1 - MOST_DOUBT * total / (1 + total))
    return discounted

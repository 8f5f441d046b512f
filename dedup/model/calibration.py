"""From the network's outputs to a score: blend with TF-IDF, penalise mismatches, fuse the tower
with the reranker, and apply a piecewise linear map. The first two also run in torch.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.config import THRESHOLD
from dedup.model.tfidf import PROJECTION_SIZE

Scores = NDArray[np.float64]

UNRELATED_SCORE = 0.1
DECIMALS = 4
MAX_PENALTY = 0.5
FOREIGN_CEILING = 0.98  # of the threshold's cosine, for texts that the network cannot judge
# How strongly the tower's cosine scales a pair's distance from the threshold.
GAIN_ABOVE, GAIN_BELOW = 7, 2
FLOOR_SLOPE = 0.1  # of the fused cosine against the tower's, under the review band
# The prefilter's floor lies so many standard deviations under the mean of the pairs that score
# just over the threshold. Unlike a quantile of all accepted pairs, that ignores how many are easy.
PREFILTER_DEVIATIONS, BARELY_ACCEPTED, ENOUGH_FOR_PREFILTER = 2.4, 0.87, 30

Array = TypeVar("Array", bound=Any)


@dataclass(frozen=True)
class ScoreMap:
    """Increasing, and straight between its points."""

    unrelated: float  # the typical cosine of two unrelated texts
    threshold: float  # the cosine from which two texts are the same question
    knots: tuple[tuple[float, float], ...] = ()  # more points, each a cosine and its score

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ScoreMap":
        knots = tuple((cosine, score) for cosine, score in fields.get("knots", ()))
        return cls(fields["unrelated"], fields["line"], knots)

    def to_json(self) -> dict[str, Any]:
        return {"unrelated": self.unrelated, "line": self.threshold, "knots": self.knots}

    def scores(self, cosines: ArrayLike, identical: ArrayLike) -> Scores:
        """Rounded here, so that the score a user sees is the one set against the threshold."""
        scores = np.interp(np.asarray(cosines), *self._points()).round(DECIMALS)
        return np.where(identical, 1.0, np.minimum(scores, round(1 - 10**-DECIMALS, DECIMALS)))

    def cosine(self, score: float) -> float:
        cosines, scores = self._points()
        return float(np.interp(score, scores, cosines))

    def _points(self) -> NDArray[np.float64]:
        fixed = (-1, 0), (self.unrelated, UNRELATED_SCORE), (self.threshold, THRESHOLD), (1, 1)
        return np.array(sorted([*fixed, *self.knots])).T


PLAIN_COSINE = ScoreMap(UNRELATED_SCORE, THRESHOLD)


@dataclass(frozen=True)
class Fusion:
    """Joins the reranker's cosine with the tower's.

    The reranker decides well but orders badly: it is flat among duplicates, and noisy among loose
    matches. So the tower has a small share in the decision, scales the distance from the threshold
    on either side, and alone orders what is far under it.
    """

    weight: float
    tower_threshold: float  # at which the tower adds nothing
    threshold: float = 0
    review: float = -np.inf  # where the review band starts

    def mix(self, reranked: ArrayLike, towers: ArrayLike) -> Scores:
        shift = self.weight * (np.asarray(towers, np.float64) - self.tower_threshold)
        return np.asarray(reranked, np.float64) + shift

    def fuse(self, reranked: ArrayLike, towers: ArrayLike) -> Scores:
        margins, towers = self.mix(reranked, towers) - self.threshold, np.asarray(towers, float)
        exponents = np.where(
            margins > 0, GAIN_ABOVE * (towers - 1), GAIN_BELOW * (self.tower_threshold - towers)
        )
        # The floor ends a little under the band, so that rounding cannot lift a pair into it.
        floor = self.review - FLOOR_SLOPE * (1.02 - towers)
        fused: Scores = np.maximum(self.threshold + margins * np.exp(exponents), floor)
        return fused


@dataclass(frozen=True)
class Prefilter:
    """Spares the reranker the pairs that are close only in spelling.

    The reranker follows the network's part of a stored vector far more than its lexical part.
    """

    dimensions: int  # of the network's part, which comes first
    floor: float  # for the cosine of that part

    @staticmethod
    def barely_accepted(scores: Scores) -> NDArray[np.intp]:
        return np.flatnonzero((scores >= THRESHOLD) & (scores < BARELY_ACCEPTED))

    @classmethod
    def fit(
        cls, a: NDArray[Any], b: NDArray[Any], deviations: float = PREFILTER_DEVIATIONS
    ) -> "Prefilter | None":
        """From the vectors of the barely accepted pairs. None where those are too few."""
        if len(a) < ENOUGH_FOR_PREFILTER:
            return None
        unfitted = cls(a.shape[1] - PROJECTION_SIZE, floor=-1)
        cosines = unfitted.cosines(a, b)
        floor = float(cosines.mean() - deviations * cosines.std())
        return replace(unfitted, floor=round(floor, 4))

    def cosines(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float32]:
        x, y = (side[:, : self.dimensions].astype(np.float32, copy=False) for side in (a, b))
        cosines: NDArray[np.float32] = np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
        return cosines

    def keeps(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
        """Which pairs of vectors may reach the default threshold."""
        return self.cosines(a, b) >= self.floor


@dataclass(frozen=True)
class Calibration:
    reranker: ScoreMap
    tower: ScoreMap
    margin: float  # how far under the threshold the tower may score a pair that reaches it
    fusion: Fusion | None = None  # a model of format 1 has none
    prefilter: Prefilter | None = None

    @classmethod
    def single(cls, scores: ScoreMap) -> "Calibration":
        """For a model with no reranker. The margin only covers rounding."""
        return cls(scores, scores, margin=0.002)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Calibration":
        reranker, tower = (ScoreMap.from_json(fields[name]) for name in ("reranker", "tower"))
        fusion = Fusion(**fields["fusion"]) if fields.get("fusion") else None
        prefilter = Prefilter(**fields["prefilter"]) if fields.get("prefilter") else None
        return cls(reranker, tower, fields["margin"], fusion, prefilter)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"reranker": self.reranker.to_json(), "tower": self.tower.to_json()}

    def scores(self, reranked: ArrayLike, towers: ArrayLike, identical: ArrayLike) -> Scores:
        cosines = self.fusion.fuse(reranked, towers) if self.fusion else reranked
        return self.reranker.scores(cosines, identical)


def blend(neural: Array, lexical: Array, lexical_weight: float) -> Array:
    """The cosine of two vectors that each have their lexical part appended."""
    blended: Array = neural * (1 - lexical_weight) + lexical * lexical_weight
    return blended


def penalise(cosine: Array, evidence: Array, contrasts: Array | None) -> Array:
    """Less the mismatch penalty: the share of each text's vector that the other text lacks.

    `evidence` of a near miss is [pairs, 1 + kinds]: that of the unmatched tokens, and what each
    kind of contrast adds if the pair has it.
    """
    total = evidence[:, 0]
    if contrasts is not None:
        total = total + (evidence[:, 1:] * contrasts).sum(1)
    penalised: Array = cosine * (1 - MAX_PENALTY * total / (1 + total))
    return penalised

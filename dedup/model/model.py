"""A trained model, ready to score normalised texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.defaults import THRESHOLD
from dedup.model.calibration import Calibration, Scores
from dedup.model.contrast import find_contrasts
from dedup.model.lexicon import Floats
from dedup.progress import Progress, silent
from dedup.text import is_foreign, without_spaces


class Matcher(Protocol):
    """All that search needs of a model."""

    @property
    def dimensions(self) -> int: ...

    @property
    def reranks(self) -> bool:
        """False where the final cosine is only that of the two vectors."""

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        """Vectors no longer than 1, in the precision in which they are stored."""

    def rerank(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent, floor: float = -1
    ) -> Floats:
        """The final cosine of each pair. Under the floor it may be too high, yet stays under."""

    def remembering(self) -> "Matcher":
        """The same, for one thread's long job, in which texts recur from call to call."""


@dataclass(frozen=True)
class Model:
    location: str  # the name that loads it again
    hash: str
    device: str
    matcher: Matcher
    calibration: Calibration

    def remembering(self) -> "Model":
        return replace(self, matcher=self.matcher.remembering())

    def scores(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent, rerank: bool = True
    ) -> Scores:
        if not rerank:
            return self.tower_scores(a, b, tower_cosines(self.matcher, a, b, progress))
        return self.calibration.reranker.scores(self.matcher.rerank(a, b, progress), _equal(a, b))

    def scores_from(
        self, threshold: float, a: Sequence[str], b: Sequence[str], cosines: ArrayLike
    ) -> Scores:
        """Quicker, given the vectors' cosines. A score under the threshold only stays under it."""
        if not self.matcher.reranks:
            return self.tower_scores(a, b, cosines)
        floor = self.calibration.reranker.cosine(threshold - 0.001)  # scores are rounded
        return self.calibration.reranker.scores(
            self.matcher.rerank(a, b, floor=floor), _equal(a, b)
        )

    def tower_scores(self, a: Sequence[str], b: Sequence[str], cosines: ArrayLike) -> Scores:
        return self.calibration.tower.scores(cosines, _equal(a, b))

    def recall_floor(self, threshold: float) -> float:
        """The tower's cosine under which a pair is not worth reranking."""
        return self.calibration.tower.cosine(threshold - self.calibration.margin)

    def reason(self, a: str, b: str, score: float) -> str | None:
        """The contrast that keeps apart two texts which read much alike: "3 ≠ 8"."""
        if score >= THRESHOLD or not self.matcher.reranks or is_foreign(a) or is_foreign(b):
            return None
        if len(set(a) & set(b)) / len(set(a) | set(b)) < 0.5:
            return None
        return next(map(str, find_contrasts(a, b)), None)


def tower_cosines(
    matcher: Matcher, a: Sequence[str], b: Sequence[str], progress: Progress = silent
) -> Floats:
    rows = {text: row for row, text in enumerate(dict.fromkeys([*a, *b]))}
    vectors = matcher.encode(list(rows), progress)[[rows[text] for text in [*a, *b]]]
    cosines: Floats = np.einsum("ij,ij->i", *np.split(vectors, 2), dtype=np.float32)
    return cosines


def _equal(a: Sequence[str], b: Sequence[str]) -> list[bool]:
    return [x == y for x, y in zip(without_spaces(a), without_spaces(b), strict=True)]

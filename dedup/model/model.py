"""`Model`, which scores normalised texts, and the interfaces of the parts that it is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.config import THRESHOLD, Progress, silent
from dedup.model.calibration import FOREIGN_CEILING, Calibration, Scores
from dedup.model.contrast import find_contrasts
from dedup.model.guards import Remainders, is_ruled_out, with_numbers_checked
from dedup.model.quantities import find_conflict
from dedup.model.tfidf import Floats
from dedup.model.tokenizer import Tokens, without_spaces
from dedup.text import are_identical, is_foreign

States = NDArray[Any]  # [texts, longest, width], in the engine's own form


class HiddenStates(NamedTuple):
    """A batch of texts after the convolutions, which are the same whatever the partner."""

    tokens: Tokens
    states: States


class Engine(Protocol):
    """Runs the network: ONNX Runtime on a CPU, or torch on a GPU and in training."""

    batch_tokens: int
    workers: int  # how many batches it takes at once

    def read(self, tokens: Tokens) -> HiddenStates: ...

    def tower(self, text: HiddenStates) -> Floats: ...

    def rerank(self, a: HiddenStates, b: HiddenStates) -> tuple[Floats, Floats]: ...


class Matcher(Protocol):
    """All that search needs of a model."""

    @property
    def dimensions(self) -> int: ...

    @property
    def reranks(self) -> bool:
        """False where the final cosine is only that of the two vectors."""

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        """Vectors no longer than 1, in the precision in which they are stored."""

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        """The reranker's cosine of each pair."""

    def with_cache(self) -> "Matcher":
        """The same, for one thread's long job, in which texts recur from call to call."""


@dataclass(frozen=True)
class Model:
    location: str  # the name that loads it again
    hash: str
    device: str  # "auto" where it may move to a GPU
    matcher: Matcher
    calibration: Calibration
    guards: bool = False  # whether the rules of `guards.py` apply
    chinese_only: bool = False  # whether two foreign texts are scored by their spelling
    former_hash: str | None = None  # under which the first release stored it

    def with_cache(self) -> "Model":
        return replace(self, matcher=self.matcher.with_cache())

    def scores(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent, rerank: bool = True
    ) -> Scores:
        needs_tower = not (rerank and self.matcher.reranks) or self.calibration.fusion
        cosines = tower_cosines(self.matcher, a, b, progress) if needs_tower else np.zeros(len(a))
        if not rerank:
            return self.tower_scores(a, b, cosines)
        return self.scores_from(0, a, b, cosines, progress)

    def scores_from(
        self,
        threshold: float,
        a: Sequence[str],
        b: Sequence[str],
        cosines: ArrayLike,
        progress: Progress = silent,
    ) -> Scores:
        """Quicker, given the vectors' cosines. A score under the threshold only stays under it."""
        if not self.matcher.reranks:
            return self.tower_scores(a, b, cosines)
        towers, scores = np.asarray(cosines), np.ones(len(a))
        ours: list[int] = []
        foreign: list[int] = []
        for row, (x, y) in enumerate(zip(a, b, strict=True)):
            if self.guards and is_ruled_out(x, y, threshold):
                scores[row] = 0
            elif not are_identical(x, y):
                is_ours = not (self.chinese_only and is_foreign(x) and is_foreign(y))
                (ours if is_ours else foreign).append(row)
        scores[ours] = self._by_network(
            threshold, _take(a, ours), _take(b, ours), towers[ours], progress
        )
        if foreign:
            scores[foreign] = self._by_spelling(_take(a, foreign), _take(b, foreign))
        return with_numbers_checked(a, b, scores, threshold) if self.guards else scores

    def _by_network(
        self, threshold: float, a: list[str], b: list[str], towers: ArrayLike, progress: Progress
    ) -> Scores:
        if not self.guards:
            return self.calibration.scores(self.matcher.rerank(a, b, progress), towers, False)
        remainders = Remainders(a, b)
        whole, reranked = remainders.to_read_whole(), np.ones(len(a), np.float32)
        reranked[whole] = self.matcher.rerank(_take(a, whole), _take(b, whole), progress)
        scores = self.calibration.scores(reranked, towers, False)
        return remainders.lower(scores, threshold, replace(self, guards=False).scores)

    def _by_spelling(self, a: list[str], b: list[str]) -> Scores:
        """Always under the threshold. The tower and the score bands know only Chinese."""
        plain = replace(self.calibration.reranker, knots=())
        spelling = np.array(list(map(shared_spelling, a, b)))
        return plain.scores(FOREIGN_CEILING * plain.threshold * spelling, False)

    def tower_scores(self, a: Sequence[str], b: Sequence[str], cosines: ArrayLike) -> Scores:
        return self.calibration.tower.scores(cosines, list(map(are_identical, a, b)))

    def retrieval_floor(self, threshold: float) -> float:
        """The tower's cosine under which a pair is not worth reranking."""
        return self.calibration.tower.cosine(threshold - self.calibration.margin)

    def reason(self, a: str, b: str, score: float) -> str | None:
        """The contrast that keeps apart two texts which read much alike: "3 ≠ 8"."""
        if score >= THRESHOLD or not self.matcher.reranks or is_foreign(a) or is_foreign(b):
            return None
        ours, theirs = ({c for c in text if c.isalpha()} for text in (a, b))
        if len(ours & theirs) < len(ours | theirs) / 2:
            return None
        if conflict := find_conflict(a, b):
            return " ≠ ".join(conflict)
        # The older rule for numbers is only the network's input. It cannot read units.
        return next((str(c) for c in find_contrasts(a, b) if c.kind != "number"), None)


def tower_cosines(
    matcher: Matcher, a: Sequence[str], b: Sequence[str], progress: Progress = silent
) -> Floats:
    rows = {text: row for row, text in enumerate(dict.fromkeys([*a, *b]))}
    if not rows:
        return np.empty(0, np.float32)
    vectors = matcher.encode(list(rows), progress)[[rows[text] for text in [*a, *b]]]
    cosines: Floats = np.einsum("ij,ij->i", *np.split(vectors, 2), dtype=np.float32)
    return cosines


def shared_spelling(a: str, b: str) -> float:
    """The cosine of two texts' sets of three letters in a row."""
    x, y = (f"^{text}$" for text in without_spaces([a, b]))
    first, second = ({text[i : i + 3] for i in range(len(text) - 2)} for text in (x, y))
    return len(first & second) / sqrt(len(first) * len(second))


def _take(texts: Sequence[str], rows: list[int]) -> list[str]:
    return [texts[row] for row in rows]

"""Decides which texts are kept and which join them.

Texts take their turn in order. Each joins the best-scoring earlier keeper that reaches
the threshold, or becomes a keeper itself. So no chain of loose matches can form.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from dedup.model.model import Model
from dedup.progress import Progress
from dedup.verdicts import Verdicts, normal_of
from dedup_indexer.exact import ExactIndex
from dedup_indexer.reader import Vectors

CANDIDATES = 8  # the nearest keepers that are reranked for a text
BLOCK = 1024

Near = list[tuple[float, int]]  # cosines and texts, nearest first


def choose_keepers(
    keys: Sequence[str],
    vectors: Vectors,
    model: Model,
    verdicts: Verdicts,
    threshold: float,
    progress: Progress,
) -> list[tuple[int, float]]:
    """For each text, its keeper and their score. A keeper has itself."""
    turns = _Turns(keys, model, verdicts, threshold)
    floor = model.recall_floor(threshold)
    keepers = ExactIndex.empty(vectors.shape[-1])
    for start in range(0, len(keys), BLOCK):
        block = vectors[start : start + BLOCK].astype(np.float32)
        cosines, ids = keepers.nearest(block, CANDIDATES)
        inner = block @ block.T
        within = np.tril(inner >= floor, -1)
        older: dict[int, Near] = {}
        likely: list[tuple[int, int]] = []
        for row in np.flatnonzero((cosines >= floor).any(1) | within.any(1)).tolist():
            near = zip(cosines[row].tolist(), ids[row].tolist(), strict=True)
            older[row] = [(cosine, id) for cosine, id in near if cosine >= floor]
            likely += [
                (start + row, id) for id in _nearest(older[row], inner[row], within[row], start)
            ]
        # Which of the block's own texts become keepers is not known yet. Scoring the likely
        # pairs together leaves few to score one by one.
        turns.forget_scores()
        turns.score(likely)
        is_keeper = np.zeros(len(block), bool)
        for row in range(len(block)):
            candidates = []
            if row in older:
                candidates = _nearest(older[row], inner[row], within[row] & is_keeper, start)
            is_keeper[row] = turns.take(start + row, candidates)
        keepers.add(start + np.flatnonzero(is_keeper), block[is_keeper])
        progress("Grouping", start + len(block), len(keys))
    return turns.outcomes


def _nearest(older: Near, inner: np.ndarray, among: np.ndarray, start: int) -> list[int]:
    rows = np.flatnonzero(among)
    cosines = inner[rows]
    best = np.argsort(-cosines, kind="stable")[:CANDIDATES]
    near = [*older, *zip(cosines[best].tolist(), (start + rows[best]).tolist(), strict=True)]
    return [id for _, id in sorted(near, key=lambda pair: (-pair[0], pair[1]))[:CANDIDATES]]


class _Turns:
    def __init__(
        self, keys: Sequence[str], model: Model, verdicts: Verdicts, threshold: float
    ) -> None:
        self.outcomes: list[tuple[int, float]] = []
        self._keys = keys
        self._model = model
        self._verdicts = verdicts
        self._threshold = threshold
        self._scores: dict[tuple[int, int], float] = {}
        self._keeper_of: dict[str, int] = {}
        self._invited: dict[str, int] = {}  # by a "same" verdict, to this keeper's group

    def forget_scores(self) -> None:
        self._scores.clear()

    def score(self, pairs: Iterable[tuple[int, int]]) -> None:
        if new := [pair for pair in pairs if pair not in self._scores]:
            a, b = ([normal_of(self._keys[i]) for i in side] for side in zip(*new, strict=True))
            self._scores.update(zip(new, self._model.scores(a, b).tolist(), strict=True))

    def take(self, text: int, candidates: list[int]) -> bool:
        """Place a text. True if it becomes a keeper."""
        key = self._keys[text]
        barred = {self._keeper_of.get(other) for other in self._verdicts.partners(key, "different")}
        if key in self._invited and self._invited[key] not in barred:
            keeper = self._invited[key]
            self.score([(text, keeper)])
        else:
            pairs = [(text, other) for other in candidates if other not in barred]
            self.score(pairs)
            reached = [pair for pair in pairs if self._scores[pair] >= self._threshold]
            _, keeper = max(reached, key=self._scores.__getitem__, default=(text, text))
        self.outcomes.append((keeper, 1.0 if keeper == text else self._scores[text, keeper]))
        self._keeper_of[key] = keeper
        self._invite(key, keeper)
        return keeper == text

    def _invite(self, key: str, keeper: int) -> None:
        waiting = self._verdicts.partners(key, "same")
        while waiting:
            if (other := waiting.pop()) not in self._invited:
                self._invited[other] = keeper
                waiting += self._verdicts.partners(other, "same")

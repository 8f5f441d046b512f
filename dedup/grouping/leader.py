"""Greedy leader clustering.

Texts come in priority order. Each tries its nearest earlier leaders until one reaches the
threshold, and joins the best-scoring of those about as near as that one. If none reaches it, it
becomes a leader itself. So no chain of loose matches can form.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dedup.config import THRESHOLD, Progress
from dedup.grouping.constraints import Constraints
from dedup.model.calibration import Prefilter, Scores
from dedup.model.model import Model
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import ROUNDING, Cosines, Fetch, Neighbourhood, Neighbours, is_exact
from dedup_indexer.records import Ids

CANDIDATES = 8  # the nearest leaders that a text may try
AS_NEAR = 0.05  # as a cosine; further leaders seldom score better
# A block grows by tiles until it has so many texts, or so many close pairs among them.
TILE, BLOCK, BLOCK_PAIRS = 512, 4096, 100_000
FEW_PAIRS = 128  # scoring so many in vain costs less than the rounds that would spare them
SAMPLE_TEXTS, SAMPLE_PAIRS = 24_000, 4000  # at most, to fit a prefilter on
SAMPLE_DEVIATIONS = 2.9  # more than usual, since the tower of such a model follows it less closely


@dataclass(frozen=True)
class Ordering:
    """Texts are numbered in priority order."""

    keys: Sequence[Key]
    vectors: Fetch
    model: Model
    threshold: float

    def normalised(self, texts: Ids) -> list[str]:
        return [self.keys[text].normalised for text in texts.tolist()]

    @cached_property
    def prefilter(self) -> Prefilter | None:
        """Only where search is approximate too, and for thresholds that it was fitted to keep."""
        if is_exact(len(self.keys)) or self.threshold < THRESHOLD or not self.model.matcher.reranks:
            return None
        return self.model.calibration.prefilter or self._fit_prefilter()

    def _fit_prefilter(self) -> Prefilter | None:
        """On close pairs of this corpus, for a model that had too few of its own to fit one."""
        texts = np.random.default_rng(0).permutation(len(self.keys))[:SAMPLE_TEXTS]
        vectors = self.vectors(texts).astype(np.float32)
        half = len(texts) // 2
        cosines, nearest = Neighbours.of(vectors[half:]).nearest(vectors[:half], 1)
        a = np.flatnonzero(cosines >= self.model.retrieval_floor(THRESHOLD))[:SAMPLE_PAIRS]
        b = half + nearest[a, 0]
        pairs = self.normalised(texts[a]), self.normalised(texts[b])
        rows = Prefilter.barely_accepted(self.model.scores_from(THRESHOLD, *pairs, cosines[a, 0]))
        return Prefilter.fit(vectors[a[rows]], vectors[b[rows]], SAMPLE_DEVIATIONS)


class Outcome(NamedTuple):
    """For each text."""

    leaders: Ids  # a leader has itself
    scores: Scores  # against its leader
    missed: Ids  # for a leader, the earlier leader that it came closest to joining, or -1
    missed_scores: Scores  # at most


def choose_leaders(
    ordering: Ordering, leaders: Neighbourhood, verdicts: Verdicts, progress: Progress
) -> Outcome:
    """`leaders` starts empty."""
    count = len(ordering.keys)
    outcome = Outcome(np.arange(count), np.ones(count), np.full(count, -1), np.zeros(count))
    constraints = Constraints(ordering.keys, verdicts)
    done = 0
    while done < count:
        block = _Block(ordering, done, leaders)
        block.settle(outcome, constraints)
        kept = outcome.leaders[block.texts] == block.texts
        leaders.add(block.texts[kept], block.vectors[kept])
        progress("Grouping", done := done + len(block.texts), count)
    joined = constraints.with_must_links(outcome.leaders)
    moved = np.flatnonzero(joined != outcome.leaders)
    outcome.leaders[moved] = joined[moved]
    a, b = ordering.normalised(moved), ordering.normalised(joined[moved])
    outcome.scores[moved] = ordering.model.scores(a, b)
    return outcome


class _Block:
    """Texts that are assigned together, so that their pairs are scored in large batches.

    Each round goes by the last round's leaders. A text depends only on earlier ones, so the
    rounds come to rest, and exactly where assigning them one by one would.
    """

    def __init__(self, ordering: Ordering, start: int, leaders: Neighbourhood) -> None:
        self._ordering = ordering
        floor = ordering.model.retrieval_floor(ordering.threshold)
        self.vectors, (rows, places) = _gather(ordering, start, floor)
        self.texts = start + np.arange(len(self.vectors))
        outer, older = leaders.nearest(self.vectors, CANDIDATES)
        close = (outer >= floor - ROUNDING) & (older >= 0)
        texts, vectors = self.texts, self.vectors
        if close.any():  # the index's cosines may be rounded, and a score needs the true one
            distinct, numbers = np.unique(older[close], return_inverse=True)
            rows = np.concatenate([np.nonzero(close)[0], rows])
            places = np.concatenate([len(texts) + numbers, places])
            texts = np.concatenate([texts, distinct])
            vectors = np.vstack([vectors, ordering.vectors(distinct)])
        cosines = _of_pairs(np.vecdot, vectors, rows, places)
        worth = cosines >= floor
        if prefilter := ordering.prefilter:
            worth &= _of_pairs(prefilter.keeps, vectors, rows, places)
        # The pairs worth a try: each text's together, nearest first.
        order = np.flatnonzero(worth)[np.argsort((4.0 * rows - cosines)[worth], kind="stable")]
        self._rows, self._cosines = rows[order], cosines[order]
        self._others = texts[places[order]]
        self._scores = np.full(len(order), np.nan)

    def settle(self, outcome: Outcome, constraints: Constraints) -> None:
        """Fills in the block's part of the outcome."""
        texts, leader_of = self.texts, outcome.leaders
        while True:
            pairs = self._candidates(leader_of)
            forbidden = constraints.cannot_link(texts, _padded(self._others, pairs, -1), leader_of)
            pairs[forbidden] = -1
            self._score(pairs)
            finalists = self._finalists(pairs)
            finals = _padded(self._scores, finalists, -1)
            picks = finalists[np.arange(len(texts)), np.nan_to_num(finals, nan=-0.5).argmax(1)]
            scores = _padded(self._scores, picks, 1)
            undecided = np.isnan(scores)
            chosen = np.select(
                [undecided, picks < 0], [leader_of[texts], texts], _padded(self._others, picks, -1)
            )
            if not np.isnan(finals).any() and (chosen == leader_of[texts]).all():
                break
            leader_of[texts] = chosen
        outcome.scores[texts] = scores
        tried = np.nan_to_num(_padded(self._scores, pairs, 0))
        closest = np.where(chosen == texts, pairs[np.arange(len(pairs)), tried.argmax(1)], -1)
        outcome.missed[texts] = _padded(self._others, closest, -1)
        outcome.missed_scores[texts] = _padded(self._scores, closest, 0)

    def _score(self, pairs: Ids) -> None:
        """Scores the finalists, and the other candidates of their texts if those are few."""
        unscored = np.isnan(_padded(self._scores, pairs, 0))
        needed = unscored & (self._finalists(pairs) >= 0)
        possible = unscored & needed.any(1, keepdims=True)
        new = pairs[possible if possible.sum() - needed.sum() <= FEW_PAIRS else needed]
        if len(new):
            model, threshold = self._ordering.model, self._ordering.threshold
            self._scores[new] = model.scores_from(threshold, *self._describe(new))

    def _describe(self, pairs: Ids) -> tuple[list[str], list[str], Cosines]:
        a, b = self.texts[self._rows[pairs]], self._others[pairs]
        return (
            self._ordering.normalised(a),
            self._ordering.normalised(b),
            self._cosines[pairs],
        )

    def _candidates(self, leader_of: Ids) -> Ids:
        """[texts, CANDIDATES + 1]: the pairs with each text's nearest leaders, and then -1."""
        pairs = np.flatnonzero(leader_of[self._others] == self._others)
        counts = np.bincount(self._rows[pairs], minlength=len(self.texts))[:, None]
        ranks = np.arange(CANDIDATES + 1)
        places = counts.cumsum(0) - counts + ranks
        return _padded(pairs, np.where(ranks < np.minimum(counts, CANDIDATES), places, -1), -1)

    def _finalists(self, pairs: Ids) -> Ids:
        """Leaves each text's first pair that has not failed and, if it passed, those as near."""
        scores, threshold = _padded(self._scores, pairs, -1), self._ordering.threshold
        cosines = _padded(self._cosines, pairs, 1)
        open_ = ~(scores < threshold)
        open_[:, -1] = True
        first = np.arange(len(pairs))[:, None], open_.argmax(1)[:, None]
        behind = np.arange(CANDIDATES + 1) - first[1]
        contenders = (
            (behind > 0) & (scores[first] >= threshold) & (cosines >= cosines[first] - AS_NEAR)
        )
        return np.where((behind == 0) | contenders, pairs, -1)


def _gather(ordering: Ordering, start: int, floor: float) -> tuple[Cosines, list[np.ndarray]]:
    """A block's vectors, and its close pairs: rows, and earlier rows."""
    vectors = np.empty(
        (min(BLOCK, len(ordering.keys) - start), ordering.model.matcher.dimensions), np.float32
    )
    found = []
    for top in range(0, len(vectors), TILE):
        end = min(top + TILE, len(vectors))
        vectors[top:end] = ordering.vectors(start + np.arange(top, end))
        cosines = vectors[top:end] @ vectors[:end].T
        rows, mates = np.divmod(np.flatnonzero(cosines >= floor), end)
        earlier = mates < top + rows
        found.append((top + rows[earlier], mates[earlier]))
        if sum(len(tile[0]) for tile in found) > BLOCK_PAIRS:
            break
    return vectors[:end], list(map(np.concatenate, zip(*found, strict=True)))


def _of_pairs(measure: Callable[..., np.ndarray], vectors: Cosines, a: Ids, b: Ids) -> np.ndarray:
    """A tile at a time, since a repetitive block has many pairs."""
    tiles = (slice(top, top + TILE) for top in range(0, len(a) + 1, TILE))
    return np.concatenate([measure(vectors[a[tile]], vectors[b[tile]]) for tile in tiles])


def _padded(values: np.ndarray, places: Ids, filler: float) -> np.ndarray:
    """`values[places]`, with the filler for place -1."""
    return np.asarray(np.append(values, values.dtype.type(filler))[places])

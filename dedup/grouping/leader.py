"""Verdicts as grouping needs them: ties from a text to texts whose turn comes earlier.

Decides which texts are kept and which join them.

Texts take their turn in order. Each tries the nearest earlier keepers until one reaches the
threshold, and joins the best-scoring of those about as near as that one. If none reaches it, it
becomes a keeper itself. So no chain of loose matches can form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress
from dedup.graph import components
from dedup.model.calibration import Scores
from dedup.model.model import Model
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import Cosines, Fetch, Neighbourhood
from dedup_indexer.records import Ids

CANDIDATES = 8  # the nearest keepers that a text may try
AS_NEAR = 0.05  # as a cosine; further keepers seldom score better
# A block grows by tiles until it has so many texts, or so many close pairs among them.
TILE, BLOCK, BLOCK_PAIRS = 512, 4096, 100_000


class Ties:
    def __init__(self, keys: Sequence[Key], verdicts: Verdicts) -> None:
        judged = {key: text for text, key in enumerate(keys) if verdicts.concern(key)}
        linked = components(judged, lambda key: verdicts.partners(key, "same"))
        followers = sorted(
            (judged[key], judged[first]) for first, *rest in linked for key in rest if key in judged
        )
        rivals = [
            (text, judged[other])
            for key, text in judged.items()
            for other in verdicts.partners(key, "different")
            if judged.get(other, text) < text
        ]
        self._followers, self._rivals = (
            np.array(ties, np.int64).reshape(-1, 2) for ties in (followers, rivals)
        )

    def invitations(self, texts: Ids, keeper_of: Ids) -> Ids:
        """The keeper that each text joins whatever their score, or -1."""
        rows, leaders = self._within(self._followers, texts)
        invited = np.full((len(texts), 1), -1)
        invited[rows, 0] = keeper_of[leaders]
        return np.where(self.barred(texts, invited, keeper_of), -1, invited)[:, 0]

    def barred(self, texts: Ids, candidates: Ids, keeper_of: Ids) -> NDArray[np.bool_]:
        """Which of each text's candidates keep a text that is marked different from it."""
        rows, rivals = self._within(self._rivals, texts)
        barred = np.zeros(candidates.shape, bool)
        np.logical_or.at(barred, rows, candidates[rows] == keeper_of[rivals][:, None])
        return barred

    def _within(self, ties: Ids, texts: Ids) -> tuple[Ids, Ids]:
        inside = ties[slice(*np.searchsorted(ties[:, 0], [texts[0], texts[-1] + 1]))]
        return inside[:, 0] - texts[0], inside[:, 1]


@dataclass(frozen=True)
class Turns:
    """Texts are numbered in the order of their turns."""

    keys: Sequence[Key]
    vectors: Fetch
    model: Model
    threshold: float

    def normals(self, texts: Ids) -> list[str]:
        return [self.keys[text].normal for text in texts.tolist()]


class Outcome(NamedTuple):
    """For each text."""

    keepers: Ids  # a keeper has itself
    scores: Scores  # against its keeper
    missed: Ids  # for a keeper, the earlier keeper that it came closest to joining, or -1
    missed_scores: Scores  # at most


def choose_keepers(
    turns: Turns, keepers: Neighbourhood, verdicts: Verdicts, progress: Progress
) -> Outcome:
    """`keepers` starts empty."""
    count = len(turns.keys)
    outcome = Outcome(np.arange(count), np.ones(count), np.full(count, -1), np.zeros(count))
    ties = Ties(turns.keys, verdicts)
    done = 0
    while done < count:
        block = _Block(turns, done, keepers)
        block.settle(outcome, ties)
        kept = outcome.keepers[block.texts] == block.texts
        keepers.add(block.texts[kept], block.vectors[kept])
        progress("Grouping", done := done + len(block.texts), count)
    return outcome


class _Block:
    """Texts that take their turns together, so that their pairs are scored in large batches.

    Each round goes by the last round's keepers. A text depends only on earlier ones, so the
    rounds come to rest, and exactly where taking the turns one by one would.
    """

    def __init__(self, turns: Turns, start: int, keepers: Neighbourhood) -> None:
        self._turns = turns
        floor = turns.model.recall_floor(turns.threshold)
        self.vectors, (rows, mates, inner) = _gather(turns, start, floor)
        self.texts = start + np.arange(len(self.vectors))
        outer, older = keepers.nearest(self.vectors, CANDIDATES)
        close = (outer >= floor) & (older >= 0)
        # The pairs worth a try: each text's together, nearest first.
        rows = np.concatenate([np.nonzero(close)[0], rows])
        cosines = np.concatenate([outer[close], inner])
        order = np.argsort(4.0 * rows - cosines, kind="stable")
        self._rows, self._cosines = rows[order], cosines[order]
        self._others = np.concatenate([older[close], start + mates])[order]
        self._scores = np.full(len(order), np.nan)

    def settle(self, outcome: Outcome, ties: Ties) -> None:
        """Fills in the block's part of the outcome."""
        turns, texts, keeper_of = self._turns, self.texts, outcome.keepers
        while True:
            pairs = self._candidates(keeper_of)
            invited = ties.invitations(texts, keeper_of)
            guests = invited >= 0
            barred = ties.barred(texts, _padded(self._others, pairs, -1), keeper_of)
            pairs[barred | guests[:, None]] = -1
            new = self._finalists(pairs)
            new = new[np.isnan(_padded(self._scores, new, 0))]
            self._scores[new] = turns.model.scores_from(turns.threshold, *self._describe(new))
            finalists = self._finalists(pairs)
            marks = _padded(self._scores, finalists, -1)
            picks = finalists[np.arange(len(texts)), np.nan_to_num(marks, nan=-0.5).argmax(1)]
            scores = _padded(self._scores, picks, 1)
            undecided = np.isnan(scores)
            chosen = np.select(
                [guests, undecided, picks < 0],
                [invited, keeper_of[texts], texts],
                _padded(self._others, picks, -1),
            )
            if not np.isnan(marks).any() and (chosen == keeper_of[texts]).all():
                break
            keeper_of[texts] = chosen
        a, b = turns.normals(texts[guests]), turns.normals(invited[guests])
        scores[guests] = turns.model.scores(a, b)
        outcome.scores[texts] = scores
        tried = np.nan_to_num(_padded(self._scores, pairs, 0))
        closest = np.where(chosen == texts, pairs[np.arange(len(pairs)), tried.argmax(1)], -1)
        outcome.missed[texts] = _padded(self._others, closest, -1)
        outcome.missed_scores[texts] = _padded(self._scores, closest, 0)

    def _describe(self, pairs: Ids) -> tuple[list[str], list[str], Cosines]:
        a, b = self.texts[self._rows[pairs]], self._others[pairs]
        return self._turns.normals(a), self._turns.normals(b), self._cosines[pairs]

    def _candidates(self, keeper_of: Ids) -> Ids:
        """[texts, CANDIDATES + 1]: the pairs with each text's nearest keepers, and then -1."""
        pairs = np.flatnonzero(keeper_of[self._others] == self._others)
        counts = np.bincount(self._rows[pairs], minlength=len(self.texts))[:, None]
        ranks = np.arange(CANDIDATES + 1)
        places = counts.cumsum(0) - counts + ranks
        return _padded(pairs, np.where(ranks < np.minimum(counts, CANDIDATES), places, -1), -1)

    def _finalists(self, pairs: Ids) -> Ids:
        """Leaves each text's first pair that has not failed and, if it passed, those as near."""
        scores, threshold = _padded(self._scores, pairs, -1), self._turns.threshold
        cosines = _padded(self._cosines, pairs, 1)
        open_ = ~(scores < threshold)
        open_[:, -1] = True
        first = np.arange(len(pairs))[:, None], open_.argmax(1)[:, None]
        behind = np.arange(CANDIDATES + 1) - first[1]
        rivals = (behind > 0) & (scores[first] >= threshold) & (cosines >= cosines[first] - AS_NEAR)
        return np.where((behind == 0) | rivals, pairs, -1)


def _gather(turns: Turns, start: int, floor: float) -> tuple[Cosines, list[np.ndarray]]:
    """A block's vectors, and its close pairs: rows, earlier rows and their cosines."""
    vectors = np.empty(
        (min(BLOCK, len(turns.keys) - start), turns.model.matcher.dimensions), np.float32
    )
    found = []
    for top in range(0, len(vectors), TILE):
        end = min(top + TILE, len(vectors))
        vectors[top:end] = turns.vectors(start + np.arange(top, end))
        cosines = vectors[top:end] @ vectors[:end].T
        rows, mates = np.divmod(np.flatnonzero(cosines >= floor), end)
        earlier = mates < top + rows
        rows, mates = rows[earlier], mates[earlier]
        found.append((top + rows, mates, cosines[rows, mates]))
        if sum(len(tile[0]) for tile in found) > BLOCK_PAIRS:
            break
    return vectors[:end], list(map(np.concatenate, zip(*found, strict=True)))


def _padded(values: np.ndarray, places: Ids, filler: float) -> np.ndarray:
    """`values[places]`, with the filler for place -1."""
    return np.asarray(np.append(values, values.dtype.type(filler))[places])

"""Verdicts as grouping needs them: ties from a text to texts whose turn comes earlier."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dedup.graph import components
from dedup.verdicts import Key, Verdicts
from dedup_indexer.records import Ids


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

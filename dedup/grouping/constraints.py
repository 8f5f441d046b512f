"""Users' decisions, as constraints on grouping.

Cannot-link constraints act while leaders are chosen. Must-link constraints then join whole groups,
so that calling two texts the same never parts others.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dedup.verdicts import Key, Verdicts
from dedup_indexer.records import Ids


class Constraints:
    """Texts are numbered in priority order, so those that a user chose to keep come first."""

    def __init__(self, keys: Sequence[Key], verdicts: Verdicts) -> None:
        self._keys, self._verdicts = keys, verdicts
        self._numbers = {key: text for text, key in enumerate(keys) if verdicts.concern(key)}
        self._chosen = sum(key in verdicts.chosen for key in keys) if verdicts.chosen else 0
        pairs = [
            (text, self._numbers[other])
            for key, text in self._numbers.items()
            for other in verdicts.kept_apart(key)
            if self._numbers.get(other, text) < text
        ]
        self._cannot_links = np.array(pairs, np.int64).reshape(-1, 2)

    def cannot_link(self, texts: Ids, candidates: Ids, leader_of: Ids) -> NDArray[np.bool_]:
        """Which candidates these consecutive texts may not join. A chosen one joins none."""
        ends = np.searchsorted(self._cannot_links[:, 0], [texts[0], texts[-1] + 1])
        later, earlier = self._cannot_links[slice(*ends)].T
        rows, forbidden = later - texts[0], np.zeros(candidates.shape, bool)
        np.logical_or.at(forbidden, rows, candidates[rows] == leader_of[earlier][:, None])
        forbidden[texts < self._chosen] = True
        return forbidden

    def with_must_links(self, leader_of: Ids) -> Ids:
        """Each text's leader, once texts that are marked the same have brought their groups along.

        Where that would unite two texts that are marked different, a score gives way.
        """
        keys, clusters = self._keys, _Clusters(self._verdicts)
        for a, b in self._verdicts.same_pairs():
            clusters.join(a, b)
        linked = [text for key, text in self._numbers.items() if key in clusters]
        texts = np.flatnonzero(np.isin(leader_of, leader_of[linked])).tolist()
        old = dict(zip(texts, leader_of[texts].tolist(), strict=True))
        for text in texts:
            clusters.join(keys[old[text]], keys[text])
        members = defaultdict(list)
        for text in texts:
            members[clusters.root(keys[text])].append(text)
        new = leader_of.copy()
        for cluster in members.values():
            followers = Counter(old[text] for text in cluster)
            is_chosen = cluster[0] < self._chosen
            new[cluster] = cluster[0] if is_chosen else max(cluster, key=followers.__getitem__)
        return new


class _Clusters:
    """Union-find, which never unites two texts that are kept apart."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self._clusters: dict[Key, list[Key]] = {}  # each text's, shared with its other members

    def __contains__(self, key: Key) -> bool:
        return key in self._clusters

    def root(self, key: Key) -> Key:
        return self._clusters[key][0]

    def join(self, a: Key, b: Key) -> None:
        small, large = sorted((self._clusters.setdefault(key, [key]) for key in (a, b)), key=len)
        apart = (other for key in small for other in self._verdicts.kept_apart(key))
        if small is not large and not any(self._clusters.get(other) is large for other in apart):
            large += small
            self._clusters |= dict.fromkeys(small, large)

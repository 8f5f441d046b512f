"""Users' decisions on pairs of texts, as search and grouping look them up."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from dedup.results import Decision, Verdict
from dedup.text import normalise


class Key(NamedTuple):
    """Equal for texts that every verdict treats alike."""

    normal: str
    spelling: str  # empty unless a verdict tells this spelling from another


class Verdicts:
    """A verdict holds for every spelling of its texts, unless it tells two spellings apart."""

    def __init__(
        self, stored: Iterable[tuple[str, str, bool]] = (), chosen: Iterable[str] = ()
    ) -> None:
        self.all = [Verdict(a, b, "same" if same else "different") for a, b, same in stored]
        normals = {text: normalise(text) for each in self.all for text in (each.a, each.b)}
        self._told_apart = {
            text
            for each in self.all
            if each.verdict == "different" and normals[each.a] == normals[each.b]
            for text in (each.a.strip(), each.b.strip())
        }
        self._keys = {text: self.key(text, normal) for text, normal in normals.items()}
        self._partners: dict[Key, dict[Key, Decision]] = defaultdict(dict)
        self._stored: dict[frozenset[Key], list[Verdict]] = defaultdict(list)
        self.chosen = {self.key_of(text): text for text in chosen}  # to stand for their groups
        for each in self.all:
            a, b = self._keys[each.a], self._keys[each.b]
            self._stored[frozenset((a, b))].append(each)
            self._partners[a][b] = self._partners[b][a] = each.verdict

    def key(self, text: str, normal: str) -> Key:
        return Key(normal, text.strip() if text.strip() in self._told_apart else "")

    def key_of(self, text: str) -> Key:
        return self.key(text, normalise(text))

    def concern(self, key: Key) -> bool:
        return key in self._partners

    def between(self, key: Key, other: Key) -> Decision | None:
        return self._partners[key].get(other) if key in self._partners else None

    def partners(self, key: Key, decision: Decision) -> list[Key]:
        """The keys that have this verdict with `key`."""
        verdicts = self._partners.get(key, {})
        return [other for other, verdict in verdicts.items() if verdict == decision]

    def covering(self, a: str, b: str) -> list[Verdict]:
        """The stored verdicts on these two texts, in any spelling."""
        return self._stored.get(frozenset(map(self.key_of, (a, b))), [])

"""Users' decisions on pairs of texts: how they are looked up, recorded and undone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dedup.errors import InputError
from dedup.results import Decision, Verdict
from dedup.text import accept, normalise
from dedup_indexer.writer import Writer


class Key(NamedTuple):
    """Equal for texts that every verdict treats alike."""

    normalised: str
    raw: str  # empty unless a verdict tells this spelling from another


class Verdicts:
    """A verdict holds for every spelling of its texts, unless it tells two spellings apart."""

    def __init__(
        self, stored: Iterable[tuple[str, str, bool]] = (), chosen: Iterable[str] = ()
    ) -> None:
        self.all = [Verdict(a, b, "same" if same else "different") for a, b, same in stored]
        texts = {text: normalise(text) for each in self.all for text in (each.a, each.b)}
        self._told_apart = {
            text
            for each in self.all
            if each.verdict == "different" and texts[each.a] == texts[each.b]
            for text in (each.a.strip(), each.b.strip())
        }
        self._keys = {text: self.key(text, normalised) for text, normalised in texts.items()}
        self._partners: dict[Key, dict[Key, Decision]] = defaultdict(dict)
        self._stored: dict[frozenset[Key], list[Verdict]] = defaultdict(list)
        self.chosen = {self.key_of(text): text for text in chosen}  # to stand for their groups
        for each in self.all:
            a, b = self._keys[each.a], self._keys[each.b]
            self._stored[frozenset((a, b))].append(each)
            self._partners[a][b] = self._partners[b][a] = each.verdict

    def key(self, text: str, normalised: str) -> Key:
        return Key(normalised, text.strip() if text.strip() in self._told_apart else "")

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

    def kept_apart(self, key: Key) -> list[Key]:
        return self.partners(key, "different")

    def same_pairs(self) -> list[tuple[Key, Key]]:
        """The latest first, since it wins where verdicts contradict each other."""
        return [(self._keys[v.a], self._keys[v.b]) for v in self.all[::-1] if v.verdict == "same"]

    def covering(self, a: str, b: str) -> list[Verdict]:
        """The stored verdicts on these two texts, in any spelling."""
        return self._stored.get(frozenset(map(self.key_of, (a, b))), [])


def set_verdicts(writer: Writer, known: Verdicts, verdicts: Iterable[Verdict]) -> None:
    latest = {}
    for each in verdicts:
        texts = _accept(each.a, each.b)
        if each.verdict not in ("same", "different"):
            raise InputError(f'A verdict is "same" or "different", not {each.verdict!r}.')
        if each.a.strip() == each.b.strip():
            raise InputError("The two texts are identical. A verdict needs two texts.")
        latest[texts if len(texts) == 2 else frozenset((each.a, each.b))] = (
            each,
            len(texts),
        )
    for each, distinct in latest.values():
        # A verdict on two spellings of one text says nothing of its other spellings.
        for old in known.covering(each.a, each.b) if distinct == 2 else ():
            writer.remove_verdict(old.a, old.b)
        writer.set_verdict(each.a, each.b, each.verdict == "same")


def undo_verdicts(
    writer: Writer, known: Verdicts, pairs: Sequence[tuple[str, str]]
) -> list[Verdict]:
    for pair in pairs:
        _accept(*pair)
    found = [known.covering(*pair) for pair in pairs]
    if not all(found):
        which = "These two texts have" if len(pairs) == 1 else f"Pair {found.index([]) + 1} has"
        raise InputError(f"{which} no verdict. `Index.verdicts()` shows all.")
    for old in (old for stored in found for old in stored):
        writer.remove_verdict(old.a, old.b)
    return [stored[-1] for stored in found]


def choose_wording(writer: Writer, text: str, instead_of: Iterable[str]) -> None:
    own, *others = (accept(each, "The wording") for each in (text, *instead_of))
    ids = writer.text_ids([own, *others])
    if own not in ids:
        raise InputError("No record of the index has this wording.")
    writer.choose_wording(ids[own], text.strip(), ids.values())


def _accept(a: str, b: str) -> frozenset[str]:
    return frozenset((accept(a, "The first text"), accept(b, "The second text")))

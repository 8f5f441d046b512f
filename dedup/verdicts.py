"""Users' decisions on texts: verdicts on pairs, and the wordings that they chose to keep."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dedup.errors import InputError
from dedup.model.model import Model
from dedup.results import Decision, Verdict
from dedup.text import accept, normalise
from dedup_indexer.records import StoredDecision
from dedup_indexer.writer import Writer

VERDICTS = ("same", "different")


class Key(NamedTuple):
    """Equal for texts that every verdict treats alike."""

    normalised: str
    raw: str  # empty unless a verdict tells this spelling from another


class Verdicts:
    """A verdict holds for every spelling of its texts, unless it tells two spellings apart."""

    def __init__(
        self,
        stored: Iterable[tuple[str, str, bool]] = (),
        choices: Iterable[tuple[str, str | None]] = (),
    ) -> None:
        """Oldest first. A choice is a wording, and one that it was chosen instead of."""
        given = [Verdict(a, b, "same" if same else "different") for a, b, same in stored]
        texts = {text: normalise(text) for each in given for text in (each.a, each.b)}
        by_spelling = {frozenset((each.a.strip(), each.b.strip())): each for each in given}
        self._told_apart = {
            text
            for spellings, each in by_spelling.items()
            if each.verdict == "different" and texts[each.a] == texts[each.b]
            for text in spellings
        }
        self._keys = {text: self.key(text, normalised) for text, normalised in texts.items()}
        self._partners: dict[Key, dict[Key, Decision]] = defaultdict(dict)
        self._latest: dict[object, Verdict] = {}
        for each in given:
            self._latest.pop(pair := self.pair_of(each.a, each.b), None)
            self._latest[pair] = each
            if (a := self._keys[each.a]) != (b := self._keys[each.b]):
                self._partners[a][b] = self._partners[b][a] = each.verdict
        self.all = list(self._latest.values())
        self.chosen: dict[Key, str] = {}  # to stand for their groups
        self._apart = defaultdict(
            set, {k: {*self.partners(k, "different")} for k in self._partners}
        )
        for text, former in choices:
            self._choose(text, former)

    def _choose(self, text: str, former: str | None) -> None:
        """What was taken out of a group stays out, whichever wording it keeps next."""
        key = self.key_of(text)
        if former is not None:
            self.chosen.pop(self.key_of(former), None)
            for other in self._apart[self.key_of(former)] - {key, *self.partners(key, "same")}:
                self._apart[key].add(other)
                self._apart[other].add(key)
        self.chosen.pop(key, None)
        self.chosen[key] = text

    def key(self, text: str, normalised: str) -> Key:
        return Key(normalised, text.strip() if text.strip() in self._told_apart else "")

    def key_of(self, text: str) -> Key:
        return self._keys.get(text) or self.key(text, normalise(text))

    def pair_of(self, a: str, b: str) -> frozenset[object]:
        """Equal for pairs that one verdict covers. Two spellings of a text cover no others."""
        keys = self.key_of(a), self.key_of(b)
        return frozenset(
            keys if keys[0].normalised != keys[1].normalised else (a.strip(), b.strip())
        )

    def concern(self, key: Key) -> bool:
        return key in self._apart

    def between(self, key: Key, other: Key) -> Decision | None:
        return self._partners[key].get(other) if key in self._partners else None

    def partners(self, key: Key, decision: Decision) -> list[Key]:
        """The keys that have this verdict with `key`."""
        verdicts = self._partners.get(key, {})
        return [other for other, verdict in verdicts.items() if verdict == decision]

    def kept_apart(self, key: Key) -> Iterable[Key]:
        """The keys that may not share a group with it."""
        return self._apart.get(key, ())

    def same_pairs(self) -> list[tuple[Key, Key]]:
        """The latest first, since it wins where verdicts contradict each other."""
        return [(self._keys[v.a], self._keys[v.b]) for v in self.all[::-1] if v.verdict == "same"]

    def on(self, a: str, b: str) -> Verdict | None:
        return self._latest.get(self.pair_of(a, b))


def verdicts_in(decisions: Sequence[StoredDecision]) -> Verdicts:
    return Verdicts(
        ((d.a, d.b or "", d.kind == "same") for d in decisions if d.kind in VERDICTS),
        ((d.a, d.b) for d in decisions if d.kind == "keep"),
    )


def set_verdicts(writer: Writer, verdicts: Iterable[Verdict]) -> None:
    made = []
    for each in verdicts:
        check_pair(each.a, each.b)
        if each.verdict not in VERDICTS:
            raise InputError(f'A verdict is "same" or "different", not {each.verdict!r}.')
        made.append(StoredDecision(each.verdict, each.a, each.b))
    if kinds := {each.kind for each in made}:
        writer.add_step(kinds.pop() if len(kinds) == 1 else "verdicts", made)


def undo_verdicts(
    writer: Writer, known: Verdicts, pairs: Sequence[tuple[str, str]]
) -> list[Verdict]:
    """Forgets them, with any earlier verdicts that they replaced."""
    found = []
    for number, pair in enumerate(pairs, 1):
        check_pair(*pair)
        if (verdict := known.on(*pair)) is None:
            which = "These two texts have" if len(pairs) == 1 else f"Pair {number} has"
            raise InputError(f"{which} no verdict. `Index.verdicts()` shows all.")
        found.append(verdict)
    unwanted = {known.pair_of(*pair) for pair in pairs}
    stored = (each for each in writer.decisions() if each.kind in VERDICTS)
    writer.remove_decisions([d.id for d in stored if known.pair_of(d.a, d.b or "") in unwanted])
    return found


def choose_wording(
    writer: Writer,
    known: Verdicts,
    model: Model,
    text: str,
    instead_of: Sequence[str],
    threshold: float,
) -> None:
    """Without `instead_of`, it replaces the earlier choice in whose group it stands."""
    own, *_ = (accept(each, "The wording") for each in (text, *instead_of))
    if (text_id := writer.text_ids([own]).get(own)) is None:
        raise InputError("No record of the index has this wording.")
    key, formers = known.key_of(text), list(instead_of)
    if not formers and (earlier := [k for k in known.chosen if k not in known.kept_apart(key)]):
        scores = model.scores([own] * len(earlier), [each.normalised for each in earlier])
        formers = [known.chosen[earlier[scores.argmax()]]] if scores.max() >= threshold else []
    # Only those that matter, so that the history keeps no other text after its record has gone.
    noted: list[str | None] = [
        f for f in formers if (k := known.key_of(f)) in known.chosen or known.concern(k)
    ]
    writer.add_step(
        "keep", [StoredDecision("keep", text.strip(), f, text_id) for f in noted or [None]]
    )


def check_pair(a: str, b: str) -> None:
    accept(a, "The first text")
    accept(b, "The second text")
    if a.strip() == b.strip():
        raise InputError("The two texts are identical. A verdict needs two texts.")

"""What an FAQ keeper decided about entries: merged, moved, deleted, added, or both right.

Records stay as their files have them, and amendments apply as records are read. So they hold when
a file is indexed again, and any of them can be undone.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dedup.entries import Entry, entry_of
from dedup.text import normalise
from dedup_indexer.records import Record, StoredDecision
from dedup_indexer.writer import Writer

ADDED = "<added>"  # the source of added phrasings, whose line is the step that added them


class Move(NamedTuple):
    source: Entry | None  # None for a phrasing that is added
    text: str | None  # None for all of the entry's phrasings
    target: Entry | None  # None to delete


class Amendment(NamedTuple):
    needs: list[Entry]  # it lapses when the FAQ's file no longer has one of these
    moves: list[Move]  # with none, the entries that it needs are both right
    beside: Sequence[str] = ()  # for a new entry, names of others by which its FAQ is known

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, details: str) -> "Amendment":
        needs, moves, *beside = json.loads(details)
        return cls(
            [Entry(*entry) for entry in needs],
            [Move(old and Entry(*old), text, new and Entry(*new)) for old, text, new in moves],
            *beside,
        )


def amendments_in(decisions: Iterable[StoredDecision]) -> dict[int, Amendment]:
    """By step."""
    return {d.step: Amendment.from_json(d.details or "") for d in decisions if d.kind == "amend"}


def retire_written(writer: Writer, new_texts: Collection[str]) -> None:
    """An added phrasing that a file now has is that file's to move, reword or delete."""
    for step, amendment in amendments_in(writer.decisions()).items():
        added = (move.text for move in amendment.moves if move.source is None)
        if any(text and normalise(text) in new_texts for text in added):
            writer.remove_lines(ADDED, step)
            writer.set_kind(step, "retired")


class Amendments:
    """Those that hold for one FAQ."""

    def __init__(self, stored: dict[int, Amendment], records: Iterable[Record]) -> None:
        """`records` are as their files have them. They are read only if there are amendments."""
        self.in_force: dict[int, Amendment] = {}
        self._moves: dict[Entry, list[tuple[int, Move]]] = defaultdict(list)
        self._both_right: dict[Entry, set[Entry]] = defaultdict(set)
        given = (entry_of(record) for record in records if record.source != ADDED) if stored else ()
        entries = set(filter(None, given))
        names = {entry.name for entry in entries}
        written = {(entry.name, entry.scope) for entry in entries}
        for step, amendment in stored.items():
            self._follow_marks(amendment)
            # An entry that was started on the page belongs to one FAQ, which may now have it.
            new = None if amendment.needs else amendment.moves[0].target
            is_written = new and (new.name, new.scope) in written
            is_foreign = amendment.beside and names.isdisjoint(amendment.beside)
            if entries.issuperset(amendment.needs) and not (is_written or is_foreign):
                self._take(step, amendment, entries)

    def _take(self, step: int, amendment: Amendment, entries: set[Entry]) -> None:
        self.in_force[step] = amendment
        entries -= {move.source for move in amendment.moves if move.text is None}
        for move in amendment.moves:
            if move.source:
                self._moves[move.source].append((step, move))
            if move.target:
                entries.add(move.target)

    def _follow_marks(self, amendment: Amendment) -> None:
        """Also through a step that has lapsed, since the file may have taken it in."""
        if not amendment.moves:
            self._mark_both_right(amendment.needs[0], amendment.needs[1:])
        for source, text, target in amendment.moves:
            if source and target and text is None:
                self._mark_both_right(target, [*self._both_right[source] - {target}])

    def _mark_both_right(self, entry: Entry, others: list[Entry]) -> None:
        for other in others:
            self._both_right[entry].add(other)
            self._both_right[other].add(entry)

    def are_both_right(self, a: Entry, b: Entry) -> bool:
        return b in self._both_right.get(a, ())

    def is_marked(self, entry: Entry) -> bool:
        """Whether it and some other entry are both right."""
        return bool(self._both_right.get(entry))

    def additions(self) -> list[Record]:
        """The added phrasings, as the store holds them."""
        return [
            added_record(step, move.text, move.target)
            for step, amendment in self.in_force.items()
            for move in amendment.moves
            if move.source is None and move.text and move.target
        ]

    def apply(self, record: Record) -> Record | None:
        """In the entry where it is now. None if it was deleted."""
        if record.source == ADDED and record.line not in self.in_force:
            return None
        entry, text = entry_of(record), record.text.strip()
        since = record.line if record.source == ADDED else 0
        while entry and (moves := self._moves.get(entry)):
            later = ((step, m) for step, m in moves if step > since and m.text in (None, text))
            if (found := next(later, None)) is None:
                break
            since, entry = found[0], found[1].target
            if entry is None:
                return None
            record = replace(record, entry=entry.name, answer=entry.answer, scope=entry.scope)
        return record


def added_record(step: int, text: str, entry: Entry) -> Record:
    return Record(0, text, ADDED, step, None, *entry)

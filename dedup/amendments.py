"""What an FAQ keeper decided about entries: merged, moved, deleted, added, or both right.

Records stay as their files have them, and amendments apply as records are read. So they hold when
a file is indexed again, and any of them can be undone.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from dedup.entries import Entry, entry_of
from dedup_indexer.records import Record, StoredDecision

ADDED = "<added>"  # the source of added phrasings, whose line is the step that added them


class Move(NamedTuple):
    source: Entry | None  # None for a phrasing that is added
    text: str | None  # None for all of the entry's phrasings
    target: Entry | None  # None to delete


class Amendment(NamedTuple):
    needs: list[Entry]  # it lapses when the FAQ's file no longer has one of these
    moves: list[Move]  # with none, the entries that it needs are both right

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, details: str) -> "Amendment":
        needs, moves = json.loads(details)
        return cls(
            [Entry(*entry) for entry in needs],
            [Move(old and Entry(*old), text, new and Entry(*new)) for old, text, new in moves],
        )


def amendments_in(decisions: Iterable[StoredDecision]) -> dict[int, Amendment]:
    """By step."""
    return {d.step: Amendment.from_json(d.details or "") for d in decisions if d.kind == "amend"}


class Amendments:
    """Those that hold for one FAQ."""

    def __init__(self, stored: dict[int, Amendment], records: Iterable[Record]) -> None:
        """`records` are as their files have them. They are read only if there are amendments."""
        self.in_force: dict[int, Amendment] = {}
        self._moves: dict[Entry, list[tuple[int, Move]]] = defaultdict(list)
        self._both_right: dict[Entry, set[Entry]] = defaultdict(set)
        given = (entry_of(record) for record in records if record.source != ADDED) if stored else ()
        entries = set(filter(None, given))
        written = {(entry.name, entry.scope) for entry in entries}
        for step, amendment in stored.items():
            # An entry that was started on the page may since have been written into the file.
            new = amendment.moves[0].target if not amendment.needs else None
            if entries.issuperset(amendment.needs) and not (
                new and (new.name, new.scope) in written
            ):
                self._take(step, amendment, entries)

    def _take(self, step: int, amendment: Amendment, entries: set[Entry]) -> None:
        self.in_force[step] = amendment
        if not amendment.moves:
            a, b = amendment.needs
            self._mark_both_right(a, [b])
        entries -= {move.source for move in amendment.moves if move.text is None}
        for move in amendment.moves:
            if move.source:
                self._moves[move.source].append((step, move))
            if move.target:
                entries.add(move.target)
            if move.source and move.target and move.text is None and len(amendment.needs) == 1:
                self._mark_both_right(move.target, list(self._both_right[move.source]))

    def _mark_both_right(self, entry: Entry, others: list[Entry]) -> None:
        for other in others:
            self._both_right[entry].add(other)
            self._both_right[other].add(entry)

    def are_both_right(self, a: Entry, b: Entry) -> bool:
        return b in self._both_right.get(a, ())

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

"""The change list of `merge`: what moved where, by the rows of the file that was given."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dedup.faq.placing import Block
from dedup.files.rewrite import RowKey
from dedup.files.table import Sheet
from dedup.languages import heading, translate
from dedup.results import Language

_ALWAYS = ("change", "text", "from_entry", "from_row", "to_entry", "to_row")


class Change(NamedTuple):
    kind: str
    text: str
    source: Block | None
    target: Block | None
    entry: str | None = None  # the target's name afterwards
    times: int | None = None
    score: float | None = None
    reasons: Sequence[str] = ()
    line: int | None = None  # where that is not the first of its source


def change_list(
    changes: Sequence[Change], notes: Mapping[RowKey, list[str]], language: Language
) -> Sheet:
    rows = [_cells(change, notes, language) for change in changes]
    names = [n for n in (rows[0] if rows else _ALWAYS) if n in _ALWAYS or any(r[n] for r in rows)]
    table = [[row[name] for name in names] for row in rows]
    return Sheet(heading("changes", language), [heading(name, language) for name in names], table)


def _cells(change: Change, notes: Mapping[RowKey, list[str]], language: Language) -> dict[str, Any]:
    source, target = change.source, change.target
    sheet, line = source.place if source else (None, None)
    holding = (
        (r for r in source.rows if change.text in map(str.strip, r.phrasings)) if source else ()
    )
    line = change.line or next((row.line.number for row in holding), line)
    # What the file no longer says is kept here.
    is_lost = change.kind in ("merged", "deleted", "answer replaced", "repeated row")
    differs = source and (
        not target or source is target or source.entry.answer != target.entry.answer
    )
    other_cells = source.content - target.content if source and target and is_lost else ()
    return {
        "change": heading(change.kind, language),
        "text": change.text,
        "count": change.times,
        "from_entry": source and source.entry.name,
        "from_sheet": sheet,
        "from_row": line,
        "to_entry": change.entry,
        "to_sheet": target and target.place[0],
        "to_row": target and target.place[1],
        "score": change.score,
        "differs_in": ", ".join(translate(reason, language) for reason in change.reasons) or None,
        "old_answer": source.entry.answer
        if source and is_lost and differs and change.kind != "repeated row"
        else None,
        "old_cells": "\n".join(f"{name}: {cell}" for name, cell in sorted(other_cells)) or None,
        "notes_and_links": "\n".join(notes.get((sheet, line or 0), ())) or None
        if is_lost
        else None,
    }

"""The change list of `merge`: what moved where, by the rows of the file that was given."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dedup.faq.placing import Block
from dedup.files.rewrite import RowKey
from dedup.files.table import Sheet
from dedup.languages import heading, translate
from dedup.results import Language

_ALWAYS = ("change", "text", "from_entry", "from_row", "to_entry", "to_row")
_LOST = ("old_answer", "old_cells", "notes_and_links")
_LOSING = ("merged", "deleted", "answer replaced", "repeated row")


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
    sheet, line = (source.place[0], change.line or _line(source, change)) if source else (None, 0)
    cells = {
        "change": heading(change.kind, language),
        "text": change.text,
        "count": change.times,
        "from_entry": source and source.entry.name,
        "from_sheet": sheet,
        "from_row": line or None,
        "to_entry": change.entry,
        "to_sheet": target and target.place[0],
        "to_row": target and target.place[1],
        "score": change.score,
        "differs_in": ", ".join(translate(reason, language) for reason in change.reasons) or None,
    }
    lost = ["", "", ""]
    if source and change.kind in _LOSING:
        lost = [*_lost(change.kind, source, target), "\n".join(notes.get((sheet, line), ()))]
    return cells | {name: text or None for name, text in zip(_LOST, lost, strict=True)}


def _line(source: Block, change: Change) -> int:
    holding = (row for row in source.rows if change.text in map(str.strip, row.phrasings))
    return next(holding, source.rows[0]).line.number


def _lost(kind: str, source: Block, target: Block | None) -> tuple[str, str]:
    """The answer and the other cells that the file no longer has for this phrasing."""
    is_kept = target and target.entry.answer == source.entry.answer and kind != "answer replaced"
    cells = source.content - target.content if target else source.content
    listing = "\n".join(f"{name}: {cell}" for name, cell in sorted(cells))
    return "" if is_kept else source.entry.answer or "", listing

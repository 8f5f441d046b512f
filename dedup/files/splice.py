"""Edits a text file by splicing its bytes, so that all but the edited rows stay as they were."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from dedup.errors import InputError
from dedup.files import objects
from dedup.files.cells import parsed
from dedup.files.delimited import LINE_BREAK, guard
from dedup.files.formats import Document
from dedup.files.table import ABSENT, Cells, Edits, Line, Table, as_text
from dedup.text import is_blank


class Splice(NamedTuple):
    start: int  # in characters
    end: int
    text: str = ""


def edited_bytes(document: Document, table: Table, edits: Edits) -> bytes:
    data, encoding = document.data, document.encoding
    text = data.decode(encoding)
    find = _json_splices if document.format == "json" else _line_splices
    parts, character, byte = [], 0, 0
    for start, end, new in find(document, text, table, edits):
        # By length alone: Big5 has characters that do not encode back to the same bytes.
        kept = len(text[character:start].encode(encoding))
        parts += [data[byte : byte + kept], _encoded(new, document)]
        character, byte = end, byte + kept + len(text[start:end].encode(encoding))
    return b"".join([*parts, data[byte:]])


def _encoded(text: str, document: Document) -> bytes:
    try:
        return text.encode(document.encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{document.name} is in {document.encoding}, which cannot hold "
            f"{error.object[error.start : error.end]!r}. Write an .xlsx file."
        ) from error


def _line_splices(document: Document, text: str, table: Table, edits: Edits) -> Iterator[Splice]:
    breaks = list(LINE_BREAK.finditer(text))
    starts = [int(text.startswith("\ufeff")), *(each.end() for each in breaks), len(text)]
    ends = [*(each.start() for each in breaks), len(text)]
    newline = breaks[0][0] if breaks else "\n"
    for line in table.grid.lines:
        number, last = line.number, line.number + line.extra_lines
        start, end = starts[number - 1], ends[last - 1]
        if number in edits.removed:
            # The empty line that parts two labelled questions goes with the first.
            parts = document.format == "labelled lines" and last < len(ends)
            gap = parts and is_blank(text[starts[last] : ends[last]])
            yield Splice(start, starts[last + gap])
            continue
        changed, inserted = edits.changed.get(number, {}), edits.inserted.get(number, [])
        if document.format == "jsonl":
            own = _with_fields(text[start:end], line, changed, table, edits) if changed else None
            added = [_new_object(cells, table, edits) for cells in inserted]
        else:
            is_short = edits.new_columns and line not in table.titles
            own = (
                _csv_row(text[start:end], line, changed, table, edits)
                if changed or is_short
                else None
            )
            added = [_csv_row(text[start:end], Line(0, []), c, table, edits) for c in inserted]
        if own is not None or added:
            after = "".join(newline + row for row in added)
            yield Splice(end if own is None else start, end, (own or "") + after)


def _csv_row(old: str, line: Line, cells: Cells, table: Table, edits: Edits) -> str:
    """Quoted as the row was. Only a new value gets the guard against formulas."""
    width = max(table.width - len(table.nested), len(line.values))
    values = [*line.values, *[""] * (width - len(line.values)), *[""] * len(edits.new_columns)]
    for column, value in top_level(line, cells, table).items():
        values[column if column < width else column - len(table.nested)] = guard(as_text(value))
    quoting: Any = csv.QUOTE_ALL if old.startswith('"') and old.endswith('"') else csv.QUOTE_MINIMAL
    row = io.StringIO()
    csv.writer(row, delimiter=table.grid.delimiter or ",", quoting=quoting).writerow(values)
    return row.getvalue().removesuffix("\r\n")


def _json_splices(document: Document, text: str, table: Table, edits: Edits) -> Iterator[Splice]:
    rows, lines = objects.row_members(text), {line.number: line for line in table.grid.lines}
    if rows is None:
        if edits.inserted:
            raise InputError(f"{table.file} is one object, and cannot take more. Write a list.")
        own = _with_fields(text, lines[1], edits.changed.get(1, {}), table, edits)
        yield Splice(0, len(text), "" if edits.removed else own)
        return
    # A row goes with the comma after it, and the rows at the end with the comma before them.
    last = max((n for n in range(1, len(rows) + 1) if n not in edits.removed), default=0)
    gap = next((text[a.end : b.start] for a, b in pairwise(rows)), ", ")
    for number, row in enumerate(rows[:last], 1):
        if number in edits.removed:
            yield Splice(row.start, rows[number].start)
        elif number in edits.changed or number in edits.inserted:
            old = text[row.value_start : row.end]
            own = _with_fields(old, lines[number], edits.changed.get(number, {}), table, edits)
            added = (_new_object(c, table, edits, row.key) for c in edits.inserted.get(number, ()))
            yield Splice(row.value_start, row.end, gap.join([own, *added]))
    if last < len(rows):
        yield Splice(rows[last - 1].end if last else rows[0].start, rows[-1].end)


def _with_fields(text: str, line: Line, cells: Cells, table: Table, edits: Edits) -> str:
    if cells and not table.grid.keys:
        return objects.dumps(as_row(line, cells, table, edits))
    for column, value in cells.items():
        text = objects.with_field(text, _keys(column, table, edits), value)
    return text


def _new_object(cells: Cells, table: Table, edits: Edits, neighbours_key: str | None = None) -> str:
    if neighbours_key is None:
        return _with_fields("{}", Line(0, []), cells, table, edits)
    # Where rows are held by name, a new one is named by its question.
    fields = {column: value for column, value in cells.items() if column}
    name = re.sub(r"\s+", " ", as_text(cells.get(0)))
    return f"{objects.dumps(name)}: {_new_object(fields, table, edits)}"


def _keys(column: int, table: Table, edits: Edits) -> list[str]:
    if column >= table.width:
        return [edits.new_columns[column - table.width]]
    parent, inner = table.nested.get(column, (column, ()))
    return [table.names[parent], *inner]


def top_level(line: Line, cells: Cells, table: Table) -> Cells:
    """With each change of a nested field as a change of the object that holds it."""
    found = {column: value for column, value in cells.items() if column not in table.nested}
    for column in cells.keys() & table.nested.keys():
        parent, keys = table.nested[column]
        found[parent] = _with(found.get(parent, parsed(line.value(parent))), keys, cells[column])
    return found


def _with(holder: Any, keys: tuple[str, ...], value: Any) -> Any:
    holder = holder if isinstance(holder, dict) else {}
    return holder | {keys[0]: _with(holder.get(keys[0]), keys[1:], value)} if keys else value


def as_row(line: Line, cells: Cells, table: Table, edits: Edits) -> list[Any]:
    """A line of the grid with its changes, for another format."""
    if not cells:
        return line.values
    own = dict(enumerate(line.values)) | top_level(line, cells, table)
    columns = (i for i in range(table.width + len(edits.new_columns)) if i not in table.nested)
    return [own.get(column, ABSENT) for column in columns]

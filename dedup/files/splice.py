"""Edits a text file by splicing its bytes, so that all but the edited rows stay as they were."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from dedup.errors import InputError
from dedup.files import objects
from dedup.files.cells import answer_text, parsed
from dedup.files.decoding import WINDOWS_EURO
from dedup.files.delimited import LINE_BREAK, guard
from dedup.files.formats import Document
from dedup.files.table import ABSENT, NEW_LINE, Cells, Edits, Line, Table, as_text
from dedup.text import is_blank


class Splice(NamedTuple):
    start: int  # in characters
    end: int
    text: str = ""


def edited_bytes(document: Document, table: Table, edits: Edits) -> bytes:
    data, text = document.data, document.data.decode(document.encoding, WINDOWS_EURO)
    find = _json_splices if document.format == "json" else _line_splices
    parts, character, byte = [], 0, 0
    for start, end, new in find(document, text, table, edits):
        # By length alone: Big5 has characters that do not encode back to the same bytes.
        kept = len(_encoded(text[character:start], document))
        parts += [data[byte : byte + kept], _encoded(new, document)]
        character, byte = end, byte + kept + len(_encoded(text[start:end], document))
    return b"".join([*parts, data[byte:]])


def _encoded(text: str, document: Document) -> bytes:
    try:
        return text.encode(document.encoding, WINDOWS_EURO)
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
    write = partial(_json_row if document.format == "jsonl" else _csv_row, document, table, edits)
    first = (table.header or table.rows[0]).number
    for line in table.grid.lines:
        number, last = line.number, line.number + line.extra_lines
        start, end = starts[number - 1], ends[last - 1]
        old, changed = text[start:end], edits.changed.get(number, {})
        if number == first and edits.new_header:
            header = write("", NEW_LINE, dict(enumerate(edits.new_header)))
            yield Splice(start, start, header + newline)
        rows = [write(old, NEW_LINE, cells) for cells in edits.inserted.get(number, ())]
        if number not in edits.removed:
            is_changed = changed or (edits.new_columns and number >= first)
            rows.insert(0, write(old, line, changed) if is_changed else old)
        if not rows:
            # The empty line that parts two labelled questions goes with the first.
            parts = document.format == "labelled lines" and last < len(ends)
            yield Splice(
                start, starts[last + (parts and is_blank(text[starts[last] : ends[last]]))]
            )
        elif rows != [old]:
            yield Splice(start, end, newline.join(rows))


def _csv_row(
    document: Document, table: Table, edits: Edits, old: str, line: Line, cells: Cells
) -> str:
    """Its other cells keep their characters. `old` is its text, or that of the row above."""
    delimiter, width = table.grid.delimiter or ",", table.width - len(table.nested)
    written = _written_cells(old, line, delimiter)
    written += [""] * (width + len(edits.new_columns) - len(written))
    is_quoted = old.startswith('"') and old.endswith('"')
    for column, value in top_level(line, cells, table).items():
        text = as_text(value)
        # What the file says already is the user's own. Other text may come from a stranger.
        if guard(text) != text and not (line.text(column)[:1] == text[0] or text in document.text):
            text = guard(text)
        place = column if column < width else column - len(table.nested)
        written[place] = _quoted(text, delimiter, is_quoted)
    return delimiter.join(written)


def _written_cells(old: str, line: Line, delimiter: str) -> list[str]:
    if not line.extra_lines and old.split(delimiter) == line.values:
        return list(line.values)
    other = f"[^{re.escape(delimiter)}\r\n]"
    found = re.findall(rf'( *"(?:[^"]|"")*"|{other}*){re.escape(delimiter)}', old + delimiter)
    if len(found) == len(line.values) and delimiter.join(found) == old:
        return found
    return [_quoted(value, delimiter, False) for value in line.values]


def _quoted(text: str, delimiter: str, always: bool) -> str:
    is_needed = text.startswith((" ", '"')) or any(c in text for c in (delimiter, "\r", "\n"))
    # A quote within a cell stands bare where tabs part the cells.
    if always or is_needed or ('"' in text and delimiter != "\t"):
        return '"' + text.replace('"', '""') + '"'
    return text


def _json_row(
    document: Document, table: Table, edits: Edits, old: str, line: Line, cells: Cells
) -> str:
    return _with_fields("{}" if line is NEW_LINE else old, line, cells, table, edits)


def _json_splices(document: Document, text: str, table: Table, edits: Edits) -> Iterator[Splice]:
    rows, lines = objects.row_members(text), {line.number: line for line in table.grid.lines}
    write = partial(_json_row, document, table, edits)
    if rows is None:
        if edits.inserted:
            raise InputError(f"{table.file} is one object, and cannot take more. Write a list.")
        own = write(text, lines[1], edits.changed.get(1, {}))
        yield Splice(0, len(text), "" if edits.removed else own)
        return
    gap, keys = (
        next((text[a.end : b.start] for a, b in pairwise(rows)), ", "),
        {r.key for r in rows},
    )
    if edits.new_header:
        yield Splice(rows[0].start, rows[0].start, objects.dumps(edits.new_header) + gap)
    # A row goes with the comma after it, and the rows at the end with the comma before them.
    gone = edits.removed - edits.inserted.keys()
    last = max((n for n in range(1, len(rows) + 1) if n not in gone), default=0)
    for number, row in enumerate(rows[:last], 1):
        if number in gone:
            yield Splice(row.start, rows[number].start)
        elif number in edits.changed or number in edits.inserted:
            changed, added = edits.changed.get(number, {}), edits.inserted.get(number, ())
            own = write(text[row.value_start : row.end], lines[number], changed)
            new = [] if number in edits.removed else [text[row.start : row.value_start] + own]
            for cells in added:
                key, fields = ("", cells) if row.key is None else _named(cells, keys)
                new.append(key + write("", NEW_LINE, fields))
            yield Splice(row.start, row.end, gap.join(new))
    if last < len(rows):
        yield Splice(rows[last - 1].end if last else rows[0].start, rows[-1].end)


def _named(cells: Cells, taken: set[str | None]) -> tuple[str, Cells]:
    """Where rows are held by name, a new one is named by its question. Column 0 holds the names."""
    fields = {column: value for column, value in sorted(cells.items()) if column}
    name = answer_text(cells.get(0) or next(iter(fields.values()))).partition("\n")[0]
    while name in taken:
        name += "_"
    taken.add(name)
    return f"{objects.dumps(name)}: ", fields


def _with_fields(text: str, line: Line, cells: Cells, table: Table, edits: Edits) -> str:
    if cells and not table.grid.keys:
        return objects.dumps(
            [None if v is ABSENT else v for v in as_row(line, cells, table, edits)]
        )
    for column, value in sorted(cells.items()):
        text = objects.with_field(text, _keys(column, table, edits), value)
    return text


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

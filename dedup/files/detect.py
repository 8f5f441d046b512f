"""Detects a file's sheets and header: by known names first, and then by content."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.cells import parsed
from dedup.files.column_names import QUESTION, SIDE, SIMILAR, STANDARD, TEXT
from dedup.files.delimited import unguard
from dedup.files.formats import Document, File, read_document
from dedup.files.layout import Layout
from dedup.files.limits import check_shape
from dedup.files.table import ABSENT, SAMPLE, ColumnError, Grid, Line, Table, as_text
from dedup.text import is_blank

log = logging.getLogger("dedup")

_HEADER_WITHIN = 20  # rows
_LONGEST_NAME = 10
_MOST_FIELDS = 200  # an object with more is a map of values, and not a record


def read_tables(file: File, layout: Layout, *, needs_columns: bool = False) -> list[Table]:
    return choose_tables(read_document(file, layout, needs_columns=needs_columns), layout)


def choose_tables(
    document: Document, layout: Layout, by_sheet: Mapping[str, Layout] | None = None
) -> list[Table]:
    """Beside sheets that name a question column, one that does not is notes or a cover.

    A sheet in `by_sheet` is read in its own way, and is never taken for notes.
    """
    name, own, tables, doubts = document.name, by_sheet or {}, [], []
    for grid in _wanted_sheets(name, document.grids, layout.sheets, own):
        check_shape(len(grid.lines), max(len(line.values) for line in grid.lines), name)
        try:
            tables.append(find_header(name, grid, own.get(grid.sheet or "", layout)))
        except ColumnError as error:
            doubts.append(error)
    ranks = [0 if layout.sheets else _rank(table) for table in tables]
    if doubts and not any(ranks):
        raise doubts[0]
    ranked = zip(tables, ranks, strict=True)
    tables = [table for table, rank in ranked if rank == max(ranks) or table.grid.sheet in own]
    for grid in () if layout.sheets else document.grids:
        if grid.lines and all(grid is not table.grid for table in tables):
            why = "it is hidden" if grid.hidden else "it names no question column"
            log.info(f"{name}: skipped sheet {grid.sheet}, as {why}. Read it with `Layout.sheets`.")
    if not any(table.rows for table in tables):
        raise InputError(f"{name} has no questions in it.")
    return [table for table in tables if table.rows]


def _rank(table: Table) -> int:
    """How plainly the header names a question column."""
    asked = column_names.given_by_name(table.layout.columns) - {""}
    if not table.rows:
        return 0
    if asked & set(map(column_names.fold, table.names)):
        return 3
    return 2 if table.named(STANDARD, QUESTION, SIMILAR) else int(bool(table.named(TEXT, SIDE)))


def _wanted_sheets(
    file: str, grids: list[Grid], wanted: Sequence[str], known_before: Mapping[str, Layout]
) -> list[Grid]:
    if not wanted:
        return [g for g in grids if g.lines and (not g.hidden or g.sheet in known_before)]
    sheets = {grid.sheet.strip(): grid for grid in grids if grid.sheet is not None}
    if not sheets:
        raise InputError(
            f"{file} is not a workbook, so it has no sheets. Leave out `Layout.sheets`."
        )
    known = {str(number): grid for number, grid in enumerate(sheets.values(), 1)} | sheets
    for name in wanted:
        if name.strip() not in known:
            raise InputError(f"{file} has no sheet {name}. Its sheets are: {', '.join(sheets)}.")
    return [grid for grid in grids if grid.lines and any(known[n.strip()] is grid for n in wanted)]


def find_header(file: str, grid: Grid, layout: Layout) -> Table:
    table = Table(file, grid, grid.keys or [], grid.lines, layout)
    place = None if grid.keys or layout.header is False else _header_place(table)
    if place is not None:
        header = grid.lines[place]
        # Files that were joined repeat their header.
        rows = [line for line in grid.lines[place + 1 :] if line.values != header.values]
        table = replace(table, names=list(map(as_text, header.values)), rows=rows, header=header)
    if grid.delimiter is not None:
        _refuse_long_rows(table)
        table = replace(table, rows=list(map(_unguarded, table.rows)))
    return _with_nested_fields(table) if table.names else table


def _refuse_long_rows(table: Table) -> None:
    # FastGPT writes any number of search terms under its last name.
    for row in table.rows if table.names[-1:] not in ([], ["indexes"]) else ():
        if not is_blank("".join(row.values[len(table.names) :])):
            raise InputError(
                f"{table.place(row.number)} has more cells than the header. "
                f"Put quotes around a cell that contains {table.grid.delimiter!r}."
            )


def _unguarded(line: Line) -> Line:
    guarded = "'" in "".join(line.values)
    return line._replace(values=list(map(unguard, line.values))) if guarded else line


def _with_nested_fields(table: Table) -> Table:
    """Each field of a column of objects becomes a further column, such as data.question."""
    width, fields = table.width, []
    for column in range(width):
        sample = (parsed(row.value(column)) for row in islice(table.rows, SAMPLE))
        if any(isinstance(value, dict) for value in sample):
            found = [dict(_leaves(parsed(row.value(column)))) for row in table.rows]
            paths = dict.fromkeys(path for leaves in found for path in leaves)
            if len(paths) <= _MOST_FIELDS and () not in paths:
                fields += [(column, p, [leaves.get(p, ABSENT) for leaves in found]) for p in paths]
    if not fields:
        return table
    check_shape(len(table.rows), width + len(fields), table.file)
    names = [*table.names, *[""] * (width - len(table.names))]
    names += [".".join([names[column], *path]) for column, path, _ in fields]
    rows = [
        row._replace(values=[*map(row.value, range(width)), *more])
        for row, *more in zip(table.rows, *(values for *_, values in fields), strict=True)
    ]
    nested = {i: (column, path) for i, (column, path, _) in enumerate(fields, width)}
    return replace(table, names=names, rows=rows, nested=nested)


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, str(key)))
    elif as_text(value):
        yield path, value


def _header_place(table: Table) -> int | None:
    top = [line.filled() for line in table.rows[:_HEADER_WITHIN]]
    if table.grid.plain:  # where any other word is more likely to be a question
        named = any(column_names.matching(top[0], kind) for kind in (QUESTION, STANDARD))
        return 0 if table.layout.header or named else None
    asked = column_names.given_by_name(table.layout.named_columns)
    counts = [_count_names(top, place, asked) for place in range(len(top))]
    if max(counts):
        return counts.index(max(counts))
    first = next((place for place, cells in enumerate(top[:5]) if len(cells) > 1), 0)
    return first if table.layout.header or _looks_like_header(table, first) else None


def _count_names(top: list[list[str]], place: int, asked: set[str]) -> int:
    """How many cells of a row are names of columns, and not data that reads like one."""
    cells, above, below = top[place], top[:place], top[place + 1 :]
    if any(len(row) >= len(cells) and column_names.asks(row) for row in above):
        return 0
    neighbours = [row[0] for row in (*above[-1:], *below[:1]) if row != cells]
    if any(column_names.in_one_series(cells[0], other) for other in neighbours):
        return 0
    data = {cell for row in below if row != cells and column_names.asks(row) for cell in row}
    known = {cell for cell in cells if column_names.is_column_name(cell)}
    given = {cell for cell in cells if column_names.fold(cell) in asked}
    count = len((known - data if column_names.asks(cells) else known) | given)
    if count == 1 and not given:
        under_titles = place < 5 and all(len(row) < max(len(cells), 2) for row in above)
        # A survey's header asks a question, beside 序号 over a column of numbers.
        numbered = cells[0] in known and below and all(column_names.is_number(r[0]) for r in below)
        return int(under_titles and (not _is_data(cells) or bool(numbered)))
    return count


def _is_data(cells: list[str]) -> bool:
    return column_names.asks(cells) or any(map(column_names.is_number, cells))


def _looks_like_header(table: Table, place: int) -> bool:
    """For a row that has no name that we know."""
    first, below = table.rows[place], table.rows[place + 1 : place + 50]
    cells = first.filled()
    if not below or _is_data(cells):
        return False
    for column in range(len(first.values)):
        cell, under = first.text(column), [text for row in below if (text := row.text(column))]
        if cell and under and all(map(column_names.is_number, under)):
            return True
        if cell and any(cell == text or column_names.in_one_series(cell, text) for text in under):
            return False
    if any(len(cell) > _LONGEST_NAME and (" " in cell or not cell.isascii()) for cell in cells):
        return False
    raise ColumnError(
        f"{table.place(first.number)} ({', '.join(cells)[:60]}) may be a header or a question. "
        "Say which with `Layout.header`."
    )

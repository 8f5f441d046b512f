"""Finds a table's header, so that it is never taken for a question."""

from dedup.errors import InputError
from dedup.files import names
from dedup.files.grid import Grid, as_text
from dedup.files.layout import Layout
from dedup.files.table import ColumnError, Table
from dedup.text import is_blank

_HEADER_WITHIN = 20  # rows
_LONGEST_NAME = 10


def find_header(file: str, grid: Grid, layout: Layout) -> Table:
    if grid.keys is not None:
        return Table(file, grid, grid.keys, grid.lines)
    headless = Table(file, grid, [], grid.lines)
    place = None if layout.header is False else _header_place(headless, layout)
    if place is None:
        return headless
    header = grid.lines[place]
    # Files that were joined repeat their header.
    rows = [line for line in grid.lines[place + 1 :] if line.values != header.values]
    table = Table(file, grid, list(map(as_text, header.values)), rows, grid.lines[:place])
    for row in rows if grid.delimiter else ():
        if not is_blank("".join(row.values[len(header.values) :])):
            raise InputError(
                f"{table.place(row.number)} has more cells than the header. "
                f"Put quotes around a cell that contains {grid.delimiter!r}."
            )
    return table


def _header_place(table: Table, layout: Layout) -> int | None:
    top = [line.filled() for line in table.rows[:_HEADER_WITHIN]]
    if table.grid.plain:  # where any other word is more likely to be a question
        named = names.matching(top[0], names.QUESTION) + names.matching(top[0], names.STANDARD)
        return 0 if layout.header or named else None
    asked = names.given_by_name(layout.named_columns)
    counts = [_count_names(top, place, asked) for place in range(len(top))]
    if max(counts):
        return counts.index(max(counts))
    first = next((place for place, cells in enumerate(top[:5]) if len(cells) > 1), 0)
    return first if layout.header or _looks_like_header(table, first) else None


def _count_names(top: list[list[str]], place: int, asked: set[str]) -> int:
    """How many cells of a row are names of columns, and not data that reads like one."""
    cells, above = top[place], top[:place]
    if any(len(row) >= len(cells) and names.asks(row) for row in above):
        return 0
    data = {cell for row in top[place + 1 :] if row != cells and names.asks(row) for cell in row}
    known = (
        cell
        for cell in cells
        if names.is_column_name(cell) and not (cell in data and names.asks(cells))
    )
    count = len({*known, *(cell for cell in cells if names.fold(cell) in asked)})
    if count == 1 and not asked & set(map(names.fold, cells)):
        under_titles = place < 5 and all(len(row) < max(len(cells), 2) for row in above)
        # A survey's header asks a question, beside 序号 over a column of numbers.
        below = top[place + 1 :]
        numbered = names.is_column_name(cells[0]) and all(names.is_number(row[0]) for row in below)
        return int(under_titles and (not _is_data(cells) or bool(below and numbered)))
    return count


def _is_data(cells: list[str]) -> bool:
    return names.asks(cells) or any(map(names.is_number, cells))


def _looks_like_header(table: Table, place: int) -> bool:
    """For a row that has no name that we know."""
    first, below = table.rows[place], table.rows[place + 1 : place + 50]
    cells = first.filled()
    if not below or _is_data(cells):
        return False
    for column in range(len(first.values)):
        under = [text for row in below if (text := row.text(column))]
        if first.text(column) and under and all(map(names.is_number, under)):
            return True
        if first.text(column) and first.text(column) in under:
            return False
    if any(len(cell) > _LONGEST_NAME and (" " in cell or not cell.isascii()) for cell in cells):
        return False
    raise ColumnError(
        f"{table.place(first.number)} ({', '.join(cells)[:60]}) may be a header or a question. "
        "Say which with `Layout.header`."
    )

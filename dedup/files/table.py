"""A grid with its header found, so that columns can be named."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from dedup.errors import InputError
from dedup.files import names
from dedup.files.formats import File, name_of, read_grids
from dedup.files.grid import Grid, Line, as_text
from dedup.files.layout import Layout
from dedup.text import is_blank

T = TypeVar("T")

log = logging.getLogger("dedup")

_HEADER_WITHIN = 20  # rows
_LONGEST_NAME = 10


class ColumnError(InputError):
    """The table lacks a column, or does not make plain which one is meant."""


@dataclass(frozen=True)
class Table:
    file: str
    grid: Grid
    names: list[str]  # empty where there is no header
    rows: list[Line]
    titles: Sequence[Line] = ()  # what stands above the header

    @property
    def title(self) -> str:
        return self.file if self.grid.sheet is None else f"{self.file}, sheet {self.grid.sheet}"

    def place(self, line: int) -> str:
        return f"{self.title}, {'line' if self.grid.sheet is None else 'row'} {line}"

    @cached_property
    def width(self) -> int:
        return max([len(self.names), *(len(row.values) for row in self.rows)])

    def label(self, column: int) -> str:
        return "".join(self.names[column : column + 1]).strip() or str(column + 1)

    def cells(self, column: int) -> list[str]:
        """The column's cells that are not blank."""
        return [text for row in self.rows if not is_blank(text := row.text(column))]

    def text_columns(self) -> list[int]:
        """Those that hold words, and not only numbers, dates or codes."""

        def has_words(column: int) -> bool:
            cells = self.cells(column)[:200]
            return sum(not cell.isascii() or " " in cell.strip() for cell in _words(cells)) > 0

        return [column for column in range(self.width) if has_words(column)]

    def column(self, wanted: str) -> int:
        for fold in (str.strip, names.fold):
            found = [i for i, name in enumerate(self.names) if fold(name) == fold(wanted) != ""]
            if len(found) > 1:
                raise self.unclear(f"has {len(found)} columns named {wanted}. Give its number")
            if found:
                return found[0]
        if (position := _position(wanted)) is not None and position < self.width:
            return position
        raise self.unclear(f"has no column {wanted}")

    def unclear(self, problem: str) -> ColumnError:
        listing = ""
        for column in range(min(self.width, 50)):
            if cells := self.cells(column):
                name = self.label(column) if self.names else "(no name)"
                listing += f"\n  {column + 1}. {name}: {' '.join(cells[0].split())[:30]}"
        return ColumnError(f"{self.title} {problem}. Its columns are:{listing}")


def read_tables(
    file: File, layout: Layout, choose: Callable[[Table], T], *, needs_columns: bool = False
) -> tuple[list[tuple[Table, T]], list[Grid]]:
    """The sheets to read, each with what `choose` makes of it, and all of the file's grids.

    Beside sheets that name their columns, one that does not is notes or a cover, and is skipped.
    """
    name, grids = name_of(file), read_grids(file, layout, needs_columns=needs_columns)
    chosen, skipped = [], []
    for grid in _wanted_sheets(name, grids, layout.sheets):
        try:
            table = _find_header(name, grid, layout)
            if table.rows:
                chosen.append((table, choose(table)))
        except ColumnError as error:
            if layout.sheets or _names_questions(grid, layout):
                raise
            skipped.append((grid, error))
    if not chosen:
        raise skipped[0][1] if skipped else InputError(f"{name} has no questions in it.")
    named = [(table, choice) for table, choice in chosen if _names_questions(table.grid, layout)]
    if named and not layout.sheets:
        chosen = named
    for grid in grids:
        if grid.lines and not layout.sheets and all(grid is not t.grid for t, _ in chosen):
            why = "it is hidden" if grid.hidden else "it names no question column"
            log.info(f"{name}: skipped sheet {grid.sheet}, as {why}. Read it with --sheet.")
    return chosen, grids


def _wanted_sheets(file: str, grids: list[Grid], wanted: Sequence[str]) -> list[Grid]:
    if not wanted:
        return [grid for grid in grids if grid.lines and not grid.hidden]
    sheets = {grid.sheet.strip(): grid for grid in grids if grid.sheet is not None}
    if not sheets:
        raise InputError(f"{file} is not a workbook, so it has no sheets. Leave out --sheet.")
    known = {str(number): grid for number, grid in enumerate(sheets.values(), 1)} | sheets
    for name in wanted:
        if name.strip() not in known:
            raise InputError(f"{file} has no sheet {name}. Its sheets are: {', '.join(sheets)}.")
    return [grid for grid in grids if grid.lines and any(known[n.strip()] is grid for n in wanted)]


def _names_questions(grid: Grid, layout: Layout) -> bool:
    kinds = names.STANDARD, names.QUESTION, names.SIMILAR, names.TEXT, names.SIDE
    asked = {names.fold(name) for name in layout.columns if _position(name) is None}
    cells = {names.fold(cell) for line in grid.lines[:_HEADER_WITHIN] for cell in line.filled()}
    if asked:
        return bool(asked & cells)
    return any(kind.fullmatch(cell) for kind in kinds for cell in cells if not cell.isdigit())


def _find_header(file: str, grid: Grid, layout: Layout) -> Table:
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
    top = [line.filled() for line in table.rows[: 1 if table.grid.plain else _HEADER_WITHIN]]
    asked = {names.fold(name) for name in layout.named_columns if not name.isdecimal()}

    def names_in(place: int) -> int:
        cells = top[place]
        count = sum(names.is_column_name(cell) or names.fold(cell) in asked for cell in cells)
        if table.grid.plain:  # where a bare word is more likely to be a question
            return len(
                names.matching(cells, names.QUESTION) + names.matching(cells, names.STANDARD)
            )
        if count != 1:
            return count
        # One such word may be data, so it counts only where a header could stand.
        under_titles = all(len(above) < max(len(cells), 2) for above in top[:place])
        is_data = any(names.is_number(cell) or names.ASKS.search(cell) for cell in cells)
        below_questions = any(names.ASKS.search(cell) for above in top[:place] for cell in above)
        return int(under_titles and place < 5 and not is_data and not below_questions)

    if names_in(best := max(range(len(top)), key=names_in)):
        return best
    first = next((place for place, cells in enumerate(top[:5]) if len(cells) > 1), 0)
    if layout.header or (not table.grid.plain and _looks_like_header(table, first)):
        return first
    return None


def _looks_like_header(table: Table, place: int) -> bool:
    """For a row that has no name that we know."""
    first, below = table.rows[place], table.rows[place + 1 : place + 50]
    cells = first.filled()
    if not below or any(names.is_number(cell) or names.ASKS.search(cell) for cell in cells):
        return False
    for column in range(len(first.values)):
        under = [text for row in below if (text := row.text(column))]
        if first.text(column) and under and not _words(under):
            return True
        if first.text(column) and first.text(column) in under:
            return False
    if any(len(cell) > _LONGEST_NAME and (" " in cell or not cell.isascii()) for cell in cells):
        return False
    raise ColumnError(
        f"{table.place(first.number)} ({', '.join(cells)[:60]}) may be a header or a question. "
        "Say which with --header or --no-header."
    )


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in cells if not names.is_number(cell)]


def _position(column: str) -> int | None:
    """From 0, for a column given by number or letter."""
    if column.isdecimal() and len(column) < 6 and int(column) > 0:
        return int(column) - 1
    return ord(column) - ord("A") if len(column) == 1 and "A" <= column <= "Z" else None

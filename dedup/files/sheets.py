"""Which of a file's sheets are read."""

import logging
from collections.abc import Sequence

from dedup.errors import InputError
from dedup.files import names
from dedup.files.formats import File, as_grids, name_of, read_content
from dedup.files.grid import Grid
from dedup.files.header import find_header
from dedup.files.layout import Layout
from dedup.files.limits import check_shape
from dedup.files.table import ColumnError, Table

log = logging.getLogger("dedup")


def read_tables(
    file: File, layout: Layout, *, needs_columns: bool = False
) -> tuple[list[Table], list[Grid]]:
    """The tables to read, and all of the file's grids."""
    grids = as_grids(read_content(file, layout, needs_columns=needs_columns))
    return choose_tables(name_of(file), grids, layout), grids


def choose_tables(name: str, grids: list[Grid], layout: Layout) -> list[Table]:
    """Beside sheets that name a question column, one that does not is notes or a cover."""
    tables, doubts = [], []
    for grid in _wanted_sheets(name, grids, layout.sheets):
        check_shape(len(grid.lines), max(len(line.values) for line in grid.lines), name)
        try:
            tables.append(find_header(name, grid, layout))
        except ColumnError as error:
            doubts.append(error)
    ranks = [0 if layout.sheets else _rank(table, layout) for table in tables]
    if doubts and not any(ranks):
        raise doubts[0]
    tables = [table for table, rank in zip(tables, ranks, strict=True) if rank == max(ranks)]
    for grid in () if layout.sheets else grids:
        if grid.lines and all(grid is not table.grid for table in tables):
            why = "it is hidden" if grid.hidden else "it names no question column"
            log.info(f"{name}: skipped sheet {grid.sheet}, as {why}. Read it with `Layout.sheets`.")
    if not any(table.rows for table in tables):
        raise InputError(f"{name} has no questions in it.")
    return [table for table in tables if table.rows]


def _rank(table: Table, layout: Layout) -> int:
    """How plainly the header names a question column."""
    if not table.rows:
        return 0
    if set(map(names.fold, layout.columns)) & set(map(names.fold, table.names)) - {""}:
        return 3
    if any(names.matching(table.names, k) for k in (names.STANDARD, names.QUESTION, names.SIMILAR)):
        return 2
    return int(any(names.matching(table.names, kind) for kind in (names.TEXT, names.SIDE)))


def _wanted_sheets(file: str, grids: list[Grid], wanted: Sequence[str]) -> list[Grid]:
    if not wanted:
        return [grid for grid in grids if grid.lines and not grid.hidden]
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

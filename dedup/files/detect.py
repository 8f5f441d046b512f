"""Detects a file's sheets, header and columns: by their names first, and then by their content."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.formats import File, as_grids, name_of, read_content
from dedup.files.layout import Layout
from dedup.files.limits import check_shape
from dedup.files.table import ColumnError, Grid, Table, as_text
from dedup.text import is_blank

log = logging.getLogger("dedup")

_HEADER_WITHIN = 20  # rows
_LONGEST_NAME = 10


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
    if set(map(column_names.fold, layout.columns)) & set(map(column_names.fold, table.names)) - {
        ""
    }:
        return 3
    if any(
        column_names.matching(table.names, k)
        for k in (column_names.STANDARD, column_names.QUESTION, column_names.SIMILAR)
    ):
        return 2
    return int(
        any(
            column_names.matching(table.names, kind)
            for kind in (column_names.TEXT, column_names.SIDE)
        )
    )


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
        named = column_names.matching(top[0], column_names.QUESTION) + column_names.matching(
            top[0], column_names.STANDARD
        )
        return 0 if layout.header or named else None
    asked = column_names.given_by_name(layout.named_columns)
    counts = [_count_names(top, place, asked) for place in range(len(top))]
    if max(counts):
        return counts.index(max(counts))
    first = next((place for place, cells in enumerate(top[:5]) if len(cells) > 1), 0)
    return first if layout.header or _looks_like_header(table, first) else None


def _count_names(top: list[list[str]], place: int, asked: set[str]) -> int:
    """How many cells of a row are names of columns, and not data that reads like one."""
    cells, above = top[place], top[:place]
    if any(len(row) >= len(cells) and column_names.asks(row) for row in above):
        return 0
    data = {
        cell for row in top[place + 1 :] if row != cells and column_names.asks(row) for cell in row
    }
    known = (
        cell
        for cell in cells
        if column_names.is_column_name(cell) and not (cell in data and column_names.asks(cells))
    )
    count = len({*known, *(cell for cell in cells if column_names.fold(cell) in asked)})
    if count == 1 and not asked & set(map(column_names.fold, cells)):
        under_titles = place < 5 and all(len(row) < max(len(cells), 2) for row in above)
        # A survey's header asks a question, beside 序号 over a column of numbers.
        below = top[place + 1 :]
        numbered = column_names.is_column_name(cells[0]) and all(
            column_names.is_number(row[0]) for row in below
        )
        return int(under_titles and (not _is_data(cells) or bool(below and numbered)))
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
        under = [text for row in below if (text := row.text(column))]
        if first.text(column) and under and all(map(column_names.is_number, under)):
            return True
        if first.text(column) and first.text(column) in under:
            return False
    if any(len(cell) > _LONGEST_NAME and (" " in cell or not cell.isascii()) for cell in cells):
        return False
    raise ColumnError(
        f"{table.place(first.number)} ({', '.join(cells)[:60]}) may be a header or a question. "
        "Say which with `Layout.header`."
    )


@dataclass(frozen=True)
class Columns:
    questions: list[int]  # an entry's standard question comes first
    entry: int | None
    answer: int | None
    id: int | None

    def describe(self, table: Table) -> str:
        roles = {"entries": self.entry, "answers": self.answer, "ids": self.id}
        parts = [f"questions from column {', '.join(map(table.label, self.questions))}"]
        parts += [f"{role} from {table.label(i)}" for role, i in roles.items() if i is not None]
        if table.titles:
            parts.append(f"data from row {table.rows[0].number}")
        return "; ".join(parts)


def choose_columns(table: Table, layout: Layout) -> Columns:
    entry, answer, id = (
        None if name is None else table.column(name)
        for name in (layout.entry_column, layout.answer_column, layout.id_column)
    )
    questions = list(dict.fromkeys(map(table.column, layout.columns)))
    if answer in questions:
        raise table.unclear("cannot have its questions and answers in one column")
    answers = column_names.matching(table.names, column_names.ANSWER)
    if answer is None and len(free := set(answers) - {*questions, entry, id}) == 1:
        (answer,) = free
    questions = questions or _plain_questions(table, entry, {answer, id, *answers})

    similar = column_names.matching(table.names, column_names.SIMILAR)
    if entry is None and (set(questions) & set(similar) or layout.split):
        standards = _standard_columns(table)
        entry = standards[0] if len(standards) == 1 else None
    if entry is None and len(questions) > 1:
        entry = questions[0]
    if entry is not None and (entry in questions or _holds_questions(table, entry)):
        questions = [entry, *(column for column in questions if column != entry)]
    if entry is not None and questions == [entry] and layout.entry_column is None:
        entry = None  # the cell is split, and its first phrasing names the entry
    return Columns(questions, entry, answer, id)


def _plain_questions(table: Table, entry: int | None, taken: set[int | None]) -> list[int]:
    def named(*kinds: column_names.Kind) -> list[int]:
        found = [column for kind in kinds for column in column_names.matching(table.names, kind)]
        return [column for column in found if column not in taken and column != entry]

    main, similar = named(column_names.STANDARD, column_names.QUESTION), named(column_names.SIMILAR)
    if len(main) <= 1 and main + similar:
        return main + similar
    if not main:
        taken = taken | set(column_names.matching(table.names, column_names.ANSWER_LIKE))
        texts = [column for column in table.text_columns() if column not in taken]
        others = [column for column in texts if column != entry]
        if entry is not None and entry in _standard_columns(table) and len(others) != 1:
            return [entry]
        only = [0] if table.width == 1 and 0 not in taken else []
        for candidates in (named(column_names.TEXT), others, texts, only):
            if len(candidates) == 1:
                return candidates
            if candidates:
                break
    remedy = "Name it with `Layout.columns`"
    if not table.names and table.grid.delimiter:
        remedy += ", or for one question a line, save the file as .txt without tabs"
    raise table.unclear(f"does not make plain which column holds the questions. {remedy}")


def _standard_columns(table: Table) -> list[int]:
    standard = column_names.matching(table.names, column_names.STANDARD)
    return standard or column_names.matching(table.names, column_names.QUESTION)


def _holds_questions(table: Table, column: int) -> bool:
    """A standard question is a phrasing of its entry. A code or a topic is not."""
    cells = set(table.cells(column))
    asking = sum(column_names.ASKS.search(cell) is not None for cell in cells)
    return column in _standard_columns(table) or asking > len(cells) / 2

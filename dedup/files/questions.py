"""The questions of a file, each with its place, entry and answer."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.detect import Columns, choose_columns, read_tables
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.table import Line, Table, as_text
from dedup.text import accept, check_unicode, is_blank
from dedup_indexer.records import Row

log = logging.getLogger("dedup")

_LINE_BREAK = r"[\r\n]+"
_USUAL_SEPARATORS = re.compile(rf"##|&&&|\|\||{_LINE_BREAK}")


class TableRow(NamedTuple):
    line: Line
    phrasings: list[str]
    entry: str | None
    answer: str | None
    id: str | None


@dataclass(frozen=True)
class QuestionSheet:
    table: Table
    columns: Columns
    rows: list[TableRow]
    anchors: set[int]  # the lines from which later ones take their entry or answer

    def accept(self, row: TableRow) -> list[Row]:
        """A row's questions, ready for the store."""
        place, line = self.table.place(row.line.number), row.line.number
        check_unicode(f"{row.entry}{row.answer}{row.id}", place)
        rest = self.table.grid.sheet, row.entry, row.answer, row.id
        return [Row(text, accept(text, place), line, *rest) for text in row.phrasings]


def read_texts(file: File, layout: Layout = AUTOMATIC) -> list[str]:
    """A file's questions, as it has them."""
    return [row.text for row in read_questions(file, layout)]


def read_questions(file: File, layout: Layout = AUTOMATIC) -> list[Row]:
    return questions_in(read_tables(file, layout)[0], layout)


def questions_in(tables: list[Table], layout: Layout) -> list[Row]:
    sheets = question_sheets(tables, layout)
    return [question for sheet in sheets for row in sheet.rows for question in sheet.accept(row)]


def question_sheets(tables: list[Table], layout: Layout) -> list[QuestionSheet]:
    if "" in layout.split:
        raise InputError("`Layout.split` needs the text that parts two phrasings, such as '##'.")
    sheets = [read_sheet(table, layout) for table in tables]
    if not any(row.phrasings for sheet in sheets for row in sheet.rows):
        raise InputError(f"{tables[0].file} has no questions in it.")
    for sheet in sheets:
        if sheet.table.names or sheet.table.width > 1:
            log.info(f"{sheet.table.title}: {sheet.columns.describe(sheet.table)}.")
    if layout.id_column is not None:
        _refuse_repeated_ids(sheets)
    return sheets


def read_sheet(table: Table, layout: Layout) -> QuestionSheet:
    columns = choose_columns(table, layout)
    separators = _separators(table, columns, layout)
    is_standard = columns.entry in columns.questions
    # Where no name is repeated, each is a heading for the blank cells under it.
    written = [row.text(columns.entry) for row in table.rows if columns.entry not in row.merged]
    given = [name for name in written if not is_blank(name)]
    headings = columns.entry is not None and (is_standard or len(given) == len(set(given)))

    rows: list[TableRow] = []
    anchors: set[int] = set()
    firsts: dict[str, TableRow] = {}  # of each entry
    for line in table.rows:
        lead, *others = (list(_split(line, i, pattern)) for i, pattern in separators.items())
        entry, answer = _cell(line, columns.entry), _cell(line, columns.answer)
        if is_standard or (columns.entry is None and _has_several(line, columns, layout)):
            entry = lead[0].strip() if lead else None
        if entry is None and headings and rows and (entry := rows[-1].entry) is not None:
            anchors.add(firsts[entry].line.number)
        first = None if entry is None else firsts.get(entry)
        if first and answer is None and (answer := first.answer) is not None:
            anchors.add(first.line.number)
        if is_standard and first and answer == first.answer and any(others):
            lead = lead[1:]  # the standard question is one phrasing, however often it is repeated
        cells = zip(separators, [lead, *others], strict=True)
        phrasings = [text for i, texts in cells if i not in line.merged for text in texts]
        row = TableRow(line, list(dict.fromkeys(phrasings)), entry, answer, _cell(line, columns.id))
        rows.append(row)
        if entry is not None and not (first and answer == first.answer):
            firsts[entry] = row
    return QuestionSheet(table, columns, rows, anchors)


def _separators(
    table: Table, columns: Columns, layout: Layout
) -> dict[int, re.Pattern[str] | None]:
    if layout.split:
        breaks = ("\\n", "\n", "\r\n", "\\r\\n", "newline")
        parts = [_LINE_BREAK if part in breaks else re.escape(part) for part in layout.split]
        return dict.fromkeys(columns.questions, re.compile("|".join(parts)))
    similar = column_names.matching(table.names, column_names.SIMILAR)
    return {i: _USUAL_SEPARATORS if i in similar else None for i in columns.questions}


def _has_several(line: Line, columns: Columns, layout: Layout) -> bool:
    return bool(layout.split) or isinstance(_value(line, columns.questions[0]), list)


def _split(line: Line, column: int, separator: re.Pattern[str] | None) -> Iterator[str]:
    value = _value(line, column)
    for text in map(as_text, value if isinstance(value, list) else [value]):
        parts = map(str.strip, separator.split(text)) if separator else [text]
        yield from (part for part in parts if not is_blank(part))


def _value(line: Line, column: int) -> object:
    return line.values[column] if column < len(line.values) else None


def _cell(line: Line, column: int | None) -> str | None:
    return None if column is None or is_blank(text := line.text(column)) else text.strip()


def _refuse_repeated_ids(sheets: list[QuestionSheet]) -> None:
    places = defaultdict(list)
    for sheet in sheets:
        for row in sheet.rows:
            if row.id is not None and row.phrasings and sheet.columns.id not in row.line.merged:
                places[row.id].append(sheet.table.place(row.line.number))
    repeated = [(id, where) for id, where in places.items() if len(where) > 1]
    if repeated:
        listing = "".join(f"\n  {id}: {' and '.join(where[:5])}" for id, where in repeated[:10])
        more = f"\n  and {len(repeated) - 10:,} more" if len(repeated) > 10 else ""
        raise InputError(f"Ids must be unique, and these are repeated:{listing}{more}")

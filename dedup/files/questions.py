"""The questions of a file, each with its place, entry and answer."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dedup.errors import InputError, TooLongError
from dedup.files import cells, column_names
from dedup.files.columns import Columns, choose_columns
from dedup.files.detect import read_tables
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.table import Line, Table
from dedup.text import accept, check_scope, check_unicode, is_blank
from dedup_indexer.records import Row

log = logging.getLogger("dedup")

MOST_ASKED = 1_000_000_000
MOST_WARNINGS = 20

_LINE_BREAK = r"[\r\n]+"
_USUAL_SEPARATORS = re.compile(rf"##|&&&|\|\||{_LINE_BREAK}")


class TableRow(NamedTuple):
    line: Line
    phrasings: list[str]
    entry: str | None = None
    answer: str | None = None
    id: str | None = None
    scope: str | None = None
    times: int | None = None  # that it was asked
    turns: Sequence[str] = ()  # of training data: the parts of its one phrasing
    continues: int | None = None  # the line whose entry, answer or merged question it takes


class Questions(NamedTuple):
    rows: list[Row]
    too_long: list[Row]  # without their normalised form
    places: list[str]  # of those


@dataclass(frozen=True)
class QuestionSheet:
    table: Table
    columns: Columns
    rows: list[TableRow]

    @cached_property
    def separators(self) -> dict[int, re.Pattern[str] | None]:
        """What parts the phrasings of a cell, for each column of questions."""
        table, found = self.table, {}
        for column in self.columns.questions:
            stated = column_names.stated_separator(table.label(column))
            found[column] = _separator(table.layout.split or ([stated] if stated else []))
            if not table.layout.split and column in table.named(column_names.SIMILAR):
                found[column] = _USUAL_SEPARATORS
        return found

    def phrasings_in(self, line: Line, column: int) -> list[str]:
        value, separator = cells.parsed(line.value(column)), self.separators[column]
        # A question that is a piece of JSON is text, since no field of it was named.
        texts = cells.texts_in(value) if isinstance(value, list) else None
        if texts is None and isinstance(line.value(column), dict | list):
            raise self.table.unclear(
                f"has an object, not text, in line {line.number}. Name its field with "
                "`Layout.columns`"
            )
        texts = list(map(cells.without_markup, [line.text(column)] if texts is None else texts))
        if separator:
            texts = [part.strip() for text in texts for part in separator.split(text)]
        return [text for text in texts if not is_blank(text)]

    def row_for_store(self, row: TableRow, text: str, normalised: str) -> Row:
        place = row.line.number, self.table.grid.sheet
        return Row(text, normalised, *place, row.entry, row.answer, row.id, row.scope, row.times)


def read_texts(file: File, layout: Layout = AUTOMATIC) -> list[str]:
    """A file's questions, as it has them."""
    return [row.text for row in read_questions(file, layout)]


def read_questions(file: File, layout: Layout = AUTOMATIC) -> list[Row]:
    return questions_in(question_sheets(read_tables(file, layout)), skip_long=False).rows


def questions_in(sheets: Sequence[QuestionSheet], *, skip_long: bool = True) -> Questions:
    """Ready for the store. A column that must match too becomes a further line of the text."""
    found = Questions([], [], [])
    for sheet in sheets:
        for row in sheet.rows:
            place = sheet.table.place(row.line.number)
            check_unicode(f"{row.entry}{row.answer}{row.id}", place)
            also = [t for i in sheet.columns.matched if (t := cells.answer_text(row.line.value(i)))]
            for text in (
                ["\n".join([own, *also]) for own in row.phrasings] if also else row.phrasings
            ):
                try:
                    found.rows.append(sheet.row_for_store(row, text, accept(text, place)))
                except TooLongError as error:
                    if not skip_long:
                        raise
                    found.too_long.append(sheet.row_for_store(row, text, ""))
                    found.places.append(place)
                    if len(found.places) <= MOST_WARNINGS:
                        log.warning(f"Skipped: {error}")
    return found


def question_sheets(tables: list[Table]) -> list[QuestionSheet]:
    sheets = list(map(read_sheet, tables))
    if not any(row.phrasings for sheet in sheets for row in sheet.rows):
        raise InputError(f"{tables[0].file} has no questions in it.")
    for sheet in sheets:
        if sheet.table.names or sheet.table.width > 1:
            log.info(f"{sheet.table.title}: {sheet.columns.describe(sheet.table)}.")
    _refuse_repeated_ids([sheet for sheet in sheets if sheet.columns.id is not None])
    return sheets


def read_sheet(table: Table) -> QuestionSheet:
    columns = choose_columns(table)
    sheet = QuestionSheet(table, columns, [])
    rows = [_read_turns(sheet, line) for line in table.rows] if columns.are_turns else _read(sheet)
    if (columns.id, columns.scope, columns.count) != (None, None, None):
        rows = _with_own_fields(sheet, rows)
    return replace(sheet, rows=rows)


def _read(sheet: QuestionSheet) -> list[TableRow]:
    table, columns = sheet.table, sheet.columns
    first_column, *other_columns = columns.questions
    is_standard = columns.entry in columns.questions
    is_split = columns.entry is None and sheet.separators[first_column] is not None
    is_split &= bool(table.layout.split) or first_column not in table.named(column_names.SIMILAR)
    headings = columns.entry is not None and (is_standard or _names_each_once(table, columns.entry))

    rows: list[TableRow] = []
    firsts: dict[str, TableRow] = {}  # of each entry
    asked_last = 0  # the place of the last row that has a question
    for line in table.rows:
        lead = sheet.phrasings_in(line, first_column)
        if len(line.values) == 1 == table.width and not is_split and lead == line.values:
            rows.append(TableRow(line, lead))  # the usual line of text, which needs nothing below
            continue
        others = [sheet.phrasings_in(line, column) for column in other_columns]
        if rows and _continues_answer(sheet, line, lead, others):
            above = rows[asked_last]
            if columns.answer not in line.merged and (more := _rest_of_answer(sheet, line)):
                rows[asked_last] = above._replace(answer=f"{above.answer or ''}\n{more}".strip())
            rows.append(TableRow(line, [], continues=above.line.number))
            continue
        entry, answer = _cell(line, columns.entry), _cell(line, columns.answer)
        parent: TableRow | None = None
        has_list = isinstance(cells.parsed(line.value(first_column)), list)
        if is_standard or is_split or (columns.entry is None and has_list):
            entry = lead[0].strip() if lead else None
        if entry is None and headings and rows and (entry := rows[asked_last].entry) is not None:
            parent = firsts[entry]
        first = None if entry is None else firsts.get(entry)
        if first and answer is None and first.answer is not None:
            answer, parent = first.answer, first
        if is_standard and first and answer == first.answer and any(others):
            same_scope = first.line.text(columns.scope) == line.text(columns.scope)
            # The standard question is one phrasing, however often it is repeated.
            lead = lead[1:] if same_scope else lead
        by_column = zip(columns.questions, [lead, *others], strict=True)
        phrasings = [text for i, texts in by_column if i not in line.merged for text in texts]
        continues = parent.line.number if parent else None
        asked_last = len(rows)
        rows.append(TableRow(line, [*dict.fromkeys(phrasings)], entry, answer, continues=continues))
        if entry is not None and not (first and answer == first.answer):
            firsts[entry] = rows[-1]
    return rows


def _names_each_once(table: Table, column: int) -> bool:
    """Then each name is a heading for the blank cells under it."""
    written = (row.text(column) for row in table.rows if column not in row.merged)
    given = [name for name in written if not is_blank(name)]
    return len(given) == len(set(given))


def _continues_answer(
    sheet: QuestionSheet, line: Line, lead: list[str], others: list[list[str]]
) -> bool:
    """A row with no question, and nothing of its own before that cell, belongs to the one above."""
    table, questions = sheet.table, sheet.columns.questions
    if table.grid.keys is not None or any(others):
        return False
    if _is_loose_line(sheet, line):
        return True
    own = (i for i in range(questions[0] + 1) if i not in line.merged)
    return all(is_blank(line.text(column)) for column in own)


def _is_loose_line(sheet: QuestionSheet, line: Line) -> bool:
    """RAGFlow writes an answer's further lines as they are, without a delimiter or quotes."""
    is_pair = sheet.table.grid.delimiter and sheet.table.width == 2 and sheet.columns.answer == 1
    return bool(is_pair) and len(line.values) == 1 and not column_names.asks(line.values)


def _rest_of_answer(sheet: QuestionSheet, line: Line) -> str | None:
    if not _is_loose_line(sheet, line):
        return _cell(line, sheet.columns.answer)
    log.info(f"{sheet.table.place(line.number)} has one cell: read as part of the answer above.")
    return _cell(line, 0)


def _read_turns(sheet: QuestionSheet, line: Line) -> TableRow:
    turns: list[str] = []
    for column in sheet.columns.questions:
        value = cells.parsed(line.value(column))
        if cells.is_conversation(value):
            turns += cells.user_turns(value)
        elif isinstance(value, list) and column_names.fold(sheet.table.label(column)) == "history":
            turns += [cells.answer_text(turn[:1]) for turn in value if isinstance(turn, list)]
        elif not is_blank(text := line.text(column)):
            turns.append(text)
    entry, answer = _cell(line, sheet.columns.entry), _cell(line, sheet.columns.answer)
    return TableRow(line, ["\n".join(turns)] if turns else [], entry, answer, turns=turns)


def _with_own_fields(sheet: QuestionSheet, rows: list[TableRow]) -> list[TableRow]:
    columns, found = sheet.columns, []
    scopes: dict[int, str | None] = {}
    for row in rows:
        line, place = row.line, sheet.table.place(row.line.number)
        scope = scopes[line.number] = _cell(line, columns.scope) or scopes.get(row.continues or 0)
        check_scope(scope, place)
        times = _times(_cell(line, columns.count), place) if row.phrasings else None
        # "" marks a row without an id among rows with ids, so its number is never taken for one.
        id = None if columns.id is None else _cell(line, columns.id) or ""
        found.append(row._replace(id=id, scope=scope, times=times))
    return found


def _times(cell: str | None, place: str) -> int | None:
    if cell is None:
        return None
    written = re.fullmatch(r"(\d{1,10}|\d{1,3}(?:,\d{3}){1,3})(?:\.0+)?\s*次?", cell)
    if written is None or (times := int(written[1].replace(",", ""))) > MOST_ASKED:
        raise InputError(f"{place} has the count {cell[:20]!r}. Give a whole number, such as 12.")
    return times


def _separator(parts: Sequence[str]) -> re.Pattern[str] | None:
    breaks = ("\\n", "\n", "\r\n", "\\r\\n", "newline")
    patterns = [_LINE_BREAK if part in breaks else re.escape(part) for part in parts]
    return re.compile("|".join(patterns)) if parts else None


def _cell(line: Line, column: int | None) -> str | None:
    if column is None or is_blank(text := cells.answer_text(line.value(column))):
        return None
    return text.strip()


def _refuse_repeated_ids(sheets: list[QuestionSheet]) -> None:
    places = defaultdict(list)
    for sheet in sheets:
        for row in sheet.rows:
            if row.id and row.phrasings and sheet.columns.id not in row.line.merged:
                places[row.id].append(sheet.table.place(row.line.number))
    repeated = [(id, where) for id, where in places.items() if len(where) > 1]
    if repeated:
        listing = "".join(f"\n  {id}: {' and '.join(where[:5])}" for id, where in repeated[:10])
        more = f"\n  and {len(repeated) - 10:,} more" if len(repeated) > 10 else ""
        raise InputError(f"Ids must be unique, and these are repeated:{listing}{more}")

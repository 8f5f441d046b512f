"""The questions of a file, each with its place, entry and answer."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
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

LINE_BREAKS = ("\\n", "\n", "\r\n", "\\r\\n", "newline")  # as a user may name them
_LINE_BREAK = r"[\r\n]+"
USUAL_SEPARATORS = re.compile(rf"##|&&&|\|\||{_LINE_BREAK}")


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
                found[column] = USUAL_SEPARATORS
        return found

    def phrasings_in(self, line: Line, column: int) -> list[str]:
        value, separator = line.value(column), self.separators[column]
        if not cells.is_plain(value):
            if (texts := self._listed(line, column)) is not None:
                # Each item of a list is whole, unless the user says how to split it.
                return _parts(texts, separator if self.table.layout.split else None)
            value = cells.without_markup(line.text(column))
        if separator:
            return _parts([value], separator)
        return [] if is_blank(value) else [value]

    def _listed(self, line: Line, column: int) -> list[str] | None:
        """A question that is a piece of JSON is text, since no field of it was named."""
        value = cells.parsed(line.value(column))
        texts = cells.texts_in(value) if isinstance(value, list) else None
        if texts is None and isinstance(line.value(column), dict | list):
            raise self.table.unclear(
                f"has an object, not text, in line {line.number}. Name its field with "
                "`Layout.columns`"
            )
        return texts and list(map(cells.without_markup, texts))

    def row_for_store(self, row: TableRow, text: str, normalised: str) -> Row:
        line, sheet = row.line.number, self.table.grid.sheet
        return Row(
            text, normalised, line, sheet, row.entry, row.answer, row.id, row.scope, row.times
        )


def read_texts(file: File, layout: Layout = AUTOMATIC) -> list[str]:
    """A file's questions, as it has them."""
    return [row.text for row in read_questions(file, layout)]


def read_questions(file: File, layout: Layout = AUTOMATIC) -> list[Row]:
    return questions_in(question_sheets(read_tables(file, layout)), skip_long=False).rows


def questions_in(sheets: Sequence[QuestionSheet], *, skip_long: bool = True) -> Questions:
    """Ready for the store. A column that must match too becomes a further line of the text."""
    found, known = Questions([], [], []), dict[str, str]()  # a log repeats most of its questions
    for sheet in sheets:
        for row in sheet.rows:
            place = sheet.table.place(row.line.number)
            if row.entry or row.answer or row.id:
                check_unicode(f"{row.entry}{row.answer}{row.id}", place)
            for text in with_matched(sheet, row) if sheet.columns.matched else row.phrasings:
                try:
                    normalised = known[text] = known.get(text) or accept(text, place)
                    found.rows.append(sheet.row_for_store(row, text, normalised))
                except TooLongError as error:
                    if not skip_long:
                        raise
                    found.too_long.append(sheet.row_for_store(row, text, ""))
                    found.places.append(place)
                    if len(found.places) <= MOST_WARNINGS:
                        log.warning(f"Skipped: {error}")
    return found


def with_matched(sheet: QuestionSheet, row: TableRow) -> list[str]:
    also = [cells.answer_text(row.line.value(column)) for column in sheet.columns.matched]
    return ["\n".join([own, *filter(None, also)]) for own in row.phrasings]


def question_sheets(tables: list[Table]) -> list[QuestionSheet]:
    sheets = list(map(read_sheet, tables))
    if not any(row.phrasings for sheet in sheets for row in sheet.rows):
        raise InputError(f"{tables[0].file} has no questions in it.")
    for sheet in sheets:
        if sheet.table.names or sheet.table.width > 1:
            log.info(f"{sheet.table.title}: {sheet.columns.describe(sheet.table)}.")
        if sheet.table.grid.keys and (empty := [row for row in sheet.rows if not row.phrasings]):
            first = sheet.table.place(empty[0].line.number)
            log.warning(f"{first} has no question. Rows like it: {len(empty):,}.")
    _refuse_repeated_ids([sheet for sheet in sheets if sheet.columns.id is not None])
    return sheets


def read_sheet(table: Table) -> QuestionSheet:
    columns = choose_columns(table)
    sheet = QuestionSheet(table, columns, [])
    if columns.are_turns:
        rows = [_read_turns(sheet, line) for line in table.rows]
    else:
        rows = _EntryReader(sheet).read()
    if (columns.id, columns.scope, columns.count) != (None, None, None):
        rows = _with_own_fields(sheet, rows)
    return replace(sheet, rows=rows)


class _EntryReader:
    """Reads rows in order, since a blank cell may mean "as above"."""

    def __init__(self, sheet: QuestionSheet) -> None:
        self.sheet, self.table, self.columns = sheet, sheet.table, sheet.columns
        self.rows: list[TableRow] = []
        self._firsts: dict[str, int] = {}  # the place of each entry's first row
        self._above: int | None = None  # and of the last row that has a question or an entry
        entry, self._lead = self.columns.entry, self.columns.questions[0]
        self._is_standard = entry in self.columns.questions
        self._has_headings = entry is not None and (
            self._is_standard or _names_each_once(self.table, entry)
        )
        is_similar = self._lead in self.table.named(column_names.SIMILAR)
        self._is_split = bool(self.table.layout.split) or (
            sheet.separators[self._lead] is not None and not is_similar
        )

    def read(self) -> list[TableRow]:
        # Most rows are one plain question, and the time to read a large file is theirs.
        lead, answers, rows = self._lead, self.columns.answer, self.rows
        is_simple = self.columns.entry is None and self.sheet.separators == {lead: None}
        for line in self.table.rows:
            text = line.value(lead)
            if is_simple and cells.is_plain(text) and not (line.merged or is_blank(text)):
                self._above = len(rows)
                rows.append(TableRow(line, [text], None, _cell(line, answers)))
            else:
                self._add(line, [self.sheet.phrasings_in(line, i) for i in self.columns.questions])
        return rows

    def _add(self, line: Line, texts: list[list[str]]) -> None:
        if self._above is not None and not any(texts[1:]) and self._continues_above(line):
            self._extend_answer(self._above, line)
            self.rows.append(TableRow(line, [], continues=self.rows[self._above].line.number))
            return
        entry, answer = self._own_entry(line, texts[0]), _cell(line, self.columns.answer)
        is_under_heading = entry is None and self._has_headings and any(texts)
        if is_under_heading and self._above is not None:
            entry = self.rows[self._above].entry
        first = self.rows[self._firsts[entry]] if entry in self._firsts else None
        if first and line.text(self.columns.scope).strip() and not self._in_scope(line, first):
            first = None  # an entry of that name in another scope is another entry
        takes_answer = first is not None and answer is None and first.answer is not None
        if first and takes_answer:
            answer = first.answer
        if entry is not None and not (first and answer == first.answer):
            self._firsts[entry] = len(self.rows)
        elif first and self._is_standard and any(texts[1:]):
            texts[0] = texts[0][1:]  # a standard question counts once, however often it stands
        own = zip(self.columns.questions, texts, strict=True)
        phrasings = dict.fromkeys(t for column, ts in own if column not in line.merged for t in ts)
        continues = first.line.number if first and (takes_answer or is_under_heading) else None
        if phrasings or entry:
            self._above = len(self.rows)
        self.rows.append(TableRow(line, list(phrasings), entry, answer, continues=continues))

    def _own_entry(self, line: Line, lead: list[str]) -> str | None:
        """Without a column for it, the first of a cell's phrasings names their entry."""
        if self.columns.entry is not None and not self._is_standard:
            return _cell(line, self.columns.entry)
        is_named = self._is_standard or self._is_split or len(lead) > 1
        if lead and (is_named or isinstance(cells.parsed(line.value(self._lead)), list)):
            return lead[0].strip()
        return None

    def _in_scope(self, line: Line, of: TableRow) -> bool:
        return line.text(self.columns.scope) == of.line.text(self.columns.scope)

    def _continues_above(self, line: Line) -> bool:
        """It has no question, and nothing of its own before that cell."""
        own = (line.text(i) for i in range(self._lead + 1) if i not in line.merged)
        is_bare = self.table.grid.keys is None and all(map(is_blank, own))
        return is_bare and line.number < self._footer

    @cached_property
    def _footer(self) -> float:
        """The line where totals or notes begin: after the last question, apart or all numbers."""
        lines, columns = self.table.rows, self.columns
        asking = [n for n, line in enumerate(lines) if any(map(line.text, columns.questions))]
        for above, line in pairwise(lines[max(asking, default=0) :]):
            is_apart = line.number > above.number + above.extra_lines + 1
            is_total = all(map(column_names.is_number, line.filled()))
            if is_apart or (is_total and not line.text(columns.answer)):
                return line.number
        return math.inf

    def _extend_answer(self, above: int, line: Line) -> None:
        """Of the row above, and of those before it that share its entry and answer."""
        last, column = self.rows[above], self.columns.answer
        if column in line.merged or (more := _cell(line, column)) is None:
            return
        for place in range(above, -1, -1) if last.entry else [above]:
            if (row := self.rows[place]).phrasings or row.entry:
                if (row.entry, row.answer) != (last.entry, last.answer):
                    break
                self.rows[place] = row._replace(answer=f"{last.answer or ''}\n{more}".strip())


def _names_each_once(table: Table, column: int) -> bool:
    """Then each name is a heading for the blank cells under it."""
    written = (row.text(column) for row in table.rows if column not in row.merged)
    given = [name for name in written if not is_blank(name)]
    return len(given) == len(set(given))


def _read_turns(sheet: QuestionSheet, line: Line) -> TableRow:
    turns: list[str] = []
    for column in sheet.columns.questions:
        value = cells.parsed(line.value(column))
        is_history = column_names.fold(sheet.table.label(column)) == "history"
        if cells.is_conversation(value):
            # A set of preferences repeats the user's turns beside each reply.
            turns = turns or cells.user_turns(value)
        elif is_history and isinstance(value, list):
            turns += map(cells.earlier_question, value)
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
    patterns = [_LINE_BREAK if part in LINE_BREAKS else re.escape(part) for part in parts]
    return re.compile("|".join(patterns)) if parts else None


def _parts(texts: list[str], separator: re.Pattern[str] | None) -> list[str]:
    parts = [p.strip() for text in texts for p in separator.split(text)] if separator else texts
    return [part for part in parts if not is_blank(part)]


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

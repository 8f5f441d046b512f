"""Files to score, learn from or measure on: pairs, an FAQ's entries, or plain text."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dedup.entries import Entry, named_entry
from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.detect import read_tables
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.limits import STANDARD_INPUT
from dedup.files.questions import question_sheets, questions_in
from dedup.files.table import Line, Table
from dedup.text import accept
from dedup_indexer.records import Record, Row

_OF_ONE_QUESTION = (
    column_names.QUESTION,
    column_names.STANDARD,
    column_names.SIMILAR,
    column_names.ANSWER,
)
_ENDS_IN_LABEL = re.compile(r".+[,;].+[,;]\s*(?i:[01是否]|true|false)\s*")

log = logging.getLogger("dedup")

_LABELS = dict.fromkeys("true yes same 是 相同 重复".split(), True)
_LABELS |= dict.fromkeys("false no different 否 不同 不重复".split(), False)


class LabelledPair(NamedTuple):
    a: str
    b: str
    same: bool


class Phrasing(NamedTuple):
    text: str
    entry: Entry


@dataclass
class Examples:
    """All of it normalised."""

    pairs: list[LabelledPair] = field(default_factory=list)
    phrasings: list[Phrasing] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    raw_texts: dict[str, str] = field(default_factory=dict)  # as the user wrote each text

    def add_questions(self, questions: Iterable[tuple[str, Row | Record]]) -> None:
        for normalised, question in questions:
            self.raw_texts.setdefault(normalised, question.text)
            if entry := named_entry(question):
                self.phrasings.append(Phrasing(normalised, entry))
            else:
                self.texts.append(normalised)

    def add_pair(self, pair: LabelledPair, a: str, b: str) -> None:
        self.pairs.append(pair)
        self.raw_texts |= {pair.a: a, pair.b: b}

    def all_texts(self) -> list[str]:
        paired = (text for pair in self.pairs for text in pair[:2])
        return list(dict.fromkeys([*paired, *(p.text for p in self.phrasings), *self.texts]))


def read_examples(files: Iterable[File], layout: Layout) -> Examples:
    examples = Examples()
    for file in files:
        tables = read_tables(file, layout)
        if file != STANDARD_INPUT and _are_lines_of_pairs(tables[0]):
            tables = read_tables(file, layout, needs_columns=True)
        for table in tables:
            if _holds_pairs(table, layout):
                for pair, a, b in labelled_pairs(table, layout):
                    examples.add_pair(pair, a, b)
                continue
            sheets = question_sheets([replace(table, layout=_with_entry_column(table, layout))])
            rows = questions_in(sheets, skip_long=False).rows
            examples.add_questions((row.normalised, row) for row in rows)
    return examples


def _are_lines_of_pairs(table: Table) -> bool:
    lines = table.rows[1:50]
    return (
        table.grid.plain and bool(lines) and all(_ENDS_IN_LABEL.fullmatch(r.text(0)) for r in lines)
    )


def _holds_pairs(table: Table, layout: Layout) -> bool:
    """Also where the labels are missing or unreadable, so that the error is about them."""
    if layout.entry_column or layout.answer_column or layout.split:
        return False
    if layout.columns:
        last = table.column(layout.columns[-1])
        is_label = _is_category(table, last) or last not in table.text_columns()
        return len(layout.columns) == 2 or (len(layout.columns) == 3 and is_label)
    labels, texts = column_names.matching(table.names, column_names.LABEL), table.text_columns()
    if len(column_names.matching(table.names, column_names.SIDE)) == 2:
        return True
    if labels and len(set(table.cells(labels[0]))) <= 3:
        return len(set(texts) - set(labels)) > 1
    if any(column_names.matching(table.names, kind) for kind in _OF_ONE_QUESTION):
        return False
    if table.width == 2:
        return len(texts) == 2 and not any(_is_category(table, i) for i in (0, 1))
    return table.width > 2 and (len(texts) > 1 or not table.names)


def _with_entry_column(table: Table, layout: Layout) -> Layout:
    """Of two columns, one that keeps repeating itself names the entries."""
    if table.width == 2 and not (layout.named_columns or layout.split):
        known = (
            column_names.matching(table.names, kind)
            for kind in (column_names.SIMILAR, column_names.ANSWER)
        )
        repeating = [i for i in (0, 1) if _is_category(table, i)]
        if repeating and not any(known):
            entry = min(repeating, key=lambda column: len(set(table.cells(column))))
            return replace(layout, columns=str(2 - entry), entry_column=str(1 + entry))
    return layout


def _is_category(table: Table, column: int) -> bool:
    cells = table.cells(column)
    return len(set(cells)) <= len(cells) / 2


class _Columns(NamedTuple):
    a: int
    b: int
    label: int | None


def read_pairs(file: File, layout: Layout = AUTOMATIC) -> list[tuple[str, str]]:
    """As the file has them."""
    pairs = []
    for table in read_tables(file, layout, needs_columns=True):
        columns = _announce(table, layout, labelled=False)
        for row in table.rows:
            _accept(table, columns, row)
            pairs.append((row.text(columns.a), row.text(columns.b)))
    return pairs


def labelled_pairs(table: Table, layout: Layout) -> Iterator[tuple[LabelledPair, str, str]]:
    """Each pair normalised, and its two texts as the table has them."""
    columns = _announce(table, layout, labelled=True)
    for row in table.rows:
        same = _label(row.text(columns.label))
        if same is None:
            raise InputError(
                f"{table.place(row.number)} has the label {row.text(columns.label)[:20]!r}. "
                "Use 1 or 0, 是 or 否, true or false, or same or different."
            )
        pair = LabelledPair(*_accept(table, columns, row), same)
        yield pair, row.text(columns.a), row.text(columns.b)


def _announce(table: Table, layout: Layout, labelled: bool) -> _Columns:
    columns = _choose(table, layout, labelled)
    if table.width > 2 + labelled:
        used = ", ".join(table.label(column) for column in columns if column is not None)
        log.info(f"{table.title}: pairs from columns {used}.")
    return columns


def _accept(table: Table, columns: _Columns, row: Line) -> tuple[str, str]:
    def side(column: int) -> str:
        return accept(row.text(column), f"{table.place(row.number)}, column {table.label(column)}")

    return side(columns.a), side(columns.b)


def _choose(table: Table, layout: Layout, labelled: bool) -> _Columns:
    named = list(map(table.column, layout.columns))
    labels = column_names.matching(table.names, column_names.LABEL)
    if not labels:
        labels = [column for column in range(table.width) if _holds_labels(table, column)]
    sides = column_names.matching(table.names, column_names.SIDE)
    sides = named[:2] or sorted(
        sides, key=lambda column: column_names.fold(table.names[column])[-1]
    )
    if not named and len(sides) != 2:
        sides = [column for column in table.text_columns() if column not in labels]
        sides = [0, 1] if len(sides) < 2 and table.width - len(labels) == 2 else sides
        # Where the labels are words that we do not know, the error should be about them.
        sides = sides[:2] if labelled and not labels and len(sides) == 3 == table.width else sides
    if len(sides) != 2 or len(named) > 3:
        raise table.unclear("needs two columns of text. Name them with `Layout.columns`")
    if not labelled:
        return _Columns(sides[0], sides[1], None)
    after = range(max(sides) + 1, table.width)
    labels = named[2:] or [column for column in labels if column not in sides] or list(after)
    if len(labels) != 1:
        raise table.unclear("needs one column of labels. Name it third in `Layout.columns`")
    return _Columns(sides[0], sides[1], labels[0])


def _holds_labels(table: Table, column: int) -> bool:
    cells = set(table.cells(column))
    return bool(cells) and all(_label(cell) is not None for cell in cells)


def _label(cell: str) -> bool | None:
    try:
        return {1.0: True, 0.0: False}.get(float(cell))
    except ValueError:
        return _LABELS.get(cell.strip().lower())

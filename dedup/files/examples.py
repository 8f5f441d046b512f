"""Files to learn from or measure on: labelled pairs, an FAQ's entries, or plain text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dedup.entries import Entry, named_entry
from dedup.files import names
from dedup.files.formats import File
from dedup.files.layout import Layout
from dedup.files.limits import STANDARD_INPUT
from dedup.files.pairs import labelled_pairs
from dedup.files.questions import questions_in
from dedup.files.sheets import read_tables
from dedup.files.table import Table
from dedup.pairs import LabelledPair
from dedup_indexer.records import Record, Row

_OF_ONE_QUESTION = names.QUESTION, names.STANDARD, names.SIMILAR, names.ANSWER
_ENDS_IN_LABEL = re.compile(r".+[,;].+[,;]\s*(?i:[01是否]|true|false)\s*")


class Phrasing(NamedTuple):
    text: str
    entry: Entry


@dataclass
class Examples:
    """All of it normalised."""

    pairs: list[LabelledPair] = field(default_factory=list)
    phrasings: list[Phrasing] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)  # as the user wrote each text

    def add_questions(self, questions: Iterable[tuple[str, Row | Record]]) -> None:
        for normal, question in questions:
            self.spellings.setdefault(normal, question.text)
            if entry := named_entry(question):
                self.phrasings.append(Phrasing(normal, entry))
            else:
                self.texts.append(normal)

    def add_pair(self, pair: LabelledPair, a: str, b: str) -> None:
        self.pairs.append(pair)
        self.spellings |= {pair.a: a, pair.b: b}

    def all_texts(self) -> list[str]:
        paired = (text for pair in self.pairs for text in pair[:2])
        return list(dict.fromkeys([*paired, *(p.text for p in self.phrasings), *self.texts]))


def read_examples(files: Iterable[File], layout: Layout) -> Examples:
    examples = Examples()
    for file in files:
        tables, _ = read_tables(file, layout)
        if file != STANDARD_INPUT and _are_lines_of_pairs(tables[0]):
            tables, _ = read_tables(file, layout, needs_columns=True)
        for table in tables:
            if _holds_pairs(table, layout):
                for pair, a, b in labelled_pairs(table, layout):
                    examples.add_pair(pair, a, b)
                continue
            rows = questions_in([table], _with_entry_column(table, layout))
            examples.add_questions((row.normal, row) for row in rows)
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
    labels, texts = names.matching(table.names, names.LABEL), table.text_columns()
    if len(names.matching(table.names, names.SIDE)) == 2:
        return True
    if labels and len(set(table.cells(labels[0]))) <= 3:
        return len(set(texts) - set(labels)) > 1
    if any(names.matching(table.names, kind) for kind in _OF_ONE_QUESTION):
        return False
    if table.width == 2:
        return len(texts) == 2 and not any(_is_category(table, i) for i in (0, 1))
    return table.width > 2 and (len(texts) > 1 or not table.names)


def _with_entry_column(table: Table, layout: Layout) -> Layout:
    """Of two columns, one that keeps repeating itself names the entries."""
    if table.width == 2 and not (layout.named_columns or layout.split):
        known = (names.matching(table.names, kind) for kind in (names.SIMILAR, names.ANSWER))
        repeating = [i for i in (0, 1) if _is_category(table, i)]
        if repeating and not any(known):
            entry = min(repeating, key=lambda column: len(set(table.cells(column))))
            return replace(layout, columns=str(2 - entry), entry_column=str(1 + entry))
    return layout


def _is_category(table: Table, column: int) -> bool:
    cells = table.cells(column)
    return len(set(cells)) <= len(cells) / 2

"""Puts an entry's phrasings into a table in that table's own layout.

They may share a cell, have a column each, or have a row each. A table with no place for them gains
a column.
"""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from dedup.cleaning.contents import Content, Contents
from dedup.entries import Entry
from dedup.files import column_names
from dedup.files.cell_writer import CellWriter
from dedup.files.headings import keep_headings, merged_runs
from dedup.files.questions import TableRow
from dedup.files.rewrite import RowKey
from dedup.files.table import Cells, Edits, Line
from dedup.text import is_blank

log = logging.getLogger("dedup")

Texts = dict[int, list[str]]  # a row's phrasings, by column


@dataclass(eq=False)
class Block:
    """The rows of one entry that say the same in every other column."""

    placer: "Placer"
    entry: Entry
    content: Content
    rows: list[TableRow] = field(default_factory=list)

    @cached_property
    def phrasings(self) -> list[str]:
        """With its standard question, which a row that repeats it is not read as having."""
        standard = self.rows[0].line.text(self.placer.standard)
        name = [self.entry.name] if self.entry.name in standard else []
        return list(dict.fromkeys(name + [t.strip() for row in self.rows for t in row.phrasings]))

    def takes(self, row: TableRow, content: Content) -> bool:
        """Whether a row that continues it says nothing new."""
        return row.answer == self.entry.answer and content <= self.content

    @property
    def place(self) -> tuple[str | None, int]:
        return self.placer.table.grid.sheet, self.rows[0].line.number

    @property
    def is_pinned(self) -> bool:
        return any(row.line.number in self.placer.pinned for row in self.rows)


class Placer:
    """Gathers the edits of one sheet."""

    def __init__(self, contents: Contents, pinned: Collection[RowKey], holds_lists: bool) -> None:
        self.contents, self.sheet, self.edits = contents, contents.sheet, Edits()
        self.table, self.columns = self.sheet.table, self.sheet.columns
        self.pinned = {line for sheet, line in pinned if sheet == self.table.grid.sheet}
        self._cells = CellWriter(self.sheet, holds_lists)
        entry, first = self.columns.entry, self.columns.questions[0]
        is_plain = entry is None and not self._cells.holds_several(first)
        is_plain &= all(row.entry is None for row in self.sheet.rows)
        self.standard = first if is_plain or entry == first else None
        self._holders = [column for column in self.columns.questions if column != self.standard]
        self._shared_holder = self._find_shared_holder()
        self._has_row_each = self._find_row_each()
        self._answer = self.columns.answer

    def _find_shared_holder(self) -> int | None:
        """The column whose cells take any number of phrasings. None where they have one each."""
        shown = [column for column in self._holders if self._cells.holds_several(column)]
        split = [column for column in self._holders if self.sheet.separators[column]]
        is_only = len(split) == 1 and not self.table.label(split[0])[-1].isdigit()
        return shown[0] if shown else split[0] if is_only else None

    def _find_row_each(self) -> bool:
        """By what most entries do."""
        if len(self._holders) != 1 or self.columns.entry is None:
            return False
        asking = [row for row in self.sheet.rows if self._texts(row.line, self._holders[0])]
        further_rows = len(asking) - len({(row.entry, row.answer, row.scope) for row in asking})
        full_cells = sum(len(self._texts(row.line, self._holders[0])) > 1 for row in asking)
        return self._shared_holder is None or further_rows > full_cells

    def blocks(self) -> list[Block]:
        blocks: dict[tuple[Entry, Content], Block] = {}
        by_line: dict[int | None, Block] = {}
        for row in self.sheet.rows:
            content, block = self.contents.of(row, with_entry=False), by_line.get(row.continues)
            # A row with no phrasing goes on with the one above, or else is a heading or a note.
            if row.phrasings and not (block and block.takes(row, content)):
                name = row.entry or (row.phrasings[0].strip() if row.answer else "")
                key = Entry(name, row.answer, row.scope), content
                block = blocks.setdefault(key, Block(self, *key)) if name else None
            if block:
                block.rows.append(row)
                by_line[row.line.number] = block
        return list(blocks.values())

    def remove(self, block: Block) -> None:
        self.edits.removed |= {row.line.number for row in block.rows}
        if block.is_pinned:
            place = self.table.place(block.place[1])
            log.warning(f"{place} went as decided, though a picture or a formula needed it.")

    def update(self, block: Block, entry: Entry, texts: list[str]) -> list[int]:
        """Give the block this entry's name and answer, and these phrasings.

        Returns the lines that went as they only repeated it.
        """
        if entry.answer != block.entry.answer:
            self._set_answer(block, entry.answer)
        if entry.name != block.entry.name:
            self._rename(block, entry.name)
            texts = [text for text in texts if text != entry.name or self.standard is None]
        rows = self._staying(block, texts)
        lead = block.rows[0].line
        present = {text for own in rows.values() for cell in own.values() for text in cell}
        present |= {entry.name} if self.standard is not None else set()
        missing = [text for text in texts if text not in present]
        if self._has_row_each:
            self._add_rows(block, entry, rows, missing)
        else:
            self._spread(rows[lead.number], self._after_gap(lead, rows) + missing, entry.name)
        repeats = []
        for line in (row.line for row in block.rows if row.phrasings or row.entry):
            if line.number in rows:
                self._write(line, rows[line.number], entry.name)
            else:
                self.edits.removed.add(line.number)
                if all(set(self._texts(line, i)) <= set(texts) for i in self._holders):
                    repeats.append(line.number)
        return repeats

    def _staying(self, block: Block, texts: list[str]) -> dict[int, Texts]:
        """By line, each row that stays and the phrasings that it keeps."""
        wanted, unseen, rows = set(texts), set(texts), dict[int, Texts]()
        for line in (row.line for row in block.rows if row.phrasings or row.entry):
            own = {i: [t for t in self._texts(line, i) if t in wanted] for i in self._written}
            kept = {text for cell in own.values() for text in cell}
            # Where an entry is one row, a second row with its standard question joins the first.
            repeats = not self._has_row_each and self._is_written(line, self.standard)
            if not rows or self._is_needed(line) or (kept & unseen and not repeats):
                rows[line.number] = own
                unseen -= kept
        return rows

    @property
    def _written(self) -> list[int]:
        return self._holders if self.standard is None else [self.standard, *self._holders]

    def _is_needed(self, line: Line) -> bool:
        return line.number in self.pinned or line.number in self.contents.parents

    def _add_rows(
        self, block: Block, entry: Entry, rows: dict[int, Texts], texts: list[str]
    ) -> None:
        """A first row that has lost its phrasing takes a new one, or else the last row's."""
        (holder,), lead, last = self._holders, block.rows[0].line, block.rows[-1].line
        first = rows[lead.number]
        if not first[holder] and texts:
            first[holder], texts = texts[:1], texts[1:]
        elif not first[holder] and self.standard is None:
            spare = [r.line.number for r in block.rows[1:] if not self._is_needed(r.line)]
            if spare := [number for number in spare if number in rows]:
                first[holder] = rows.pop(spare[-1])[holder]
        shared = {i: lead.value(i) for i in self.contents.columns if lead.text(i)}
        shared = {} if self._leaves_blanks else shared | self._entry_cells(entry)
        self._insert(last, [shared | {holder: self._cells.phrasings(holder, [t])} for t in texts])

    def _after_gap(self, line: Line, rows: dict[int, Texts]) -> list[str]:
        """Takes out the phrasings to the right of an emptied cell, so that they close up."""
        row = rows[line.number]
        emptied = [i for i in self._holders if self._texts(line, i) and not row[i]]
        if self._shared_holder is not None or not emptied:
            return []
        texts = [text for i in self._holders if i > emptied[0] for text in row[i]]
        row |= {i: [] for i in self._holders if i > emptied[0]}
        return texts

    def _spread(self, row: Texts, texts: list[str], name: str) -> None:
        """Into a row's free cells, in order, and then into new columns."""
        if self.standard is None:  # the row's first cell must have a phrasing, and may name it
            first, held = self._holders[0], [t for cell in row.values() for t in cell] + texts
            lead = [name] if self.columns.entry is None and name in held else row[first] or held[:1]
            if row[first][:1] != lead[:1]:
                row |= {i: [text for text in cell if text not in lead] for i, cell in row.items()}
                row[first], texts = lead + row[first], [text for text in texts if text not in lead]
        for text in texts:
            column = self._shared_holder
            if column is None:
                column = next((i for i in self._holders if not row.get(i)), None)
            row.setdefault(self._add_holder() if column is None else column, []).append(text)

    def _write(self, line: Line, row: Texts, name: str) -> None:
        for column, texts in row.items():
            if texts != self._texts(line, column):
                texts = [name, *texts] if column == self.standard else texts
                self._set(line, column, self._cells.phrasings(column, texts, line.value(column)))

    def append(self, entry: Entry, texts: list[str]) -> None:
        """A new entry, after the last."""
        last = next(r for r in reversed(self.sheet.rows) if r.phrasings or r.continues).line
        # Stated as blank, or a merged cell above would be stretched over the new entry.
        own = dict.fromkeys(last.merged) | self._entry_cells(entry)
        texts = [text for text in texts if text != entry.name or self.standard is None]
        if self._has_row_each:
            (holder,), rest = self._holders, {} if self._leaves_blanks else self._entry_cells(entry)
            cells = [{holder: self._cells.phrasings(holder, [text])} for text in texts] or [{}]
            self._insert(last, [own | cells[0], *(rest | each for each in cells[1:])])
            return
        row: Texts = {column: [] for column in self._holders}
        self._spread(row, texts, entry.name)
        values = {column: self._cells.phrasings(column, cell) for column, cell in row.items()}
        self._insert(last, [own | {i: value for i, value in values.items() if value is not None}])

    def finish(self) -> Edits:
        keep_headings(self.table, self.contents.headings, self.edits)
        if self.edits.new_columns and not self.table.names:  # or the new column would mean nothing
            names = {self.standard: "问题", self.columns.answer: "答案"}
            own = [names.get(column, f"列{column + 1}") for column in range(self.table.width)]
            self.edits.new_header = own + self.edits.new_columns
        return self.edits

    @cached_property
    def _leaves_blanks(self) -> bool:
        """Whether an entry's further rows leave its name to the first."""
        named = (row.line for row in self.sheet.rows if row.entry)
        return not all(self._is_written(line, self.columns.entry) for line in named)

    def _entry_cells(self, entry: Entry) -> Cells:
        cells = {self.columns.scope: entry.scope}
        cells |= {self.columns.entry: entry.name, self.standard: entry.name}
        if entry.answer is not None:
            cells[self._answer_column()] = self._cells.answer(entry.answer)
        return {i: value for i, value in cells.items() if i is not None and value is not None}

    def _rename(self, block: Block, name: str) -> None:
        column = self.columns.entry if self.standard is None else self.standard
        for row in block.rows:
            if column is not None and self._is_written(row.line, column):
                self._set(row.line, column, name)

    def _set_answer(self, block: Block, answer: str | None) -> None:
        column = self._answer_column()
        for row in block.rows:
            if not (row.phrasings or row.entry):  # it went on with the old answer
                self.edits.removed |= {row.line.number} if row.line.text(column) else set()
            elif row is block.rows[0] or self._is_written(row.line, column):
                self._set(row.line, column, self._cells.answer(answer))
        # Other entries that share a merged cell with this one keep their answer.
        own = {row.line.number for row in block.rows}
        for run in merged_runs(self.table, column):
            for line in run if any(line.number in own for line in run) else ():
                if line.number not in own:
                    cells = self.edits.changed.setdefault(line.number, {})
                    cells.setdefault(column, line.value(column))

    def _answer_column(self) -> int:
        if self._answer is None:
            self._answer = self._add_column(iter([self._in_its_language("答案", "answer")]))
        return self._answer

    def _add_holder(self) -> int:
        """The first takes any number of phrasings. Others are numbered: 相似问3 follows 相似问2."""
        stem = self._in_its_language("相似问", "similar")
        last = self.table.label(self._holders[-1]) if self._holders else ""
        if column_names.is_a(column_names.SIMILAR, last):
            stem = re.sub(r"\d*(\s*[(（].*)?$", "", last, count=1)
        numbered = (f"{stem}{number}" for number in count(len(self._holders) + 1))
        column = self._add_column(numbered if self._holders else iter([stem]))
        self._shared_holder = None if self._holders else column
        self._holders.append(column)
        return column

    def _add_column(self, names: Iterator[str]) -> int:
        name = next(names)
        while name in (*self.table.names, *self.edits.new_columns):
            name = next(names, f"{name}2")
        self.edits.new_columns.append(name)
        return self.table.width + len(self.edits.new_columns) - 1

    def _in_its_language(self, chinese: str, english: str) -> str:
        is_english = self.table.names and self.table.label(self.columns.questions[0]).isascii()
        return english if is_english else chinese

    def _texts(self, line: Line, column: int) -> list[str]:
        """Without the standard question itself."""
        if column >= self.table.width or column in line.merged:
            return []
        texts = [text.strip() for text in self.sheet.phrasings_in(line, column)]
        return texts[1:] if column == self.standard else texts

    def _is_written(self, line: Line, column: int | None) -> bool:
        return column not in line.merged and not is_blank(line.text(column))

    def _set(self, line: Line, column: int, value: Any) -> None:
        self.edits.changed.setdefault(line.number, {})[column] = value

    def _insert(self, after: Line, rows: list[Cells]) -> None:
        if rows:
            self.edits.inserted.setdefault(after.number, []).extend(rows)

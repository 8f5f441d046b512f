"""Puts an entry's phrasings into a table in that table's own layout.

They may share a cell, have a column each, or have a row each. A table with no place for them gains
a column.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dedup.cleaning.contents import Content, Contents
from dedup.entries import Entry
from dedup.files import column_names
from dedup.files.cells import answer_text, parsed
from dedup.files.columns import content_columns
from dedup.files.questions import TableRow
from dedup.files.table import Cells, Edits, Line
from dedup.text import is_blank


@dataclass(eq=False)
class Block:
    """The rows of one entry that say the same in every other column."""

    placer: "Placer"
    entry: Entry
    content: Content
    rows: list[TableRow] = field(default_factory=list)

    @property
    def phrasings(self) -> list[str]:
        return [text.strip() for row in self.rows for text in row.phrasings]

    @property
    def place(self) -> tuple[str | None, int]:
        return self.placer.table.grid.sheet, self.rows[0].line.number


class Placer:
    """Gathers the edits of one sheet."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.sheet, self.edits = contents, contents.sheet, Edits()
        self.table, self.columns = self.sheet.table, self.sheet.columns
        self._standard = (
            self.columns.entry if self.columns.entry in self.columns.questions else None
        )
        self._holders = [i for i in self.columns.questions if i != self._standard]
        self._lists = {
            column
            for column in (*self._holders, self.columns.answer)
            if any(isinstance(parsed(row.value(column)), list) for row in self.table.rows)
        }
        first = self._holders[0] if self._holders else None
        if (
            self.columns.entry is None
            and first not in self._lists
            and not self._separator_of(first)
        ):
            self._standard, self._holders = first, []

    def blocks(self) -> list[Block]:
        blocks: dict[tuple[Entry, Content], Block] = {}
        by_line: dict[int | None, Block] = {}
        for row in self.sheet.rows:
            content, block = self.contents.of(row, with_entry=False), by_line.get(row.continues)
            if block is None or (row.phrasings and not content <= block.content):
                name = row.entry or (
                    row.phrasings[0].strip() if row.phrasings and row.answer else None
                )
                if name is None:
                    continue
                entry = Entry(name, row.answer, row.scope)
                block = blocks.setdefault((entry, content), Block(self, entry, content))
            block.rows.append(row)
            by_line[row.line.number] = block
        return list(blocks.values())

    @cached_property
    def has_row_each(self) -> bool:
        if len(self._holders) != 1 or self.columns.entry is None:
            return False
        (holder,) = self._holders
        if holder in self._lists or self._written_separator(holder):
            return False
        asked = Counter((row.entry, row.answer) for row in self.sheet.rows if row.line.text(holder))
        return not self.sheet.separators[holder] or max(asked.values(), default=0) > 1

    def remove(self, block: Block) -> None:
        self.edits.removed |= {row.line.number for row in block.rows}

    def update(
        self, block: Block, entry: Entry, leaving: set[str], arriving: list[str]
    ) -> list[int]:
        """Make the block that of `entry`. Returns the lines that went as they only repeated it."""
        asking = [row.line for row in block.rows if row.phrasings or row.entry]
        if entry.answer != block.entry.answer:
            self._set_answer(block, entry.answer)
        if entry.name != block.entry.name and self._standard is not None:
            leaving, arriving = leaving | {entry.name}, [t for t in arriving if t != entry.name]
            for line in asking:
                if line.text(self._standard).strip() and self._standard not in line.merged:
                    self._set(line, self._standard, entry.name)
        if self.has_row_each:
            self._fill_rows(asking, block.rows[-1].line, leaving, arriving)
            return []
        # Where an entry is one row, a second row of it only repeats the first.
        repeats = [line for line in asking[1:] if line.number not in self.contents.parents]
        own = [text for line in repeats for i in self._holders for text in self._texts(line, i)]
        self.edits.removed |= {line.number for line in repeats}
        for line in (line for line in asking if line.number not in self.edits.removed):
            added = [t for t in own + arriving if t not in leaving] if line is asking[0] else []
            for column, value in self._holder_cells(line, leaving, added).items():
                self._set(line, column, value)
        return [line.number for line in repeats]

    def append(self, entry: Entry, phrasings: list[str]) -> None:
        """A new entry, at the end."""
        last, others = self.table.rows[-1].number, phrasings
        cells = {self.columns.entry: entry.name, self.columns.scope: entry.scope}
        cells[self.columns.answer] = self._answer_value(entry.answer)
        if self._standard is not None:
            cells[self._standard], others = entry.name, [t for t in phrasings if t != entry.name]
        own = {column: value for column, value in cells.items() if column is not None and value}
        if self.has_row_each:
            rows = [own | {self._holders[0]: text} for text in others] or [own]
        else:
            rows = [own | self._holder_cells(Line(0, []), set(), others)]
        self.edits.inserted.setdefault(last, []).extend(rows)

    def finish(self) -> Edits:
        """A heading or a merged cell whose row goes is written into the next row that has it."""
        edits, pending, kept = self.edits, Cells(), (self.table.header or Line(0, [])).number
        merged = {column for line in self.table.rows for column in line.merged}
        for line in self.table.rows:
            for column in merged.union(self.contents.headings):
                is_own = column not in line.merged and not is_blank(line.text(column))
                if line.number in edits.removed and is_own:
                    pending[column] = line.value(column)
                elif is_own or line.number not in edits.removed:
                    value = pending.pop(column, None)
                    inherits = column in line.merged or column in self.contents.headings
                    if value is not None and not is_own and inherits:
                        edits.changed.setdefault(line.number, {}).setdefault(column, value)
            if line.number not in edits.removed:
                kept = line.number
            elif rows := edits.inserted.pop(line.number, None):
                edits.inserted.setdefault(kept, []).extend(rows)
        return edits

    def _set(self, line: Line, column: int, value: Any) -> None:
        self.edits.changed.setdefault(line.number, {})[column] = value

    def _texts(self, line: Line, column: int) -> list[str]:
        own = self.sheet.phrasings_in(line, column) if column < self.table.width else []
        return [] if column in line.merged else [text.strip() for text in own]

    def _set_answer(self, block: Block, answer: str | None) -> None:
        if (column := self.columns.answer) is None:
            return
        for row in block.rows:
            if row is block.rows[0] or (row.phrasings and row.line.text(column).strip()):
                self._set(row.line, column, self._answer_value(answer))
            elif not row.phrasings:  # it went on with the old answer
                self.edits.removed.add(row.line.number)

    @cached_property
    def _answers(self) -> dict[str, Any]:
        values = (row.value(self.columns.answer) for row in self.table.rows)
        return {answer_text(value).strip(): value for value in values}

    def _answer_value(self, answer: str | None) -> Any:
        """As the cell that it comes from has it."""
        if answer is None or answer in self._answers:
            return answer and self._answers[answer]
        return (
            self._as_list(self.columns.answer, [answer])
            if self.columns.answer in self._lists
            else answer
        )

    def _fill_rows(
        self, lines: list[Line], last: Line, leaving: set[str], arriving: list[str]
    ) -> None:
        (holder,), waiting = self._holders, list(arriving)
        staying = [line for line in lines if set(self._texts(line, holder)) - leaving]
        for line in (line for line in lines if line not in staying):
            is_needed = line is lines[0] or line.number in self.contents.parents
            if is_needed and not waiting and self._standard is None and staying:
                self.edits.removed.add((moved := staying.pop()).number)
                waiting += self._texts(moved, holder)
            if waiting or (is_needed and self._texts(line, holder)):
                self._set(line, holder, waiting.pop(0) if waiting else None)
            elif not is_needed and self._texts(line, holder):
                self.edits.removed.add(line.number)
        repeated = {} if self._leaves_blanks else self._shared_cells(lines[0])
        if waiting:
            rows = [repeated | {holder: text} for text in waiting]
            self.edits.inserted.setdefault(last.number, []).extend(rows)

    @cached_property
    def _leaves_blanks(self) -> bool:
        """Whether an entry's further rows leave its name to the first."""
        column = self.columns.entry
        return any(column in r.merged or is_blank(r.text(column)) for r in self.table.rows)

    @cached_property
    def _shared_columns(self) -> set[int | None]:
        return {*content_columns(self.table, self.columns), self.columns.entry} - {None}

    def _shared_cells(self, line: Line) -> Cells:
        cells = {i: line.value(i) for i in self._shared_columns if i is not None and line.text(i)}
        return cells | self.edits.changed.get(line.number, {})

    def _holder_cells(self, line: Line, leaving: set[str], arriving: list[str]) -> Cells:
        old = {column: self._texts(line, column) for column in self._holders}
        new = {column: [t for t in texts if t not in leaving] for column, texts in old.items()}
        has_column_each = len(old) > 1 and not any(map(self._holds_several, old))
        for text in dict.fromkeys(arriving):
            if all(text not in texts for texts in new.values()):
                free = (i for i in self._holders if not (has_column_each and new.get(i)))
                column = next(free, None)
                new.setdefault(self._add_column() if column is None else column, []).append(text)
        return {
            i: self._value(line, i, texts) for i, texts in new.items() if texts != old.get(i, [])
        }

    def _add_column(self) -> int:
        last = self.table.label(self._holders[-1] if self._holders else self.columns.questions[0])
        stem = "similar" if last.isascii() else "相似问"
        if self._holders:  # as 相似问3 follows 相似问2
            is_numbered = column_names.is_a(column_names.SIMILAR, last)
            stem = re.sub("[0-9]+$", "", last) if is_numbered else stem
            stem += str(len(self._holders) + 1)
        self._holders.append(self.table.width + len(self.edits.new_columns))
        self.edits.new_columns.append(stem)
        if self.table.grid.keys and len(self._holders) == 1:
            self._lists.add(self._holders[-1])
        return self._holders[-1]

    def _holds_several(self, column: int) -> bool:
        return column in self._lists or self._written_separator(column) is not None

    @cached_property
    def _written_separators(self) -> dict[int, str | None]:
        found = {}
        for column, pattern in self.sheet.separators.items():
            cells = (cell.strip() for cell in self.table.cells(column))
            used = Counter(m[0] for cell in cells if pattern and (m := pattern.search(cell)))
            stated = column_names.stated_separator(self.table.label(column))
            found[column] = max(used, key=used.__getitem__, default=stated)
        return found

    def _written_separator(self, column: int) -> str | None:
        return self._written_separators.get(column)

    def _separator_of(self, column: int | None) -> str | None:
        if column is None or not self.sheet.separators.get(column):
            return None
        given = [
            part.replace("\\n", "\n").replace("newline", "\n") for part in self.table.layout.split
        ]
        return self._written_separator(column) or next(iter(given), None)

    def _value(self, line: Line, column: int, texts: list[str]) -> Any:
        if column in self._lists:
            items = parsed(line.value(column))
            return self._as_list(column, texts, items if isinstance(items, list) else [])
        separator = self._separator_of(column) or (
            "##" if self.table.grid.delimiter == "\t" else "\n"
        )
        return separator.join(text.replace(separator, " ") for text in texts) or None

    def _as_list(self, column: int | None, texts: list[str], old: list[Any] | None = None) -> Any:
        """With items of the kind that the column has: strings, or objects around them."""
        written = {answer_text(item).strip(): item for item in old or ()}
        lists = (parsed(row.value(column)) for row in self.table.rows[:200])
        model = next((own[0] for own in lists if isinstance(own, list) and own), "")

        def item(text: str) -> Any:
            if not isinstance(model, dict):
                return text
            return {
                key: text if value == answer_text(model) else value for key, value in model.items()
            }

        items = [written.get(text) or item(text) for text in texts]
        return items if self.table.grid.keys else json.dumps(items, ensure_ascii=False)

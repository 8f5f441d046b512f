"""What a row says beside its question, and which rows others cannot do without."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from dedup.files import column_names
from dedup.files.columns import content_columns
from dedup.files.questions import QuestionSheet, TableRow
from dedup.text import is_blank

Content = frozenset[tuple[str, str]]  # each column's name and its cell, where that is not blank

FURTHER_ROWS = "(the rows below it)"


@dataclass(frozen=True)
class Contents:
    sheet: QuestionSheet

    @cached_property
    def columns(self) -> list[int]:
        """Without the entry and the answer, which a row may take from the rows above it."""
        own = self.sheet.columns
        return [
            i for i in content_columns(self.sheet.table, own) if i not in (own.entry, own.answer)
        ]

    @cached_property
    def headings(self) -> list[int]:
        """Where a blank may mean "as above": a category, or what comes before the question."""
        table, first = self.sheet.table, min(self.sheet.columns.questions)
        named = table.named(column_names.SUBJECT)
        likely = (column for column in self.columns if column < first or column in named)
        return [] if table.grid.keys else [i for i in likely if table.cells(i, 1)]

    @cached_property
    def _above(self) -> dict[tuple[int, int], TableRow]:
        """For a blank cell under a heading, by its line and column, the row of that heading."""
        found = {}
        for column in self.headings:
            heading = None
            for row in self.sheet.rows:
                if not is_blank(row.line.text(column)):
                    heading = row
                elif heading:
                    found[row.line.number, column] = heading
        return found

    @cached_property
    def parents(self) -> set[int]:
        """The lines from which later ones take an entry, an answer, a heading or a merged cell."""
        rows = self.sheet.rows
        merged = (a for a, b in pairwise(rows) if b.line.merged - a.line.merged)
        lines = {row.line.number for row in (*self._above.values(), *merged)}
        return lines | {row.continues for row in rows if row.continues}

    @cached_property
    def _continued(self) -> set[int | None]:
        return {row.continues for row in self.sheet.rows if not row.phrasings}

    def of(self, row: TableRow, with_entry: bool = True) -> Content:
        table, columns = self.sheet.table, self.sheet.columns
        cells = list(self._cells(row))
        if with_entry and row.entry and columns.entry not in columns.ignored:
            named_by = columns.questions[0] if columns.entry is None else columns.entry
            cells.append((table.label(named_by), row.entry))
        if with_entry and row.answer and columns.answer not in (None, *columns.ignored):
            cells.append((table.label(columns.answer or 0), row.answer))
        if row.line.number in self._continued:  # its further rows make it like no other
            cells.append((FURTHER_ROWS, table.place(row.line.number)))
        return frozenset(cells)

    def _cells(self, row: TableRow) -> Iterator[tuple[str, str]]:
        for column in self.columns:
            line = self._above.get((row.line.number, column), row).line
            if not is_blank(text := line.text(column)):
                yield self.sheet.table.label(column), text.strip()


def differing(a: Content, b: Content) -> list[str]:
    return sorted({name for name, _ in a ^ b})

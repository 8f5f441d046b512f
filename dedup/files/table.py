"""Rows under a header, so that columns can be named."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dedup.errors import InputError
from dedup.files import names
from dedup.files.grid import Grid, Line
from dedup.text import is_blank


class ColumnError(InputError):
    """The table lacks a column, or does not make plain which one is meant."""


@dataclass(frozen=True)
class Table:
    file: str
    grid: Grid
    names: list[str]  # empty where there is no header
    rows: list[Line]
    titles: Sequence[Line] = ()  # what stands above the header

    @property
    def title(self) -> str:
        return self.file if self.grid.sheet is None else f"{self.file}, sheet {self.grid.sheet}"

    def place(self, line: int) -> str:
        return f"{self.title}, {'line' if self.grid.sheet is None else 'row'} {line}"

    @cached_property
    def width(self) -> int:
        return max([len(self.names), *(len(row.values) for row in self.rows)])

    def label(self, column: int) -> str:
        return "".join(self.names[column : column + 1]).strip() or str(column + 1)

    def cells(self, column: int) -> list[str]:
        """The column's cells that are not blank."""
        return [text for row in self.rows if not is_blank(text := row.text(column))]

    def text_columns(self) -> list[int]:
        """Those that hold words, and not only numbers, dates or codes."""

        def is_words(cell: str) -> bool:
            return not names.is_number(cell) and (not cell.isascii() or " " in cell.strip())

        return [i for i in range(self.width) if any(map(is_words, self.cells(i)[:200]))]

    def column(self, wanted: str) -> int:
        for fold in (str.strip, names.fold):
            found = [i for i, name in enumerate(self.names) if fold(name) == fold(wanted) != ""]
            if len(found) > 1:
                raise self.unclear(f"has {len(found)} columns named {wanted}. Give its number")
            if found:
                return found[0]
        if (position := _position(wanted)) is not None and position < self.width:
            return position
        raise self.unclear(f"has no column {wanted}")

    def unclear(self, problem: str) -> ColumnError:
        listing = ""
        for column in range(min(self.width, 50)):
            if cells := self.cells(column):
                name = self.label(column) if self.names else "(no name)"
                listing += f"\n  {column + 1}. {name}: {' '.join(cells[0].split())[:30]}"
        return ColumnError(f"{self.title} {problem}. Its columns are:{listing}")


def _position(column: str) -> int | None:
    """From 0, for a column given by number or letter."""
    if column.isdecimal() and len(column) < 6 and int(column) > 0:
        return int(column) - 1
    return ord(column) - ord("A") if len(column) == 1 and "A" <= column <= "Z" else None

"""Cells in any format: a `Grid` as read, a `Table` under its header, and a `Sheet` to write."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from dedup.errors import InputError
from dedup.files import column_names
from dedup.text import is_blank

ABSENT: Any = object()  # a key that one JSON object lacks and others have


class Line(NamedTuple):
    number: int
    values: list[Any]  # with the types that they were saved with
    merged: frozenset[int] = frozenset()  # columns that continue a merged cell from above

    def text(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.values) else as_text(self.values[column])

    def filled(self) -> list[str]:
        return [text for text in map(as_text, self.values) if not is_blank(text)]


@dataclass(frozen=True)
class Grid:
    """One sheet, or a whole file that has no sheets. It has no empty rows."""

    lines: list[Line]
    sheet: str | None = None
    keys: list[str] | None = None  # the columns' names, where the format keeps them apart
    plain: bool = False  # one question a line
    delimiter: str | None = None
    hidden: bool = False


@dataclass(frozen=True)
class Sheet:
    """A table to write."""

    name: str | None
    header: list[str]  # empty where there is none
    rows: Sequence[Sequence[Any]]
    titles: Sequence[Sequence[Any]] = ()  # rows above the header
    hidden: bool = False

    def all_rows(self) -> list[Sequence[Any]]:
        return [*self.titles, *([self.header] if self.header else []), *self.rows]


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is ABSENT or value != value or value == []:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # a workbook stores 1001 as 1001.0
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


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
            return not column_names.is_number(cell) and (not cell.isascii() or " " in cell.strip())

        return [i for i in range(self.width) if any(map(is_words, self.cells(i)[:200]))]

    def column(self, wanted: str) -> int:
        for fold in (str.strip, column_names.fold):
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

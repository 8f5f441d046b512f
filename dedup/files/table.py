"""Cells in any format: a `Grid` as read, a `Table` under its header, and a `Sheet` to write."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.layout import AUTOMATIC, Layout
from dedup.text import is_blank

ABSENT: Any = object()  # a key that one JSON object lacks and others have
SAMPLE = 200  # cells, by which a column's kind is told


class Line(NamedTuple):
    number: int
    values: list[Any]  # with the types that they were saved with
    merged: frozenset[int] = frozenset()  # columns that continue a merged cell from above
    extra_lines: int = 0  # of a text file, where the row has line breaks in it

    def value(self, column: int | None) -> Any:
        return None if column is None or column >= len(self.values) else self.values[column]

    def text(self, column: int | None) -> str:
        return as_text(self.value(column))

    def filled(self) -> list[str]:
        return [text for text in map(as_text, self.values) if not is_blank(text)]

    def is_empty(self) -> bool:
        return all(map(is_blank, map(as_text, self.values)))


NEW_LINE = Line(0, [])  # what a row was before it was inserted


@dataclass(frozen=True)
class Grid:
    """One sheet, or a whole file that has no sheets. It has no empty rows."""

    lines: list[Line]
    sheet: str | None = None
    keys: list[str] | None = None  # the columns' names, where the format keeps them apart
    plain: bool = False  # one question a line
    delimiter: str | None = None  # "" for a CSV file of one column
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


Cells = dict[int, Any]  # new values, by column


@dataclass
class Edits:
    """Changes to one table, by the numbers of its lines as they were read."""

    removed: set[int] = field(default_factory=set)
    changed: dict[int, Cells] = field(default_factory=dict)
    inserted: dict[int, list[Cells]] = field(default_factory=dict)  # after the given line
    new_columns: list[str] = field(default_factory=list)  # numbered on from the table's width
    new_header: list[str] = field(default_factory=list)  # for a table that had none


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is ABSENT or value != value or value == []:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


class ColumnError(InputError):
    """The table lacks a column, or does not make plain which one is meant."""


@dataclass(frozen=True)
class Table:
    """Its rows are what the cells mean. The grid's lines are what the file holds."""

    file: str
    grid: Grid
    names: list[str]  # empty where there is no header
    rows: list[Line]
    layout: Layout = AUTOMATIC
    header: Line | None = None  # where it is a line of the grid
    # The fields of nested objects are further columns: each one's column and keys.
    nested: dict[int, tuple[int, tuple[str, ...]]] = field(default_factory=dict)

    @cached_property
    def title(self) -> str:
        return self.file if self.grid.sheet is None else f"{self.file}, sheet {self.grid.sheet}"

    @property
    def titles(self) -> list[Line]:
        """What stands above the header."""
        return self.grid.lines[: self.grid.lines.index(self.header)] if self.header else []

    def place(self, line: int) -> str:
        return f"{self.title}, {'line' if self.grid.sheet is None else 'row'} {line}"

    @cached_property
    def width(self) -> int:
        return max(len(self.names), max([len(row.values) for row in self.rows], default=0))

    @cached_property
    def objects(self) -> set[int]:
        """The columns whose fields are columns of their own."""
        return {column for column, _ in self.nested.values()}

    def has_name(self, column: int) -> bool:
        return column < len(self.names) and not is_blank(self.names[column])

    def label(self, column: int) -> str:
        return "".join(self.names[column : column + 1]).strip() or str(column + 1)

    def cells(self, column: int, most: int | None = None) -> list[str]:
        """The column's cells that are not blank."""
        texts = (text for row in self.rows if not is_blank(text := row.text(column)))
        return list(islice(texts, most))

    def text_columns(self) -> list[int]:
        """Those that hold words, and not only numbers, dates or codes."""

        def is_words(cell: str) -> bool:
            return not column_names.is_number(cell) and (not cell.isascii() or " " in cell.strip())

        leaves = (column for column in range(self.width) if column not in self.objects)
        return [column for column in leaves if any(map(is_words, self.cells(column, SAMPLE)))]

    def named(self, *kinds: column_names.Kind) -> list[int]:
        """The columns with a name of these kinds: those at the top, or else nested ones."""
        found = [column for kind in kinds for column in column_names.matching(self.names, kind)]
        top = [column for column in found if column not in self.nested]
        if not set(top) <= self.objects:
            return top
        last_keys = {column: keys[-1] for column, (_, keys) in self.nested.items()}
        inner = [i for i, key in last_keys.items() if any(column_names.is_a(k, key) for k in kinds)]
        return [i for i in dict.fromkeys(found + inner) if i not in self.objects] or top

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
            if column not in self.objects and (cells := self.cells(column, 1)):
                name = self.label(column) if self.names else "(no name)"
                listing += f"\n  {column + 1}. {name}: {' '.join(cells[0].split())[:30]}"
        return ColumnError(f"{self.title} {problem}. Its columns are:{listing}")


def _position(column: str) -> int | None:
    """From 0, for a column given by number or letter."""
    if column.isdecimal() and len(column) < 6 and int(column) > 0:
        return int(column) - 1
    return ord(column) - ord("A") if len(column) == 1 and "A" <= column <= "Z" else None

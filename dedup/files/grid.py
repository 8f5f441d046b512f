"""Rows and cells, whatever format they came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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

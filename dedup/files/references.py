"""A1 references, in ranges and formulas, as rows are removed from a sheet and inserted into it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

LAST_ROW = 1_048_576
BROKEN = "#REF!"

_CELL, _ROW, _COLUMN = r"\$?[A-Z]{1,3}\$?\d{1,7}", r"\$?\d{1,7}", r"\$?[A-Z]{1,3}"
_PART = re.compile(r"(\$?[A-Z]+)?(\$?\d+)?")
# Strings, fields of tables and names are matched too, so that nothing in them is taken for a cell.
_TOKEN = re.compile(
    rf"""
    "(?:[^"]|"")*"
    | (?:(?P<sheet>(?:\[\d+\])?(?:'(?:[^']|'')+'|[^\s'"!(),;:+\-*/^&=<>{{}}\[\]]+))!)?
      (?P<area>{_CELL}(?::{_CELL})?|{_ROW}:{_ROW}|{_COLUMN}:{_COLUMN})(?![\w(.\[!])
    | \[[^\[\]]*\] | '(?:[^']|'')*' | [\w.]+
    """,
    re.VERBOSE,
)


class RowMap:
    """From a sheet's old row numbers to its new ones."""

    def __init__(self, removed: Iterable[int], inserted: Mapping[int, int]) -> None:
        """`inserted` has the number of new rows after each old one."""
        self.removed = set(removed)
        self._removed, self._anchors = sorted(self.removed), sorted(inserted)
        self._inserted = [0, *accumulate(inserted[row] for row in self._anchors)]

    def row(self, old: int) -> int:
        """For a removed row, that of whatever takes its place."""
        gained = self._inserted[bisect_left(self._anchors, old)]
        return old - bisect_left(self._removed, old) + gained

    def area(self, reference: str, grows: bool = False) -> str | None:
        """None if all its rows go. With `grows`, it takes in the rows inserted after its last."""
        parts = _parts(reference)
        if not parts[0][1]:
            return reference
        top, bottom = (int(row.lstrip("$")) for _, row in (parts[0], parts[-1]))
        end = self.row(bottom + 1) - 1 if grows else self.row(bottom) - (bottom in self.removed)
        rows = self.row(top), LAST_ROW if bottom == LAST_ROW else min(end, LAST_ROW)
        if rows[0] > rows[1]:
            return None
        if len(parts) == 1 and rows[0] < rows[1]:
            parts *= 2
        ends = zip(parts, rows, strict=False)
        return ":".join(f"{column}{'$' * ('$' in old)}{new}" for (column, old), new in ends)


def shifted(formula: str, own_sheet: str, maps: Mapping[str, RowMap]) -> str:
    """With each reference following its cells. Sheets' names are case-folded."""

    def follow(sheet: str, area: str) -> str:
        rows = maps.get(sheet or own_sheet)
        # A range such as B$2:B9 runs to its formula's own row, and not to the table's end.
        grows = height(area) > 1 and len({"$" in row for _, row in _parts(area)}) == 1
        return area if rows is None else rows.area(area, grows) or BROKEN

    return _replace(formula, follow)


def copied(formula: str, down: int, right: int = 0) -> str:
    """As it reads when it is copied to another cell."""

    def move(sheet: str, area: str) -> str:
        moved = []
        for column, row in _parts(area):
            if column[:1].isalpha():
                column = xl_col_to_name(max(0, position(f"{column}1")[1] + right))
            moved.append(column + (str(max(1, int(row) + down)) if row.isdigit() else row))
        return ":".join(moved)

    return _replace(formula, move)


def single_rows(formula: str, own_sheet: str) -> Iterator[tuple[str, int]]:
    """The sheet and row of each reference that would break if that one row went."""
    for token in _TOKEN.finditer(formula):
        if token["area"] and height(token["area"]) == 1:
            yield _sheet(token) or own_sheet, int(_parts(token["area"])[0][1].lstrip("$"))


def position(area: str) -> tuple[int, int]:
    """Of its first cell: the row from 1, and the column from 0."""
    column, row = _parts(area)[0]
    number, place = xl_cell_to_rowcol(f"{column or 'A'}{row or 1}")
    return number + 1, place


def height(area: str) -> int:
    rows = [int(row.lstrip("$")) for _, row in _parts(area) if row]
    return rows[-1] - rows[0] + 1 if rows else LAST_ROW


def _parts(area: str) -> list[tuple[str, str]]:
    found = (_PART.fullmatch(part) for part in area.split(":"))
    return [(match[1] or "", match[2] or "") if match else ("", "") for match in found]


def _sheet(token: re.Match[str]) -> str:
    name = token["sheet"] or ""
    return (name[1:-1].replace("''", "'") if name.startswith("'") else name).casefold()


def _replace(formula: str, change: Callable[[str, str], str]) -> str:
    def replaced(token: re.Match[str]) -> str:
        area = token["area"]
        return token[0].removesuffix(area) + change(_sheet(token), area) if area else token[0]

    return _TOKEN.sub(replaced, formula)

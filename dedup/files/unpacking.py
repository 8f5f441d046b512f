"""Unpacks a workbook from standard input, as a process of its own with a cap on its memory.

A stray cell far from the table, or one long text used a million times, makes a small file fill
any memory. calamine then ends the whole process, so it must not be the caller's.
"""

import io
import pickle
import sys
from contextlib import suppress
from decimal import Decimal
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def unpack(data: bytes) -> list[tuple[str, bool, Any, Any]] | str:
    """Each sheet's name, whether it is hidden, its rows and merged ranges. Or what is wrong."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            (sheet.name, sheet.visible != SheetVisibleEnum.Visible, *_cells(book, sheet.name))
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except PasswordError:
        return "has a password. Save a copy without one."
    except CalamineError as error:
        return (
            f"is damaged, has a password or a cell far from the table, or is not a workbook "
            f"({error}). Mend it, or save the table as CSV."
        )


def _cells(book: CalamineWorkbook, name: str) -> tuple[dict[int, list[Any]], list[Any]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:  # in ods, where they read as a heading over blank cells
        sheet, ranges = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = enumerate(sheet.to_python(skip_empty_area=False))
    used = ((number, row) for number, row in rows if row.count("") < len(row))
    return {number: list(map(_as_shown, row)) for number, row in used}, ranges


def _as_shown(value: Any) -> Any:
    """A workbook stores 1001 as 1001.0, and Excel shows 15 digits of any number."""
    if type(value) is float and value.is_integer():
        return int(value) if abs(value) < 1e15 else int(Decimal(f"{value:.15g}"))
    return value


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # Windows has no cap, or a lower one is set
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    pickle.dump(unpack(sys.stdin.buffer.read()), sys.stdout.buffer)

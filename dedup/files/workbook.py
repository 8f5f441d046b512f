"""Workbooks: xlsx, xls and ods."""

import io
from collections import defaultdict

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dedup.errors import InputError
from dedup.files.grid import Grid, Line


def read_workbook(data: bytes, file: str) -> list[Grid]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            Grid(
                _lines(book, sheet.name),
                sheet.name,
                hidden=sheet.visible != SheetVisibleEnum.Visible,
            )
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except PasswordError as error:
        raise InputError(f"{file} has a password. Save a copy without one.") from error
    except CalamineError as error:
        raise InputError(
            f"{file} is damaged, has a password, or is not a workbook ({error}). "
            "Save it again as xlsx or CSV."
        ) from error


def _lines(book: CalamineWorkbook, name: str) -> list[Line]:
    """A merged cell counts in each of its rows, but only in its first column."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:  # in ods, where they read as a heading over blank cells
        sheet, ranges = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    used = [number for number, row in enumerate(rows) if Line(number, row).filled()]
    merged = defaultdict(set)
    for (top, column), (bottom, _) in ranges:
        for number in range(top + 1, min(bottom + 1, len(rows))):
            if column < len(rows[top]):
                rows[number][column] = rows[top][column]
                merged[number].add(column)
    return [Line(number + 1, rows[number], frozenset(merged.get(number, ()))) for number in used]

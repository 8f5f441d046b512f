"""Workbooks: calamine reads xlsx, xls and ods, and xlsxwriter writes xlsx with text as text."""

import datetime
import io
import pickle
import subprocess
import sys
import zipfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import xlsxwriter

from dedup.errors import InputError
from dedup.files.limits import check_size
from dedup.files.references import LAST_ROW
from dedup.files.table import Grid, Line, Sheet, as_text

LEAST_MEMORY, MEMORY_PER_BYTE = 1 << 30, 10  # what unpacking may take, by the unpacked size

CELL_LENGTH = 32_767


def read_workbook(data: bytes, file: str) -> list[Grid]:
    size = len(data)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(size, f"{file}, once unpacked,")
    cap = LEAST_MEMORY + MEMORY_PER_BYTE * size
    command = [sys.executable, "-P", str(Path(__file__).with_name("unpacking.py")), str(cap)]
    done = subprocess.run(command, input=data, capture_output=True)
    if done.returncode:
        raise InputError(
            f"{file} is damaged, or needs far more memory than a workbook of its size should. "
            "Delete any stray cell far from the table, or save the table as CSV."
        )
    sheets = pickle.loads(done.stdout)  # made by our own process, not taken from the file
    if isinstance(sheets, str):
        raise InputError(f"{file} {sheets}")
    return [Grid(_lines(*cells), name, hidden=hidden) for name, hidden, *cells in sheets]


def _lines(rows: dict[int, list[Any]], ranges: list[Any]) -> list[Line]:
    """A merged cell counts in each of its rows, but only in its first column."""
    used = [number for number, row in rows.items() if not Line(number, row).is_empty()]
    merged = defaultdict(set)
    for (top, column), (bottom, _) in ranges:
        for number in used[bisect_right(used, top) : bisect_right(used, bottom)]:
            if column < len(rows[number]):
                rows[number][column] = rows[top][column] if top in rows else ""
                merged[number].add(column)
    return [Line(number + 1, rows[number], frozenset(merged.get(number, ()))) for number in used]


def write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    # Through memory, since xlsxwriter hides the cause when a disk fails.
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        dates = {
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
            datetime.timedelta: book.add_format({"num_format": "[h]:mm:ss"}),
        }
        for sheet in sheets:
            rows = sheet.all_rows()
            if len(rows) > LAST_ROW:
                raise InputError(f"Excel holds {LAST_ROW:,} rows at most. Write a .csv file.")
            try:
                page = book.add_worksheet(sheet.name)
            except xlsxwriter.exceptions.XlsxInputError:  # a name that only other formats allow
                page = book.add_worksheet()
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    _write_cell(page, number, column, value, dates)
            for column, width in enumerate(_widths([sheet.header, *sheet.rows[:500]])):
                page.set_column(column, column, width)
            if sheet.header:
                top = len(sheet.titles)
                page.set_row(top, None, bold)
                page.freeze_panes(top + 1, 0)
                page.autofilter(top, 0, len(rows) - 1, len(sheet.header) - 1)
            if sheet.hidden:
                page.hide()
        book.worksheets()[[sheet.hidden for sheet in sheets].index(False)].activate()
    path.write_bytes(content.getbuffer())


def _write_cell(page: Any, row: int, column: int, value: Any, dates: dict[type, Any]) -> None:
    """By type. xlsxwriter's own `write` would turn text into formulas and links."""
    if isinstance(value, bool):
        page.write_boolean(row, column, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        page.write_number(row, column, value)
    elif type(value) in dates:
        page.write_datetime(row, column, value, dates[type(value)])
    elif len(text := as_text(value).encode(errors="backslashreplace").decode()) > CELL_LENGTH:
        raise InputError(f"Excel holds {CELL_LENGTH:,} characters in a cell. Write a .csv file.")
    elif text.startswith("<r>"):  # which xlsxwriter would take for its own markup
        page.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    elif text:
        page.write_string(row, column, text)


def _widths(rows: Sequence[Sequence[Any]]) -> list[int]:
    widths = [8] * max(map(len, rows))
    for row in rows:
        for column, text in enumerate(map(as_text, row)):
            shown = sum(1 if character.isascii() else 2 for character in text[:60])
            widths[column] = min(60, max(widths[column], shown + 3))
    return widths

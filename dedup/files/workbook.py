"""Workbooks: xlsx, xls and ods."""

import io
import pickle
import subprocess
import sys
import zipfile
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from dedup.errors import InputError
from dedup.files.grid import Grid, Line
from dedup.files.limits import check_size

LEAST_MEMORY, MEMORY_PER_BYTE = 1 << 30, 10  # what unpacking may take, by the unpacked size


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
    used = [number for number, row in rows.items() if Line(number, row).filled()]
    merged = defaultdict(set)
    for (top, column), (bottom, _) in ranges:
        for number in used[bisect_right(used, top) : bisect_right(used, bottom)]:
            if column < len(rows[number]):
                rows[number][column] = rows[top][column] if top in rows else ""
                merged[number].add(column)
    return [Line(number + 1, rows[number], frozenset(merged.get(number, ()))) for number in used]

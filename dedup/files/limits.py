"""Reads a file's bytes, and refuses early what is far beyond any real file of questions."""

import io
import re
import sys
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from dedup.config import MAX_FILE_BYTES
from dedup.errors import InputError

STANDARD_INPUT = "-"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_SIGNATURE = b"PAR1"

MAX_LINE_BYTES = 4 << 20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 16_384  # Excel's own
MAX_CELLS = 50_000_000
MAX_DEPTH = 50

# A JSON document may be one long line, in any of our encodings.
_JSON_START = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*(\[[\s\0]*){0,2}(\{[\s\0]*)?"')


def read_bytes(file: str | PathLike[str] | bytes, name: str) -> bytes:
    if isinstance(file, bytes):
        return _read(io.BytesIO(file), name)
    try:
        if file == STANDARD_INPUT:
            return _read(sys.stdin.buffer, name)
        check_size(Path(file).stat().st_size, name)
        with Path(file).open("rb") as stream:
            return _read(stream, name)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {file}. Check its name and folder.") from error
    except IsADirectoryError as error:
        raise InputError(f"{file} is a folder. Name the files in it.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} is over {MAX_FILE_BYTES >> 20} MB. Split it.")


def check_shape(rows: int, columns: int, name: str) -> None:
    limits = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")
    for count, most, what in (*limits, (rows * columns, MAX_CELLS, "cells")):
        if count > most:
            raise InputError(f"{name} has over {most:,} {what}. Split it, or take some out.")


def _read(stream: BinaryIO, name: str) -> bytes:
    parts: list[bytes] = []
    lines = 0
    while part := stream.read(MAX_LINE_BYTES):
        parts.append(part)
        check_size(MAX_LINE_BYTES * (len(parts) - 1) + len(part), name)
        if parts[0].startswith((*WORKBOOK_SIGNATURES, PARQUET_SIGNATURE)):
            continue
        breaks = max(part.count(b"\n"), part.count(b"\r"))
        if not breaks and len(part) == MAX_LINE_BYTES and not _JSON_START.match(parts[0], 0, 1000):
            raise InputError(
                f"{name}, line {lines + 1} is over {MAX_LINE_BYTES >> 20} MB long. "
                "Give one question a line, a table, or a flat JSON list."
            )
        check_shape(lines := lines + breaks, 1, name)
    return b"".join(parts)

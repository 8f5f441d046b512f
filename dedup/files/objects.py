"""Formats whose rows are objects: JSON, JSON Lines and Parquet."""

import io
import json
from collections.abc import Iterable
from typing import Any

from dedup.errors import InputError, needs_extra
from dedup.files.delimited import numbered_lines
from dedup.files.grid import ABSENT, Grid, Line


def read_json(text: str, file: str) -> Grid:
    """One document or one a line, whatever the file's name says."""
    lines = numbered_lines(text)
    try:
        if len(lines) > 1 and _parses(lines[0][1]):
            return _grid((number, _parse(line, file, number)) for number, line in lines)
        document = _parse(text, file, 1)
    except RecursionError:
        raise InputError(f"{file} is nested too deeply. Give a flat list of rows.") from None
    if isinstance(document, dict):
        tables = [v for v in document.values() if isinstance(v, list) and v and type(v[0]) is dict]
        if len(tables) == 1:
            document = tables[0]
    return _grid(
        enumerate(document, 1) if isinstance(document, list) else [(lines[0][0], document)]
    )


def read_parquet(data: bytes, file: str) -> Grid:
    with needs_extra("parquet"):
        import pyarrow.parquet
    try:
        table = pyarrow.parquet.read_table(io.BytesIO(data))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is a damaged Parquet file ({error}). Save it again.") from error
    return _grid(enumerate(table.to_pylist(), 1))


def _parses(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _parse(text: str, file: str, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise InputError(f"{file}, line {line} is not valid JSON ({cause}). Mend it.") from error


def _grid(numbered: Iterable[tuple[int, Any]]) -> Grid:
    items = list(numbered)
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))

    def values(item: Any) -> list[Any]:
        if isinstance(item, dict):
            return [item.get(key, ABSENT) for key in keys]
        return item if isinstance(item, list) else [item]

    lines = [line for number, item in items if (line := Line(number, values(item))).filled()]
    return Grid(lines, keys=keys or None, plain=all(isinstance(item, str) for _, item in items))

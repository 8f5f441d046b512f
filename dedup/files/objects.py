"""Formats whose rows are objects: JSON, JSON Lines and Parquet."""

import io
import json
from collections.abc import Iterable
from typing import Any

from dedup.errors import InputError, needs_extra
from dedup.files.delimited import numbered_lines
from dedup.files.grid import ABSENT, Grid, Line
from dedup.files.limits import MAX_DEPTH, check_shape, check_size


def read_json(text: str, file: str) -> Grid:
    """One document or one a line, whatever the file's name says."""
    lines = numbered_lines(text)
    try:
        if len(lines) > 1 and _parses(lines[0][1]):
            return _grid(((number, _parse(line, file, number)) for number, line in lines), file)
        document = _parse(text, file, 1)
    except RecursionError:
        raise _too_deep(file) from None
    if isinstance(document, dict):
        tables = [v for v in document.values() if isinstance(v, list) and v and type(v[0]) is dict]
        if len(tables) == 1:
            document = tables[0]
    return _grid(
        enumerate(document, 1) if isinstance(document, list) else [(lines[0][0], document)], file
    )


def read_parquet(data: bytes, file: str) -> Grid:
    with needs_extra("parquet"):
        import pyarrow.parquet
    try:
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns, file)
        batches, size = [], 0
        for batch in parquet.iter_batches(256):
            check_size(size := size + batch.nbytes, f"{file}, once unpacked,")
            batches.append(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is a damaged Parquet file ({error}). Save it again.") from error
    return _grid(enumerate((row for batch in batches for row in batch.to_pylist()), 1), file)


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


def _grid(numbered: Iterable[tuple[int, Any]], file: str) -> Grid:
    items = list(numbered)
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))
    check_shape(len(items), len(keys), file)
    if _is_too_deep([item for _, item in items]):
        raise _too_deep(file)

    def values(item: Any) -> list[Any]:
        if isinstance(item, dict):
            return [item.get(key, ABSENT) for key in keys]
        return item if isinstance(item, list) else [item]

    lines = [line for number, item in items if (line := Line(number, values(item))).filled()]
    return Grid(lines, keys=keys or None, plain=all(isinstance(item, str) for _, item in items))


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        holders = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        level = [value for holder in holders for value in holder]
    return bool(level)


def _too_deep(file: str) -> InputError:
    return InputError(f"{file} is nested over {MAX_DEPTH} deep. Give a flat list of rows.")

"""From a file to its cells. The format is told by content and then by name.

JSON and Parquet are read here, and the others in `delimited` and `excel`.
"""

import io
import json
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import chardet

from dedup.errors import InputError, needs_extra
from dedup.files import delimited
from dedup.files.delimited import numbered_lines
from dedup.files.layout import Layout
from dedup.files.limits import (
    MAX_DEPTH,
    PARQUET_SIGNATURE,
    STANDARD_INPUT,
    WORKBOOK_SIGNATURES,
    check_shape,
    check_size,
    read_bytes,
)
from dedup.files.table import ABSENT, Grid, Line
from dedup.text import is_blank

File = str | PathLike[str]

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5".split()
_BINARY = re.compile(r"[\x00-\x08]")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def name_of(file: File) -> str:
    return "standard input" if file == STANDARD_INPUT else str(file)


def read_content(file: File, layout: Layout, *, needs_columns: bool = False) -> list[Grid] | str:
    """A file's grids or, where it has one question a line, its text."""
    name = name_of(file)
    data = read_bytes(file, name)
    if data.startswith(WORKBOOK_SIGNATURES):
        from dedup.files.excel import read_workbook

        return read_workbook(data, name)
    if data.startswith(PARQUET_SIGNATURE) and data.endswith(PARQUET_SIGNATURE):
        return [read_parquet(data, name)]

    text, suffix = _decode(data, layout.encoding, name), Path(file).suffix.lower()
    if is_blank(text):
        return []
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return [read_json(text, name)]
    if suffix == ".xls" and _MARKUP.match(text):
        raise InputError(f"{name} is a web page, not a workbook. Open it and save it as xlsx.")
    wanted = layout.named_columns
    if suffix in (".csv", ".xls"):
        return [delimited.read_delimited(text, name, wanted, tabs=False)]
    if suffix == ".tsv" or needs_columns or wanted or delimited.is_tabbed(text):
        return [delimited.read_delimited(text, name, wanted, tabs=True)]
    return text


def as_grids(content: list[Grid] | str) -> list[Grid]:
    if isinstance(content, str):
        return [
            Grid([Line(n, [line]) for n, line in delimited.numbered_lines(content)], plain=True)
        ]
    return content


def _decode(data: bytes, encoding: str | None, name: str) -> str:
    if not data:
        return ""
    not_text = InputError(
        f"{name} is not text in UTF-8, UTF-16, GB18030 or Big5. "
        "Give a text file or a workbook, or name the encoding with `Layout.encoding`."
    )
    if encoding is None:
        found = chardet.detect(
            data, include_encodings=_ENCODINGS, no_match_encoding="utf-8", max_bytes=len(data)
        )["encoding"]
        if found is None:
            raise not_text
        encoding = "cp950" if found.lower().startswith("big5") else found  # Windows's own Big5
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or gb18030.") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line} is not valid {encoding}. "
            "Save the file as UTF-8, or name its encoding with `Layout.encoding`."
        ) from error
    if len(_BINARY.findall(text, 0, 4096)) > 2:
        raise not_text
    return text.replace("\ufeff", "")  # files that were joined have several byte order marks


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

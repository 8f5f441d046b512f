"""From a file to its grids, by what it holds and then by its name."""

import re
from os import PathLike
from pathlib import Path

import chardet

from dedup.errors import InputError
from dedup.files import delimited, objects
from dedup.files.grid import Grid, Line
from dedup.files.layout import Layout
from dedup.files.limits import PARQUET_SIGNATURE, STANDARD_INPUT, WORKBOOK_SIGNATURES, read_bytes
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
        from dedup.files.workbook import read_workbook

        return read_workbook(data, name)
    if data.startswith(PARQUET_SIGNATURE) and data.endswith(PARQUET_SIGNATURE):
        return [objects.read_parquet(data, name)]

    text, suffix = _decode(data, layout.encoding, name), Path(file).suffix.lower()
    if is_blank(text):
        return []
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return [objects.read_json(text, name)]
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

"""From a file to its grids, by what it holds and then by its name."""

import re
import sys
from os import PathLike
from pathlib import Path

import chardet

from dedup.defaults import MAX_FILE_BYTES
from dedup.errors import InputError
from dedup.files import delimited, objects
from dedup.files.grid import Grid
from dedup.files.layout import Layout
from dedup.text import is_blank

File = str | PathLike[str]

STANDARD_INPUT = "-"
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5".split()
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BINARY = re.compile(r"[\x00-\x08]")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def name_of(file: File) -> str:
    return "standard input" if file == STANDARD_INPUT else str(file)


def read_grids(file: File, layout: Layout, *, needs_columns: bool = False) -> list[Grid]:
    name, data = name_of(file), _read_bytes(file)
    if data.startswith(_WORKBOOK_SIGNATURES):
        from dedup.files.workbook import read_workbook

        return read_workbook(data, name)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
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
    return [delimited.read_lines(text)]


def _read_bytes(file: File) -> bytes:
    try:
        if file == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(file).open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {file}. Check its name and folder.") from error
    except IsADirectoryError as error:
        raise InputError(f"{file} is a folder. Name the files in it.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name_of(file)}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name_of(file)} is over {MAX_FILE_BYTES >> 20} MB. Split it.")
    return data


def _decode(data: bytes, encoding: str | None, name: str) -> str:
    if not data:
        return ""
    not_text = InputError(
        f"{name} is not text in UTF-8, UTF-16, GB18030 or Big5. "
        "Give a text file or a workbook, or name the encoding with --encoding."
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
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from error
    if len(_BINARY.findall(text, 0, 4096)) > 2:
        raise not_text
    return text.replace("\ufeff", "")  # files that were joined have several byte order marks

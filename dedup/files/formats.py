"""From a file to a `Document`: its bytes, its format and its cells.

The format is told by content, and then by name.
"""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

import chardet

from dedup.errors import InputError
from dedup.files import delimited
from dedup.files.layout import Layout
from dedup.files.limits import PARQUET_SIGNATURE, STANDARD_INPUT, WORKBOOK_SIGNATURES, read_bytes
from dedup.files.objects import read_json
from dedup.files.table import Grid, Line
from dedup.text import is_blank

File = str | PathLike[str]
Format = Literal["lines", "labelled lines", "delimited", "json", "jsonl", "workbook", "parquet"]

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5".split()
_UTF8_CHINESE = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){3}")
_BINARY = re.compile(r"[\x00-\x08]")
_LOST_TEXT = re.compile(r"(?<![A-Za-z?])\?{3}")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_HTML = re.compile(r"\s*<(\?xml|!doctype|!--|html|head|meta|body|style|table)\b", re.IGNORECASE)
_YAML = re.compile(r"^(nlu:\s*$|\s*- intent: )", re.MULTILINE)
_HEADING = re.compile(r"^(#{1,6} |```)", re.MULTILINE)
_MARKDOWN = re.compile(r"^\s*(#{1,6} |```|[-*+>] |\||\*\*)", re.MULTILINE)


class Upload(NamedTuple):
    """A file's name and content, where it has no path."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Document:
    name: str
    data: bytes
    format: Format
    parsed: list[Grid] | None = None  # lines are parsed late, since few may be needed
    encoding: str = ""  # one that keeps a byte order mark
    text: str = ""  # without byte order marks

    @cached_property
    def grids(self) -> list[Grid]:
        if self.parsed is not None:
            return self.parsed
        lines = [Line(number, [line]) for number, line in delimited.numbered_lines(self.text)]
        return [Grid(lines, plain=True)]


def name_of(file: File | Upload) -> str:
    if isinstance(file, Upload):
        return file.name
    return "standard input" if file == STANDARD_INPUT else str(file)


def read_document(file: File | Upload, layout: Layout, *, needs_columns: bool = False) -> Document:
    name = name_of(file)
    data = read_bytes(file.data if isinstance(file, Upload) else file, name)
    if data.startswith(WORKBOOK_SIGNATURES):
        from dedup.files.excel import read_workbook

        return Document(name, data, "workbook", read_workbook(data, name))
    if data.startswith(PARQUET_SIGNATURE) and data.endswith(PARQUET_SIGNATURE):
        from dedup.files.parquet import read_parquet

        return Document(name, data, "parquet", [read_parquet(data, name)])
    text, encoding = _decode(data, layout.encoding, name)
    format, grids = _parse(text, name, layout.named_columns, needs_columns)
    return Document(name, data, format, grids, encoding, text)


def _parse(
    text: str, name: str, wanted: list[str], needs_columns: bool
) -> tuple[Format, list[Grid] | None]:
    suffix = Path(name).suffix.lower()
    if is_blank(text):
        return "lines", []
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        grid, by_line = read_json(text, name)
        return "jsonl" if by_line else "json", [grid]
    _refuse_markup(text[:5000], name, suffix)
    if suffix not in (".csv", ".tsv") and (labelled := delimited.read_labelled_lines(text)):
        return "labelled lines", [labelled]
    tabs = suffix not in (".csv", ".xls")
    if not tabs or suffix == ".tsv" or needs_columns or wanted or delimited.is_table(text):
        return "delimited", [delimited.read_delimited(text, name, wanted, tabs)]
    return "lines", None


def _refuse_markup(start: str, name: str, suffix: str) -> None:
    if _HTML.match(start) or suffix in (".html", ".htm", ".xml"):
        raise InputError(f"{name} is a web page or XML, not a table. Open it and save it as xlsx.")
    if suffix in (".csv", ".tsv"):
        return
    if suffix in (".yml", ".yaml") or _YAML.search(start):
        kind = "YAML"
    elif (suffix in (".md", ".markdown") and _MARKDOWN.search(start)) or (
        _HEADING.match(start.lstrip()) and len(_HEADING.findall(start)) > 1
    ):
        kind = "Markdown"
    else:
        return
    raise InputError(
        f"{name} is {kind}, which dedup does not read. "
        "Give a table with the columns 问题 and 答案, or one question a line."
    )


def _decode(data: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    encoding = encoding or _detect(data)
    not_text = InputError(
        f"{name} is not text in UTF-8, UTF-16, GB18030 or Big5. "
        "Give a text file or a workbook, or name the encoding with `Layout.encoding`."
    )
    if encoding is None:
        raise not_text
    try:
        encoding = _keeping_the_mark(codecs.lookup(encoding).name, data)
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or gb18030.") from error
    except UnicodeDecodeError as error:
        line = len(delimited.LINE_BREAK.split(data[: error.start].decode(encoding, "replace")))
        raise InputError(
            f"{name}, line {line} is not valid {encoding}: it has a sign that {encoding} lacks, "
            "such as €, or is in another encoding. Save the file as UTF-8, or name its encoding "
            "with `Layout.encoding`."
        ) from error
    if len(_BINARY.findall(text, 0, 4096)) > 2:
        raise not_text
    _refuse_lost_text(text, name)
    return text.replace("\ufeff", ""), encoding  # files that were joined have several marks


def _detect(data: bytes) -> str | None:
    """By the lines that are not ASCII, since the others only mislead."""
    if b"\0" not in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # One line of Chinese in UTF-8 is proof. GB18030 would accept it, and garble it.
        chinese = (line for line in data.splitlines() if _UTF8_CHINESE.search(line))
        if any(line.decode(errors="ignore").encode() == line for line in chinese):
            return "utf-8"
        data = b"\n".join(line for line in data.splitlines() if not line.isascii()) or data
    # Windows writes € as a byte that no candidate has.
    sample = data if b"\0" in data else re.sub(rb"(?<![\x80-\xff])\x80", b"", data)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, no_match_encoding="gb18030", max_bytes=len(data) + 1
    )["encoding"]
    return "cp950" if found == "Big5" else "utf-8" if found == "ascii" else found


def _keeping_the_mark(codec: str, data: bytes) -> str:
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-{'be' if data.lstrip(bytes(1)).startswith(codecs.BOM_BE) else 'le'}"
    return codec.removesuffix("-sig")


def _refuse_lost_text(text: str, name: str) -> None:
    if not (text.isascii() and "???" in text):
        return
    lines = text.splitlines()
    lost, asking = sum(map(bool, map(_LOST_TEXT.search, lines))), sum("?" in n for n in lines)
    if lost >= max(asking / 2, len(lines) / 10):
        raise InputError(
            f"{name} has ???? where its Chinese should be. PowerShell 5.1 does that to what it "
            "pipes: name the file instead. So does saving in a Western encoding: save as UTF-8."
        )

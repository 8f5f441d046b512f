"""From a file to a `Document`: its bytes, its format and its cells.

The format is told by content, and then by name.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from dedup.errors import InputError
from dedup.files import column_names, delimited
from dedup.files.decoding import decode
from dedup.files.layout import Layout
from dedup.files.limits import PARQUET_SIGNATURE, STANDARD_INPUT, WORKBOOK_SIGNATURES, read_bytes
from dedup.files.objects import read_json
from dedup.files.table import Grid, Line
from dedup.text import is_blank

File = str | PathLike[str]
Format = Literal["lines", "labelled lines", "delimited", "json", "jsonl", "workbook", "parquet"]

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_HTML = re.compile(r"\s*<(\?xml|!doctype|!--|html|head|meta|body|style|table)\b", re.IGNORECASE)
_RASA = re.compile(r"^\s*- intent: .*\s+(examples|metadata):", re.MULTILINE)
_MARKDOWN = (".md", ".markdown")
_HEADING = re.compile(r"^(#{1,6} |```)", re.MULTILINE)
_MARKUP = re.compile(r"\s*(#{1,6} |```|[-*+>] |\||\*\*|<.*>\s*$)")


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
    text, encoding = decode(data, layout.encoding, name)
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
    lines = [line for _, line in delimited.numbered_lines(start)]
    # Questions about markup may begin with it, so the file as a whole decides.
    is_plain = column_names.mostly_ask(["" if _MARKUP.match(line) else line for line in lines])
    if (_HTML.match(start) and not is_plain) or suffix in (".html", ".htm", ".xml"):
        raise InputError(f"{name} is a web page or XML, not a table. Open it and save it as xlsx.")
    if suffix in (".csv", ".tsv"):
        return
    has_headings = len(_HEADING.findall(start)) > max(1, len(lines) / 20)
    if suffix in (".yml", ".yaml") or _RASA.search(start):
        kind = "YAML"
    elif any(map(_MARKUP.match, lines)) if suffix in _MARKDOWN else has_headings and not is_plain:
        kind = "Markdown"
    else:
        return
    raise InputError(
        f"{name} is {kind}, which dedup does not read. "
        "Give a table with the columns 问题 and 答案, or one question a line."
    )

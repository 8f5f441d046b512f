"""Lets a file of one question a line be read on from where an earlier reading ended.

A bookmark is the length of the text that was read, and a digest of it.
"""

import re
from hashlib import sha256
from importlib.metadata import version

from dedup.files.delimited import numbered_lines
from dedup.files.grid import Grid, Line
from dedup.files.layout import Layout
from dedup.text import is_blank

_LINE = re.compile(r"[^\r\n]+")


def read_lines(text: str, layout: Layout, since: str | None) -> Grid:
    """Only the lines past the bookmark, if all before it is as it was. Otherwise all of them."""
    # A bookmark stands before a line's break, since the last line may get one only later.
    end = len(text.rstrip("\r\n"))
    start = min(int(since.partition(":")[0]), end) if since else 0
    # Other options, or another version's rules, may find other questions in the same text.
    digest = sha256(f"{version('qdedup')} {layout!a}".encode())
    digest.update(_as_bytes(text[:start]))
    resumed = since == f"{start}:{digest.hexdigest()}" and text[start : start + 1] in "\r\n"
    digest.update(_as_bytes(text[start:end]))
    bookmark = f"{end}:{digest.hexdigest()}"
    if not resumed:
        return Grid(_lines(text, 0), plain=True, bookmark=bookmark)
    breaks = text.count("\n", 0, start) + text.count("\r", 0, start) - text.count("\r\n", 0, start)
    first = next(line[0] for line in _LINE.finditer(text) if not is_blank(line[0]))
    lines = [Line(0, [first]), *_lines(text[start:], breaks)]
    return Grid(lines, plain=True, bookmark=bookmark, resumed=True)


def _lines(text: str, before: int) -> list[Line]:
    return [Line(before + number, [line]) for number, line in numbered_lines(text)]


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")

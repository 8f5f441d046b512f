"""JSON and JSON Lines: their rows as a grid, and where each row and field stands in the text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.column_names import ANSWER, QUESTION, SIMILAR, STANDARD
from dedup.files.delimited import numbered_lines
from dedup.files.limits import MAX_DEPTH, check_shape
from dedup.files.table import ABSENT, Grid, Line

KEY_COLUMN = "(key)"  # of an object that holds its rows by name

_BETWEEN = re.compile(r"[\s\ufeff,:]*")


def _number(digits: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    exact = len(digits) < 16 and "e" not in digits.lower()
    return (
        float(digits)
        if exact or Decimal(repr(float(digits))) == Decimal(digits)
        else Decimal(digits)
    )


_DECODER = json.JSONDecoder(strict=False, parse_float=_number)


class Member(NamedTuple):
    """An item of an array, or a key and its value, by their places in the text."""

    key: str | None
    start: int
    value_start: int
    end: int


def read_json(text: str, file: str) -> tuple[Grid, bool]:
    """One document or one a line, whatever the file's name says. Also whether it is by line."""
    lines = numbered_lines(text)
    try:
        if len(lines) > 1 and _parses(lines[0][1]):
            return grid_of(((n, _parse(line, file, n)) for n, line in lines), file), True
        document = _parse(text, file, 1)
    except RecursionError:
        raise _too_deep(file) from None
    if is_too_deep([document]):
        raise _too_deep(file)
    _refuse_columns(document, file)
    if (path := _path_to_rows(document)) is None:
        return grid_of([(1, document)], file), False
    for key in path:
        document = document[key]
    if isinstance(document, dict):
        document = [{KEY_COLUMN: key, **row} for key, row in document.items()]
    return grid_of(enumerate(document, 1), file), False


def _path_to_rows(document: Any) -> list[str] | None:
    """The keys of any wrapper. None where the document is itself the one row."""
    if not isinstance(document, dict):
        return [] if isinstance(document, list) else None
    inner = [value for value in document.values() if isinstance(value, dict)]
    if len(inner) == len(document) > 1 and all(row.keys() & inner[0].keys() for row in inner):
        return []
    if _is_row(document):
        return None
    found = [
        (_rank(key, reduce(getitem, path, value)), [key, *path])
        for key, value in document.items()
        if (path := _path_to_rows(value)) is not None
    ]
    best = [path for rank, path in found if rank == max(found)[0] > 0]
    return best[0] if len(best) == 1 else None


def _is_row(fields: dict[str, Any]) -> bool:
    """A wrapper has neither an answer nor phrasings beside its list."""
    named = (column_names.matching(list(fields), kind) for kind in (ANSWER, SIMILAR))
    return len(fields) > 1 and any(named) and any(isinstance(v, str) for v in fields.values())


def _refuse_columns(fields: Any, file: str) -> None:
    """As one row, a list of questions beside a list of answers would be a single entry."""
    values = fields.values() if isinstance(fields, dict) else ()
    lengths = {len(value) if isinstance(value, list) else 0 for value in values}
    if len(values) > 1 and len(lengths) == 1 and min(lengths) > 1:
        raise InputError(f"{file} holds a list for each column. Give a list of rows.")


def _rank(key: str, rows: Any) -> int:
    """How likely it is that this list, of those in a wrapper, holds the questions."""
    first = next(iter(rows.values() if isinstance(rows, dict) else rows), None)
    if not isinstance(first, dict):
        is_named = column_names.is_a(QUESTION, key) or key in ("data", "texts", "sentences")
        return int(isinstance(first, str) and is_named)
    if not first.keys().isdisjoint(("role", "from")):  # the turns of one conversation
        return 0
    return 2 + any(column_names.matching(list(first), kind) for kind in (STANDARD, QUESTION))


def grid_of(numbered: Iterable[tuple[int, Any]], file: str) -> Grid:
    items = list(numbered)
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))
    check_shape(len(items), len(keys), file)
    if is_too_deep([item for _, item in items]):
        raise _too_deep(file)

    def values(item: Any) -> list[Any]:
        if isinstance(item, dict):
            return [item.get(key, ABSENT) for key in keys]
        is_row = isinstance(item, list) and not (item and isinstance(item[0], dict))
        return item if is_row else [item]

    lines = [line for n, item in items if not (line := Line(n, values(item))).is_empty()]
    names = list(map(str, keys)) or None
    return Grid(lines, keys=names, plain=all(isinstance(item, str) for _, item in items))


def _parses(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except ValueError:
        return False
    return True


def _parse(text: str, file: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, ArithmeticError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise InputError(f"{file}, line {line} is not valid JSON ({cause}). Mend it.") from error


def is_too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        holders = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        level = [value for holder in holders for value in holder]
    return bool(level)


def _too_deep(file: str) -> InputError:
    return InputError(f"{file} is nested over {MAX_DEPTH} deep. Give a flat list of rows.")


def row_members(text: str) -> list[Member] | None:
    """The rows of a valid document, in order. None where it is itself the one row."""
    start = _skip(text, 0)
    if (path := _path_to_rows(_DECODER.raw_decode(text, start)[0])) is None:
        return None
    for key in path:
        start = {member.key: member for member in _members(text, start)}[key].value_start
    rows = list(_members(text, start))
    if len(names := [row.key for row in rows if row.key is not None]) > len(set(names)):
        raise InputError("Two rows of this JSON object have one key. Rename one of them.")
    return rows


def with_field(text: str, keys: Sequence[str], value: Any, start: int = 0) -> str:
    """An object's text with one field set, and every other character as it was."""
    start = _skip(text, start)
    members = list(_members(text, start))
    member = {member.key: member for member in members}.get(keys[0])
    if member and len(keys) > 1 and text[member.value_start] == "{":
        return with_field(text, keys[1:], value, member.value_start)
    for key in reversed(keys[1:]):
        value = {key: value}
    if member:
        return text[: member.value_start] + dumps(value) + text[member.end :]
    end = members[-1].end if members else start + 1
    return f"{text[:end]}{', ' * bool(members)}{dumps(keys[0])}: {dumps(value)}{text[end:]}"


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _members(text: str, opening: int) -> Iterator[Member]:
    place = _skip(text, opening + 1)
    while text[place] not in "]}":
        key, start = None, place
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, place)
            place = _skip(text, end)
        end = _DECODER.raw_decode(text, place)[1]
        yield Member(key, start, place, end)
        place = _skip(text, end)


def _skip(text: str, place: int) -> int:
    return place + len(match[0]) if (match := _BETWEEN.match(text, place)) else place

"""JSON and JSON Lines: their rows as a grid, and where each row and field stands in the text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from dedup.errors import InputError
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
    paths = [
        [key, *path]
        for key, value in document.items()
        if (path := _path_to_rows(value)) is not None
        and (isinstance(value, dict) or _are_rows(value))
    ]
    return paths[0] if len(paths) == 1 else None


def _are_rows(items: list[Any]) -> bool:
    """Not the turns of one conversation, or the replies of one entry."""
    first = items[0] if items else None
    return isinstance(first, dict) and first.keys().isdisjoint(("role", "from", "rtype"))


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

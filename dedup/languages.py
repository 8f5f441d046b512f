"""Reports and messages in Chinese. `zh.toml` has the words, and explains its templates."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import get_args

from dedup.errors import InputError
from dedup.results import Language

_FIELD = re.compile(r"\{(\d+)(?::([\w,]+))?\}")
_NUMBERS = {"number": re.compile(r"([\d,]+)"), "count": re.compile(r"([\d,]+) [a-z]+")}
_DEEPEST = 10  # parts within parts, which a user's text could otherwise nest without end


def check_language(language: str) -> None:
    if language not in get_args(Language):
        raise InputError(f"The language is en or zh, not {language!r}.")


def heading(name: str, language: Language) -> str:
    """For a report's column, or one of the fixed values in it. Its English name is its key."""
    return _catalogue()["headings"][name] if language == "zh" else name


def translate(message: str, language: Language, kind: str = "messages") -> str:
    """One of dedup's messages, by its English template. Any other text stays as it is.

    `kind` names the table of `zh.toml` to look in.
    """
    return _by_template(message, kind, _DEEPEST) if language == "zh" else message


def _by_template(text: str, kinds: str, depth: int) -> str:
    if kinds == "lines" and "\n" in text:
        return "\n".join(_by_template(line, kinds, depth) for line in text.split("\n"))
    for kind in kinds.split(",") if kinds and depth else ():
        for fixed, chinese in _templates(kind):
            parts = _between(fixed, text)
            if parts is not None and (filled := _fill(chinese, parts, depth - 1)) is not None:
                return filled
    return text


def _between(fixed: list[str], text: str) -> list[str] | None:
    """What stands between the fixed words. One pass, where a regex would backtrack."""
    if len(fixed) == 1:
        return [] if text == fixed[0] else None
    first, *middle, last = fixed
    start, end, parts = len(first), len(text) - len(last), []
    if start > end or not (text.startswith(first) and text.endswith(last)):
        return None
    for words in middle:
        if (found := text.find(words, start, end)) < 0:
            return None
        parts.append(text[start:found])
        start = found + len(words)
    return [*parts, text[start:end]]


def _fill(chinese: str, parts: list[str], depth: int) -> str | None:
    """None where a part is not the number that the template expects."""
    numbers = {}
    for position, kind in _FIELD.findall(chinese):
        if kind in _NUMBERS:
            if not (number := _NUMBERS[kind].fullmatch(parts[int(position)])):
                return None
            numbers[position] = number[1]
    return _FIELD.sub(
        lambda field: numbers.get(field[1]) or _by_template(parts[int(field[1])], field[2], depth),
        chinese,
    )


@cache
def _templates(kind: str) -> list[tuple[list[str], str]]:
    """First those that wrap another of their kind, the outermost first. Then the most specific."""

    def order(template: tuple[list[str], str]) -> tuple[bool, bool, int]:
        fixed, chinese = template
        wraps = f":{kind}" in chinese
        return wraps, wraps and bool(fixed[0]), sum(map(len, fixed))

    templates = ((english.split("{}"), chinese) for english, chinese in _catalogue()[kind].items())
    return sorted(templates, key=order, reverse=True)


@cache
def _catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text("utf-8"))

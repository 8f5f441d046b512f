"""Reports and messages in Chinese. `zh.toml` has the words."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, get_args

from dedup.errors import InputError
from dedup.results import Language

_FIELD = re.compile(r"\{\d*\}")


def check_language(language: str) -> None:
    if language not in get_args(Language):
        raise InputError(f"The language is en or zh, not {language!r}.")


def heading(name: str, language: Language) -> str:
    """For a report's column, or one of the fixed values in it. Its English name is its key."""
    return str(_catalogue()["headings"][name]) if language == "zh" else name


def translate(message: str, language: Language) -> str:
    """One of dedup's messages, by its English template. Any other text stays as it is."""
    return _by_template(message, "messages") if language == "zh" else message


def _by_template(text: str, kind: str) -> str:
    for pattern, chinese in _templates(kind):
        if match := pattern.fullmatch(text):
            # A place, such as "faq.xlsx, row 3", is a phrase within the message.
            return chinese.format(*(_by_template(part, "phrases") for part in match.groups()))
    return _by_template(text, "phrases") if kind == "messages" else text


@cache
def _templates(kind: str) -> list[tuple[re.Pattern[str], str]]:
    """The most specific first."""
    ordered = sorted(_catalogue()[kind].items(), key=lambda each: -len(_FIELD.sub("", each[0])))
    return [
        (re.compile("(.*?)".join(map(re.escape, _FIELD.split(english))), re.DOTALL), chinese)
        for english, chinese in ordered
    ]


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text("utf-8"))

"""The text in a cell that holds structure: a list, an object, a conversation or rich text."""

import ast
import html
import json
import re
from contextlib import suppress
from typing import Any

from dedup.files.table import as_text
from dedup.text import is_blank

_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
# numpy writes its lists without commas.
_LIST_OF_STRINGS = re.compile(rf"\[\s*(?:(?:{_STRING.pattern})[\s,]*)*\]")
_OBJECTS = re.compile(r"""(\[\s*){0,2}\{\s*["'].*[}\]]""", re.DOTALL)
_RICH_TEXT = re.compile(
    r"<(p|div|span|b|strong|font)\b[^<>]*>.*</\1>(\s|&nbsp;|<br ?/?>)*", re.DOTALL
)

_TEXT_KEYS = ("content", "text", "value", "question", "answer")
_USERS = ("user", "human")


def is_plain(value: Any) -> bool:
    """Text that can be no list, object or markup."""
    return isinstance(value, str) and not value.startswith(("[", "{", "<"))


def parsed(value: Any) -> Any:
    """A list or object that was saved as text, as pandas saves them. Any other value as it is."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    text = value.strip()
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        if _LIST_OF_STRINGS.fullmatch(text):
            return [_literal(string) for string in _STRING.findall(text)]
        if _OBJECTS.fullmatch(text):
            return _literal(text)
    return value


def _literal(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return ast.literal_eval(text)


def texts_in(value: Any) -> list[str] | None:
    """Each item's text. None where an object does not say which of its fields is the text."""
    if isinstance(value, dict):
        key = next((key for key in _TEXT_KEYS if value.get(key) is not None), None)
        return None if key is None else texts_in(value[key])
    if not isinstance(value, list):
        return [as_text(value)]
    items = list(map(texts_in, value))
    return None if None in items else [text for item in items for text in item or ()]


def answer_text(value: Any) -> str:
    """A list of replies is one answer. What has no text of its own is kept as JSON."""
    if is_plain(value):
        return str(value)
    texts = texts_in(parsed(value))
    return as_text(value) if texts is None else "\n".join(texts)


def without_markup(text: str) -> str:
    """What an editor of rich text shows."""
    if not (text.startswith("<") and _RICH_TEXT.fullmatch(text.strip())):
        return text
    return html.unescape(re.sub(r"<[^<>]*>", "", text))


def is_conversation(value: Any) -> bool:
    """ShareGPT's or OpenAI's list of turns."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and not first.keys().isdisjoint(("role", "from", "human"))


def user_turns(conversation: list[Any]) -> list[str]:
    """A picture or a sound stands as its address, since it too tells two questions apart."""
    turns = []
    for turn in (turn for turn in conversation if isinstance(turn, dict)):
        if "human" in turn or str(turn.get("role") or turn.get("from")).lower() in _USERS:
            said = turn.get("human") or turn.get("content") or turn.get("value")
            parts = said if isinstance(said, list) else [said]
            turns.append("\n".join(map(answer_text, parts)))
    return [turn for turn in turns if not is_blank(turn)]


def earlier_question(turn: Any) -> str:
    """Of Alpaca's history, whose turns are pairs. One of another shape counts whole."""
    return answer_text(turn[:1]) if isinstance(turn, list) else as_text(turn)

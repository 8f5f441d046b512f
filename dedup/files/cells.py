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
_OTHER_ROLES = {
    *"assistant gpt chatgpt bing bard model bot ai agent 助手 客服".split(),
    *"system developer 系统 tool tool_call function function_call observation".split(),
}
_KNOWN_ROLES = {"user", "human", "prompter", "customer", "用户", "客户", *_OTHER_ROLES}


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
    return any(not turn.keys().isdisjoint(("role", "from", "human")) for turn in _turns(value))


def has_known_role(value: Any) -> bool:
    """A list of comments or sources may also say who each is from."""
    return any(_role(turn) in _KNOWN_ROLES for turn in _turns(value))


def user_turns(conversation: list[Any]) -> list[str]:
    """A turn of an unknown role counts, and a picture or a sound stands as its address.

    Without them, rows that ask different things would look the same.
    """
    turns = []
    for turn in _turns(conversation):
        if _role(turn) not in _OTHER_ROLES:
            said = next(filter(None, map(turn.get, ("human", *_TEXT_KEYS))), None)
            parts = said if isinstance(said, list) else [said]
            turns.append("\n".join(map(answer_text, parts)))
    return [turn for turn in turns if not is_blank(turn)]


def _turns(value: Any) -> list[dict[str, Any]]:
    return [turn for turn in value if isinstance(turn, dict)] if isinstance(value, list) else []


def _role(turn: dict[str, Any]) -> str:
    return "human" if "human" in turn else str(turn.get("role") or turn.get("from")).strip().lower()


def earlier_question(turn: Any) -> str:
    """Of Alpaca's history, whose turns are pairs. One of another shape counts whole."""
    return answer_text(turn[:1]) if isinstance(turn, list) else as_text(turn)

"""Words, by jieba. It loads slowly, so it stays off the encoding path."""

import warnings
from functools import cache
from typing import Any

from dedup.text import normalise


def cut(text: str) -> list[str]:
    """The words of a text. Joined, they are the text."""
    return list(_tokenizer().cut(text))


def mark_differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Each word of `text`, and whether `other` lacks it."""
    known = normalise(other)
    words = cut(text)
    return [(w, any(map(str.isalnum, w)) and normalise(w) not in known) for w in words]


@cache
def _tokenizer() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    # jieba's own start-up logs, and trusts a cache in the shared temporary folder.
    # Reading its dictionary directly is as quick, and writes nothing.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer

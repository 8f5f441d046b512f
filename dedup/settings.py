"""Checks of the arguments that several calls share."""

from collections.abc import Iterable
from typing import Literal, get_args

from dedup.defaults import MAX_MATCHES
from dedup.errors import InputError

Keep = Literal["first", "longest", "frequent"]


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, such as 0.85, not {threshold:g}.")


def check_matches(k: int) -> None:
    if not 1 <= k <= MAX_MATCHES:
        raise InputError(f"k must be from 1 to {MAX_MATCHES:,}, not {k}.")


def check_keep(keep: str) -> None:
    if keep not in get_args(Keep):
        raise InputError(f"keep must be one of {', '.join(get_args(Keep))}, not {keep!r}.")


def check_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise InputError("Give a list of texts. One string would be read letter by letter.")
    return list(texts)

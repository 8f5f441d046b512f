"""Defaults, limits, the checks of shared arguments, and progress reports. All light to import."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, get_args

from dedup.errors import InputError

DATABASE = "dedup.db"
THRESHOLD = 0.85
MATCHES = 10
RERANKED = 20  # the nearest texts, for a query
MAX_LENGTH = 2000
MAX_NAME = 200  # characters of a scope or an id
MAX_METADATA_BYTES = 16 << 10  # of one record, as JSON
MAX_ANSWER = 100_000
MAX_UPLOAD_BYTES = 20 << 20
MAX_FILE_BYTES = 500 << 20
REVIEW_BAND = 0.15  # how far under the threshold `check` still asks for a look
REVIEW_THRESHOLD = 0.7  # where that band starts by default, and where the score maps put it
MAX_MATCHES = 1000
PRECISION = 0.95  # for which `evaluate` suggests a threshold
MISTAKES = 10
PAGE = 50  # items, in a review

Keep = Literal["first", "longest", "frequent"]

# Called with the name of a step, the units of it that are done, and their total.
Progress = Callable[[str, int, int], None]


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
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(
            f"Give a list of texts, not a {type(texts).__name__}: its values, or a column."
        )
    return list(texts)


def silent(step: str, done: int, total: int) -> None:
    """The default: report nothing."""

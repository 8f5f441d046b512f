"""The mistakes that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class DedupError(Exception):
    """The base of every error that dedup raises on purpose."""


class InputError(DedupError, ValueError):
    """A text, file or setting cannot be used."""


class TooLongError(InputError):
    """A text is over the limit. A file's other rows can still be used."""


class StaleError(InputError):
    """A decision was made from a view that other decisions have overtaken."""


class ModelError(DedupError):
    """A model is missing or damaged, or is not the one that the index uses."""


class DatabaseError(DedupError):
    """The index is missing, is not ours, or cannot be read or written."""


class NoIndexError(DatabaseError):
    """Nothing has been written there yet."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DedupError(
            f"This needs {error.name}, from the extra `{extra}`. "
            f'In dedup\'s folder, run: pip install ".[{extra}]"'
        ) from error

"""The mistakes that a user can mend. Each message names the cause and the remedy."""


class DedupError(Exception):
    """The base of every error that dedup raises on purpose."""


class InputError(DedupError, ValueError):
    """A text, file or setting cannot be used."""


class ModelError(DedupError):
    """A model is missing or damaged, or is not the one that the index uses."""


class DatabaseError(DedupError):
    """The index is missing, is not ours, or cannot be read or written."""

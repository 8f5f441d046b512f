"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the name of a step, the units of it that are done, and their total.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """The default: report nothing."""

"""Two texts, and whether they ask the same thing."""

from typing import NamedTuple


class LabelledPair(NamedTuple):
    a: str
    b: str
    same: bool

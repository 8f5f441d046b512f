"""Pairs of texts, and the files that hold them."""

from typing import NamedTuple


class LabelledPair(NamedTuple):
    a: str
    b: str
    same: bool

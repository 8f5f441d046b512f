"""Batches of similar length, so that little work goes into padding."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray


def length_batches(lengths: ArrayLike, tokens: int) -> Iterator[NDArray[np.intp]]:
    """Row numbers, longest first, in batches of at most `tokens` once padded (or of one row)."""
    sizes = np.asarray(lengths)
    order = np.argsort(-sizes, kind="stable")
    start = 0
    while start < len(order):
        end = start + max(1, tokens // int(sizes[order[start]]))
        yield order[start:end]
        start = end

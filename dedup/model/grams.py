"""Batches of text as arrays of code points, and hashes of their n-grams."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint64]


def without_spaces(texts: Iterable[str]) -> list[str]:
    """Spacing must not change a score, so no token or n-gram has any."""
    return [text.replace(" ", "") for text in texts]


def code_points(texts: Sequence[str]) -> Codes:
    """[texts, longest], padded with 0. Normalised text has no NUL."""
    spelled = np.array(without_spaces(texts), dtype=str)
    return spelled.view(np.uint32).reshape(len(texts), -1).astype(np.uint64)


def scramble(values: Codes) -> Codes:
    """SplitMix64's finaliser: one to one, 0 stays 0, and the same on every platform."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def gram_hashes(codes: Codes, longest: int) -> list[Codes]:
    """For n = 1 to `longest`, the hash of the n-gram at each place, or 0 where it overruns."""
    hashes = [scramble(codes)]
    for offset in range(1, longest):
        last = np.zeros_like(codes)
        last[:, :-offset] = codes[:, offset:]
        hashes.append(scramble(hashes[-1] + last) * (last != 0))
    return hashes

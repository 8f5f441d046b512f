"""Ceilings on a score, for the two faults that a pooling network has by its nature.

It cannot read a number's value, and text that both questions share drowns what differs.
"""

from collections.abc import Callable, Sequence

import numpy as np

from dedup.defaults import REVIEW_THRESHOLD
from dedup.model.calibration import DECIMALS, Scores
from dedup.model.quantities import find_conflict
from dedup.model.shared_text import remainder
from dedup.text import is_foreign

Scorer = Callable[[Sequence[str], Sequence[str]], Scores]

# Scores from here up are pressed in under the review band, so that they keep their order.
_PRESSED_FROM = 0.6


def guarded(pairs: Sequence[tuple[str, str]], scores: Scores, network: Scorer) -> Scores:
    """The scores of whole texts, lowered where numbers conflict or the rest scores lower."""
    pairs = [(x, y) if x < y else (y, x) for x, y in pairs]
    lowered = np.minimum(scores, _of_remainders(pairs, network))
    close = np.flatnonzero(lowered > _PRESSED_FROM).tolist()
    conflicting = [row for row in close if find_conflict(*pairs[row])]
    pressed = np.interp(
        lowered[conflicting], [_PRESSED_FROM, 1], [_PRESSED_FROM, REVIEW_THRESHOLD - 0.01]
    )
    lowered[conflicting] = pressed.round(DECIMALS)
    return lowered


def _of_remainders(pairs: Sequence[tuple[str, str]], network: Scorer) -> Scores:
    # Its lengths are in Chinese characters, so it would cut other languages into nonsense.
    parts = [
        (row, part)
        for row, (a, b) in enumerate(pairs)
        if (rest := remainder(a, b)) and not (is_foreign(a) and is_foreign(b))
        for part in rest
    ]
    ceilings = np.ones(len(pairs))
    if parts:
        rows, rests = zip(*parts, strict=True)
        np.minimum.at(ceilings, list(rows), network(*zip(*rests, strict=True)))
    return ceilings

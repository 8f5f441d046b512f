"""Token states kept between pairs, so that a text with many partners is read once."""

import threading
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from dedup.model.engine import Reading

MOST_TOKENS = 2_000_000  # 380 MB for the bundled model, taken only as it is used


class Readings:
    """The tokens of many texts, end to end. When it is full it starts again."""

    def __init__(self, capacity: int = MOST_TOKENS) -> None:
        self._capacity = capacity
        self._spans: dict[str, tuple[int, int]] = {}
        self._turn = threading.Lock()
        self._end = 1  # row 0 is padding
        self._tokens = np.zeros((0, 4), np.int64)
        self._states = np.zeros((0, 0))

    def make_room(self, texts: Iterable[str]) -> list[str]:
        """Returns those of the texts that have to be read and added."""
        wanted = dict.fromkeys(texts)
        missing = [text for text in wanted if text not in self._spans]
        if self._end + sum(map(len, missing)) <= self._capacity:
            return missing
        self._spans, self._end = {}, 1
        self._capacity = max(self._capacity, 1 + sum(map(len, wanted)))
        return list(wanted)

    def add(self, texts: Sequence[str], reading: Reading) -> None:
        """Several threads may add at once."""
        real = np.flatnonzero(reading.tokens[0])
        lengths = np.count_nonzero(reading.tokens[0], axis=1)
        with self._turn:
            if len(self._states) < self._capacity:
                width, kind = reading.states.shape[2], reading.states.dtype
                self._tokens = np.zeros((self._capacity, 4), np.int64)
                self._states = np.zeros((self._capacity, width), kind)
            rows = slice(self._end, self._end + len(real))
            self._end = rows.stop
        self._tokens[rows] = reading.tokens.reshape(4, -1).T[real]
        self._states[rows] = reading.states.reshape(reading.tokens[0].size, self._states.shape[1])[
            real
        ]
        starts = rows.start + lengths.cumsum() - lengths
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        self._spans.update(zip(texts, spans, strict=True))

    def batch(self, texts: Sequence[str]) -> Reading:
        starts, lengths = np.array([self._spans[text] for text in texts]).T[:, :, None]
        offsets = np.arange(lengths.max())
        rows: NDArray[np.intp] = (starts + offsets) * (offsets < lengths)
        return Reading(np.moveaxis(self._tokens.take(rows, 0), 2, 0), self._states.take(rows, 0))

"""What a network learns from, and its batches, bucketed by length."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dedup.files.labelled import LabelledPair
from dedup.graph import components
from dedup.model.contrast import contrast_flags

TOKENS_PER_ROW = 24  # a batch of texts longer than this has fewer rows


@dataclass
class PairDataset:
    """Labelled pairs of normalised text, from one set."""

    pairs: Sequence[LabelledPair]
    epochs: float

    def __post_init__(self) -> None:
        # The network is symmetric. With the longer text first, both sides need little padding.
        sides = (sorted(pair[:2], key=len, reverse=True) for pair in self.pairs)
        self.pairs = [
            LabelledPair(a, b, p.same) for (a, b), p in zip(sides, self.pairs, strict=True)
        ]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.array([(len(pair.a), len(pair.b)) for pair in self.pairs])

    @cached_property
    def contrasts(self) -> NDArray[np.float32]:
        return contrast_flags([pair.a for pair in self.pairs], [pair.b for pair in self.pairs])

    @cached_property
    def clusters(self) -> NDArray[np.int64]:
        """[pairs, 2]: one number for texts that a chain of duplicates joins."""
        duplicates: dict[str, list[str]] = defaultdict(list)
        for a, b, same in self.pairs:
            duplicates[a] += [b] * same
            duplicates[b] += [a] * same
        found = components(duplicates, duplicates.__getitem__)
        numbers = {text: number for number, texts in enumerate(found) for text in texts}
        return np.array([(numbers[a], numbers[b]) for a, b, _ in self.pairs])


@dataclass
class VectorDataset:
    """Normalised texts, with the unit vectors that the tower should give them."""

    texts: Sequence[str]
    vectors: NDArray[np.float32] = field(repr=False)
    epochs: float
    weight: float = 1

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.array([(len(text), 0) for text in self.texts])


class Dataset(Protocol):
    epochs: float

    @property
    def lengths(self) -> NDArray[np.int64]:
        """[examples, 2]: of the longer text and of the other."""


class Batch(NamedTuple):
    dataset: Dataset
    rows: NDArray[np.intp]


def plan_batches(datasets: Sequence[Dataset], size: int, seed: int) -> list[Batch]:
    """A whole run: each batch from one dataset and of one length, the datasets evenly mixed."""
    rng = np.random.default_rng(seed)
    timed: list[tuple[float, Batch]] = []
    for dataset in datasets:
        batches: list[NDArray[np.intp]] = []
        for done in range(ceil(dataset.epochs)):
            count = ceil(len(dataset.lengths) * min(1, dataset.epochs - done))
            one_pass = _by_length(rng.permutation(len(dataset.lengths))[:count], dataset, size)
            batches += [one_pass[i] for i in rng.permutation(len(one_pass))]
        times = (np.arange(len(batches)) + rng.random(len(batches))) / max(len(batches), 1)
        timed += [(time, Batch(dataset, rows)) for time, rows in zip(times, batches, strict=True)]
    return [batch for _, batch in sorted(timed, key=lambda entry: entry[0])]


def _by_length(rows: NDArray[np.intp], dataset: Dataset, size: int) -> list[NDArray[np.intp]]:
    longer, shorter = dataset.lengths[rows].T
    # Coarse on the first key, so that the second still sorts something.
    rows = rows[np.lexsort((shorter, -np.floor(np.log(longer) * 6)))]
    batches = []
    while len(rows):
        longest = dataset.lengths[rows[:size], 0].max()
        count = max(1, min(size, size * TOKENS_PER_ROW // longest))
        batches.append(rows[:count])
        rows = rows[count:]
    return batches

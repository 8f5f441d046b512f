"""A tiny imitation of the reranker, which tells in a tenth of the time that a pair is hopeless.

It sees the tower's cosine, and which characters the two texts do and do not share.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.devices import processor_threads
from dedup.model.batching import length_batches
from dedup.model.cosine import Array
from dedup.model.lexicon import Floats

ROWS = 8192  # by code point, for unshared characters; as many again for shared ones
MEASURES = 4
LONGEST = 32  # it has learned from no longer text
BATCH_TOKENS = 16_384


@dataclass(frozen=True)
class Screen:
    weights: Mapping[str, NDArray[np.float16]]

    def ceilings(self, a: Sequence[str], b: Sequence[str], cosines: Floats) -> Floats:
        """For each pair, a cosine that the reranker very seldom passes."""
        ceilings = np.full(len(a), np.inf, np.float32)
        lengths = np.maximum(*(np.fromiter(map(len, side), int, len(side)) for side in (a, b)))
        short, weights = np.flatnonzero(lengths <= LONGEST), self._in_float32

        def screen_batch(places: NDArray[np.intp]) -> None:
            pairs = short[places].tolist()
            rows, measures = describe([a[i] for i in pairs], [b[i] for i in pairs], cosines[pairs])
            bags = weights["characters"].take(rows.T, 0).sum(0)
            likely, spread = forecast(weights, bags, measures).T
            ceilings[pairs] = likely + weights["caution"] * np.exp(spread)

        with ThreadPoolExecutor(processor_threads()) as pool:
            list(pool.map(screen_batch, length_batches(lengths[short], BATCH_TOKENS)))
        return ceilings

    @cached_property
    def _in_float32(self) -> dict[str, Floats]:
        return {name: values.astype(np.float32) for name, values in self.weights.items()}


def describe(a: Sequence[str], b: Sequence[str], cosines: Floats) -> tuple[NDArray[Any], Floats]:
    """Each character's row, where 0 is padding, and a few measures of each pair, scaled to 1."""
    # [characters, pairs], so that numpy's inner loops are long.
    x, y = (np.array(side, str).view(np.uint32).reshape(len(side), -1).T.copy() for side in (a, b))
    equal, codes = x[:, None] == y, np.vstack([x, y])
    shared, real = np.vstack([equal.any(1), equal.any(0)]), codes != 0
    rows = (1 + codes % (ROWS - 1) + shared * np.uint32(ROWS)) * real
    size, unshared = real.sum(0), (real & ~shared).sum(0)
    measures = 10 * cosines - 6.5, np.log(size) - 3, np.log1p(unshared) - 2, 3 * unshared / size - 1
    return rows.T, np.stack(measures, 1, dtype=np.float32)


def forecast(weights: Mapping[str, Array], bags: Array, measures: Array) -> Array:
    """[pairs, 2]: the reranker's likely cosine, and the log of its spread. In numpy or torch."""
    hidden = (bags + measures @ weights["measures"] + weights["bias"]).clip(min=0)
    hidden = (hidden @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    outputs: Array = hidden @ weights["output"] + weights["output_bias"]
    return outputs

"""Divides the space of vectors into cells, so that a search need open only the nearest."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from dedup_indexer.records import Ids, Vectors

EXACT_UP_TO = 30_000  # vectors; under this, exact search is about as quick
PROBES = 64  # the cells that one search opens
SAMPLES_PER_CELL = 32
ROUNDS = 6

Fetch = Callable[[Ids], Vectors]


def empty_index(ids: Ids, fetch: Fetch, dimensions: int) -> Any:
    """A FAISS index that suits these vectors: exact for few, and trained on a sample for many."""
    if len(ids) <= EXACT_UP_TO:
        return faiss.IndexFlatIP(dimensions)
    cells = cells_for(len(ids))
    count = min(len(ids), SAMPLES_PER_CELL * cells)
    sample = fetch(np.random.default_rng(0).choice(ids, count, replace=False)).astype(np.float32)
    # Four bits for every two dimensions, of the difference from the cell's centre.
    codes = dimensions // 2 if dimensions % 2 == 0 else dimensions
    index = faiss.index_factory(
        dimensions, f"IVF{cells},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT
    )
    index.quantizer.add(centres(sample, cells))
    index.nprobe = PROBES
    index.pq.cp.niter = ROUNDS
    index.pq.cp.min_points_per_centroid = 1  # or it writes advice to the terminal
    index.train(sample[:4096])
    return index


def cells_for(size: int) -> int:
    return round(2 * float(np.sqrt(size)))


def centres(sample: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Spherical k-means of a shuffled sample."""
    means = faiss.Kmeans(
        sample.shape[1], count, niter=ROUNDS, spherical=True, min_points_per_centroid=1
    )
    means.train(sample)
    found: NDArray[np.float32] = means.centroids
    return found


def regions(centres: NDArray[np.float32], count: int) -> Ids:
    """Numbers the cells' centres, so that each of `count` equal regions lies close together."""
    if count == 1 or not len(centres):
        return np.zeros(len(centres), np.int64)
    spread = centres - centres.mean(0)
    order = np.argsort(spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1])
    low, high = np.split(order, [len(centres) * (count // 2) // count])
    numbers = np.empty(len(centres), np.int64)
    numbers[low] = regions(centres[low], count // 2)
    numbers[high] = count // 2 + regions(centres[high], count - count // 2)
    return numbers

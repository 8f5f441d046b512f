"""Nearest neighbours in FAISS: exact for few vectors, and IVF with 4-bit fast-scan codes for many.

`Neighbours` is a growing set in memory, for jobs that compare a whole corpus with itself.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import faiss
import numpy as np
from numpy.typing import NDArray

from dedup_indexer.records import Ids, Vectors

EXACT_UP_TO = 30_000  # vectors; under this, exact search is about as quick
NPROBE = 64  # the inverted lists that one search scans
SAMPLES_PER_LIST = 32
ROUNDS = 6

Fetch = Callable[[Ids], Vectors]

Cosines = NDArray[np.float32]

REFINED = 4  # times k: the candidates from compact codes whose true cosines are compared
GPU_DEEPEST = 2048  # FAISS refuses a larger k on a GPU


def empty_index(ids: Ids, fetch: Fetch, dimensions: int) -> Any:
    """A FAISS index that suits these vectors: exact for few, and trained on a sample for many."""
    if len(ids) <= EXACT_UP_TO:
        return faiss.IndexFlatIP(dimensions)
    nlist = nlist_for(len(ids))
    count = min(len(ids), SAMPLES_PER_LIST * nlist)
    sample = fetch(np.random.default_rng(0).choice(ids, count, replace=False)).astype(np.float32)
    # Four bits for every two dimensions, of the difference from the list's centroid.
    codes = dimensions // 2 if dimensions % 2 == 0 else dimensions
    index = faiss.index_factory(
        dimensions, f"IVF{nlist},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT
    )
    index.quantizer.add(centroids(sample, nlist))
    index.nprobe = NPROBE
    index.pq.cp.niter = ROUNDS
    index.pq.cp.min_points_per_centroid = 1  # or it writes advice to the terminal
    index.train(sample[:4096])
    return index


def nlist_for(size: int) -> int:
    return round(2 * float(np.sqrt(size)))


def centroids(sample: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Spherical k-means of a shuffled sample."""
    means = faiss.Kmeans(
        sample.shape[1], count, niter=ROUNDS, spherical=True, min_points_per_centroid=1
    )
    means.train(sample)
    found: NDArray[np.float32] = means.centroids
    return found


def regions(centroids: NDArray[np.float32], count: int) -> Ids:
    """Numbers the centroids, so that each of `count` equal regions lies close together."""
    if count == 1 or not len(centroids):
        return np.zeros(len(centroids), np.int64)
    spread = centroids - centroids.mean(0)
    order = np.argsort(spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1])
    low, high = np.split(order, [len(centroids) * (count // 2) // count])
    numbers = np.empty(len(centroids), np.int64)
    numbers[low] = regions(centroids[low], count // 2)
    numbers[high] = count // 2 + regions(centroids[high], count - count // 2)
    return numbers


class Neighbourhood(Protocol):
    """It may miss a neighbour, but the cosines that it gives are true."""

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None: ...

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids]:
        """[queries, k] each, nearest first. Where there are too few, the id is -1."""


class Neighbours:
    def __init__(self, empty: Any, on_gpu: bool = False) -> None:
        """`empty` comes from `empty_index`. Only an exact one can be on a GPU."""
        self._index = empty
        if not isinstance(empty, faiss.IndexFlat):
            halves = faiss.ScalarQuantizer.QT_fp16
            whole = faiss.IndexScalarQuantizer(empty.d, halves, faiss.METRIC_INNER_PRODUCT)
            self._index = faiss.IndexRefine(empty, whole)
            self._index.k_factor = REFINED
        self._gpu = _GpuCopy(empty) if on_gpu else None
        self._ids = np.empty(0, np.int64)

    @classmethod
    def exact(cls, dimensions: int, on_gpu: bool = False) -> "Neighbours":
        return cls(faiss.IndexFlatIP(dimensions), on_gpu)

    @classmethod
    def suiting(cls, count: int, fetch: Fetch, dimensions: int, device: str) -> "Neighbours":
        """Empty, and ready for some or all of the vectors that have the numbers under `count`."""
        if searches_on_gpu(device):
            return cls.exact(dimensions, on_gpu=True)
        return cls(empty_index(np.arange(count), fetch, dimensions))

    @classmethod
    def of(cls, vectors: NDArray[Any]) -> "Neighbours":
        """With these vectors, numbered from 0."""
        index = cls.suiting(len(vectors), lambda rows: vectors[rows], vectors.shape[1], "cpu")
        index.add(np.arange(len(vectors)), vectors)
        return index

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None:
        for index in filter(None, [self._index, self._gpu]):
            index.add(vectors.astype(np.float32))
        self._ids = np.concatenate([self._ids, ids])

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids]:
        index = self._gpu if self._gpu and k <= GPU_DEEPEST else self._index
        cosines, rows = index.search(queries.astype(np.float32), k)
        return cosines, np.where(rows < 0, -1, self._ids[rows]) if len(self._ids) else rows


def searches_on_gpu(device: str) -> bool:
    return device == "cuda" and bool(faiss.get_num_gpus())  # faiss-cpu counts none


def kind_of_search(count: int, device: str) -> str:
    if searches_on_gpu(device):
        return "exact on the GPU"
    return "exact" if count <= EXACT_UP_TO else "approximate"


class _GpuCopy:
    _lock = threading.Lock()  # a GPU's resources serve one thread at a time

    def __init__(self, index: Any) -> None:
        with self._lock:
            self._index = faiss.index_cpu_to_gpu(_gpu_resources(), 0, index)

    def add(self, vectors: NDArray[np.float32]) -> None:
        with self._lock:
            self._index.add(vectors)

    def search(self, queries: NDArray[np.float32], k: int) -> Any:
        with self._lock:
            return self._index.search(queries, k)


@cache
def _gpu_resources() -> Any:
    return faiss.StandardGpuResources()

"""Nearest neighbours in FAISS: exact for few vectors, and IVF with 4-bit fast-scan codes for many.

`Neighbours` is a growing set in memory, for jobs that compare a whole corpus with itself.

FAISS is imported where it is used, since on macOS it crashes in a process that runs torch. A lazy
module would not do: torch loads it as it inspects `sys.modules`.
"""

import threading
from array import array
from collections.abc import Callable
from functools import cache
from math import ceil
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dedup_indexer.records import Ids, Vectors

EXACT_UP_TO = 30_000  # vectors; under this, exact search is about as quick
NPROBE = 64  # the inverted lists that one search scans
SELF_JOIN_NPROBE = 16  # a duplicate lies far closer than a query's tenth match
SAMPLES_PER_LIST = 24
ROUNDS = 4

USE_TORCH = False  # whether `Neighbours` searches in torch, and never loads FAISS

Fetch = Callable[[Ids], Vectors]

Cosines = NDArray[np.float32]

REFINED = 4  # times k: the candidates from compact codes whose true cosines are compared
ROUNDING = 0.005  # of a cosine in 8 bits: over three standard deviations
BATCH = 1024  # queries; FAISS's tables for more leave holes in the heap, which add up
GPU_DEEPEST = 2048  # FAISS refuses a larger k on a GPU


def empty_index(ids: Ids, fetch: Fetch, dimensions: int) -> Any:
    """A FAISS index that suits these vectors: exact for few, and trained on a sample for many."""
    import faiss

    if is_exact(len(ids)):
        return faiss.IndexFlatIP(dimensions)
    nlist = nlist_for(len(ids))
    sample = _sample(ids, fetch, SAMPLES_PER_LIST * nlist)
    # Four bits for every two dimensions, of the difference from the list's centroid.
    codes = dimensions // 2 if dimensions % 2 == 0 else dimensions
    index = faiss.index_factory(
        dimensions, f"IVF{nlist},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT
    )
    index.quantizer.add(centroids(sample, nlist))
    index.nprobe = NPROBE
    index.pq.cp.niter = ROUNDS
    index.pq.cp.min_points_per_centroid = 1  # or it writes advice to the terminal
    index.train(sample[:2048])
    return index


def self_join_index(count: int, fetch: Fetch, dimensions: int) -> Any:
    """Empty, for finding close pairs among the vectors that have the numbers under `count`.

    For many, it orders the candidates of the IVF index by copies of the vectors in 8 bits.
    """
    import faiss

    ids = np.arange(count)
    index = empty_index(ids, fetch, dimensions)
    if is_exact(count):
        return index
    index.nprobe = SELF_JOIN_NPROBE
    return _refined(index, faiss.ScalarQuantizer.QT_8bit_uniform, _sample(ids, fetch, 2048))


def is_exact(count: int) -> bool:
    return count <= EXACT_UP_TO


def _sample(ids: Ids, fetch: Fetch, most: int) -> NDArray[np.float32]:
    chosen = np.random.default_rng(0).choice(ids, min(len(ids), most), replace=False)
    return fetch(chosen).astype(np.float32)


def _refined(index: Any, precision: int, sample: NDArray[np.float32]) -> Any:
    import faiss

    copies = faiss.IndexScalarQuantizer(index.d, precision, faiss.METRIC_INNER_PRODUCT)
    copies.train(sample)
    refined = faiss.IndexRefine(index, copies)
    refined.k_factor = REFINED
    return refined


def nlist_for(size: int) -> int:
    return round(2 * float(np.sqrt(size)))


def centroids(sample: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Spherical k-means of a shuffled sample."""
    import faiss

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
    """Among many vectors it may miss a neighbour, and a cosine may be off by `ROUNDING`."""

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None: ...

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids]:
        """[queries, k] each, nearest first. Where there are too few, the id is -1."""


class Neighbours:
    def __init__(self, empty: Any, on_gpu: bool = False) -> None:
        """`empty` has FAISS's calls. Only an exact one can be on a GPU."""
        self._index = empty
        self._gpu = _GpuCopy(empty) if on_gpu else None
        self._ids = array("q")  # it grows in place

    @classmethod
    def exact(cls, dimensions: int, on_gpu: bool = False) -> "Neighbours":
        if USE_TORCH:
            return cls._in_torch(dimensions, "cpu")
        import faiss

        return cls(faiss.IndexFlatIP(dimensions), on_gpu)

    @classmethod
    def suiting(cls, count: int, fetch: Fetch, dimensions: int, device: str) -> "Neighbours":
        """Empty, for close pairs among some or all of the vectors numbered under `count`."""
        if USE_TORCH or searches_on_gpu(device):
            return cls.exact(dimensions, on_gpu=True)
        if device == "cuda":
            return cls._in_torch(dimensions, device)
        return cls(self_join_index(count, fetch, dimensions))

    @classmethod
    def of(cls, vectors: NDArray[Any]) -> "Neighbours":
        """With these vectors, numbered from 0. It searches as a query does, with true cosines."""
        ids, dimensions = np.arange(len(vectors)), vectors.shape[1]
        if USE_TORCH or is_exact(len(ids)):
            index = cls.exact(dimensions)
        else:
            import faiss

            empty = empty_index(ids, lambda rows: vectors[rows], dimensions)
            index = cls(_refined(empty, faiss.ScalarQuantizer.QT_fp16, vectors[:1]))
        index.add(ids, vectors)
        return index

    @classmethod
    def _in_torch(cls, dimensions: int, device: str) -> "Neighbours":
        from dedup_indexer.torch_search import TorchIndex

        return cls(TorchIndex(dimensions, device))

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None:
        for index in filter(None, [self._index, self._gpu]):
            index.add(vectors.astype(np.float32))
        self._ids.extend(ids.tolist())

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids]:
        index = self._gpu if self._gpu and k <= GPU_DEEPEST else self._index
        parts = np.array_split(queries.astype(np.float32), ceil(len(queries) / BATCH) or 1)
        cosines, rows = map(np.vstack, zip(*(index.search(part, k) for part in parts), strict=True))
        return cosines, np.where(rows < 0, -1, np.asarray(self._ids)[rows]) if self._ids else rows


def searches_on_gpu(device: str) -> bool:
    """Whether FAISS does."""
    if device != "cuda":
        return False
    import faiss

    return bool(faiss.get_num_gpus())  # faiss-cpu counts none


def kind_of_search(count: int, device: str) -> str:
    if searches_on_gpu(device):
        return "exact on the GPU"
    return "exact" if is_exact(count) else "approximate"


class _GpuCopy:
    _lock = threading.Lock()  # a GPU's resources serve one thread at a time

    def __init__(self, index: Any) -> None:
        import faiss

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
    import faiss

    return faiss.StandardGpuResources()

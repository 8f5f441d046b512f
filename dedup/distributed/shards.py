"""Nearest neighbours over shards. Each holds some neighbouring inverted lists of one IVF index."""

from math import ceil
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from dedup_indexer.ann import (
    Cosines,
    Fetch,
    Neighbourhood,
    Neighbours,
    is_exact,
    regions,
    self_join_index,
)
from dedup_indexer.records import Ids

SHARD_SIZE = 1_000_000  # vectors
BYTES_PER_DIMENSION = 1.5
REFILL = 20_000


def sharded_neighbours(count: int, fetch: Fetch, dimensions: int, cpus: int) -> Neighbourhood:
    empty = self_join_index(count, fetch, dimensions)
    if is_exact(count):  # too few to be worth a journey
        return Neighbours(empty)
    shards = max(2, min(cpus, 8), ceil(count / SHARD_SIZE))
    return _Shards(empty, fetch, shards, ceil(count / shards * BYTES_PER_DIMENSION * dimensions))


class _Shard:
    """Ray starts it again, empty, if its process dies. So each call says what it should hold."""

    _size = -1  # not started; Ray cannot be relied on to keep a constructor's large arguments

    def start(self, empty: NDArray[np.uint8]) -> None:
        import faiss

        self._neighbours = Neighbours(faiss.deserialize_index(empty))
        self._size = 0

    def add(self, size: int, ids: Ids, vectors: NDArray[Any]) -> None:
        if size == self._size:
            self._neighbours.add(ids, vectors)
            self._size += len(ids)

    def nearest(self, size: int, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids] | int:
        """Or else the number of vectors that it has, if that is too few."""
        return self._neighbours.nearest(queries, k) if size == self._size else self._size


# Calls are tried until Ray has noticed that a node is gone, so only the restarts are counted.
_Actor: Any = ray.remote(num_cpus=0, max_restarts=10, max_task_retries=-1)(_Shard)


class _Shards:
    def __init__(self, empty: Any, fetch: Fetch, count: int, memory: int) -> None:
        import faiss

        self._serialised, self._fetch = faiss.serialize_index(empty), fetch
        ivf = faiss.extract_index_ivf(empty)
        self._centroids, self._nprobe = faiss.clone_index(ivf.quantizer), min(ivf.nprobe, ivf.nlist)
        self._shard_of_list = regions(self._centroids.reconstruct_n(0, ivf.nlist), count)
        placed = _Actor.options(memory=memory, scheduling_strategy="SPREAD")
        self._actors = [placed.remote() for _ in range(count)]
        self._ids = [np.empty(0, np.int64)] * count

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None:
        homes = self._shards_near(vectors, 1)[:, 0]
        for shard, actor in enumerate(self._actors):
            own = homes == shard
            actor.add.remote(len(self._ids[shard]), ids[own], vectors[own].astype(np.float16))
            self._ids[shard] = np.concatenate([self._ids[shard], ids[own]])

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[Cosines, Ids]:
        """A query goes only to the shards that hold the inverted lists which it probes."""
        probed = self._shards_near(queries, self._nprobe)
        cosines = np.full((len(queries), k), -np.inf, np.float32)
        ids = np.full((len(queries), k), -1)
        waiting = {shard: (probed == shard).any(1) for shard in np.unique(probed).tolist()}
        while waiting:
            asked = [
                self._actors[shard].nearest.remote(len(self._ids[shard]), queries[rows], k)
                for shard, rows in waiting.items()
            ]
            for shard, answer in zip(list(waiting), ray.get(asked), strict=True):
                if isinstance(answer, int):
                    self._refill(shard, answer)
                    continue
                rows = waiting.pop(shard)
                both = np.hstack([cosines[rows], answer[0]]), np.hstack([ids[rows], answer[1]])
                best = np.argsort(-both[0], axis=1, kind="stable")[:, :k]
                cosines[rows], ids[rows] = (np.take_along_axis(each, best, 1) for each in both)
        return cosines, ids

    def _shards_near(self, vectors: NDArray[Any], count: int) -> Ids:
        nearest: Ids = self._centroids.search(vectors, count)[1]
        return self._shard_of_list[nearest]

    def _refill(self, shard: int, held: int) -> None:
        if held < 0:
            ray.get(self._actors[shard].start.remote(self._serialised))
        for start in range(max(held, 0), len(self._ids[shard]), REFILL):
            ids = self._ids[shard][start : start + REFILL]
            ray.get(self._actors[shard].add.remote(start, ids, self._fetch(ids)))

"""Nearest texts: the main segment, plus an exact list of what changed since, until compaction."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dedup_indexer import faiss_cache
from dedup_indexer.ann import REFINED, Neighbours, searches_on_gpu
from dedup_indexer.faiss_cache import MainSegment
from dedup_indexer.reader import Change, Reader
from dedup_indexer.records import Ids, ModelStamp, Vectors
from dedup_indexer.scopes import Members

SMALL_SCOPE = 1000  # texts, whose vectors are simply read and compared
REFINED_IN_SCOPE = 8  # times k, since far neighbours differ little in their compact codes
MOST_ADDED = 1000  # texts, or a hundredth of the main segment, before a writer compacts it


class _Tolerance(NamedTuple):
    additions: int  # times the most
    removals: int


_WRITER = _Tolerance(1, 0)  # so that the file keeps nothing of a removed text
_SEARCHER = _Tolerance(2, 200)  # so that a search seldom waits for compaction


@dataclass(frozen=True)
class Snapshot:
    """The vectors at one point of the change log."""

    change: Change
    main: MainSegment
    added_ids: Ids
    added: NDArray[np.float32]
    removed: Ids

    def nearest(
        self, reader: Reader, queries: Vectors, k: int, among: Members | None = None
    ) -> list[list[int]]:
        """The ids of the k nearest texts for each query, or of as many as it finds."""
        if among and (len(among.ids) <= SMALL_SCOPE or isinstance(self.main, _GpuSegment)):
            found = (
                [_exact(queries, among.ids, reader.vectors(among.ids), k)] if len(among.ids) else []
            )
        else:
            found = [self._in_main(reader, queries, k, among)]
            rows = among.has(self.added_ids) if among else slice(None)
            if len(added_ids := self.added_ids[rows]):
                found.append(_exact(queries, added_ids, self.added[rows], k))
        if not found:
            return [[] for _ in queries]
        cosines, ids = map(np.hstack, zip(*found, strict=True))
        best = np.take_along_axis(ids, np.lexsort((ids, -cosines, ids < 0))[:, :k], 1)
        return [[id for id in row if id >= 0] for row in best.tolist()]

    def _in_main(
        self, reader: Reader, queries: Vectors, k: int, among: Members | None
    ) -> tuple[Any, Ids]:
        refined = REFINED_IN_SCOPE if among else REFINED
        depth = (k if self.main.exact else refined * k) + len(self.removed)
        cosines, ids = self.main.search(queries, depth, among)
        ids[np.isin(ids, self.removed)] = -1
        return cosines if self.main.exact else _true_cosines(reader.vectors, queries, ids), ids


def _exact(queries: Vectors, ids: Ids, vectors: NDArray[Any], k: int) -> tuple[Any, Ids]:
    import faiss

    floats = (each.astype(np.float32, copy=False) for each in (queries, vectors))
    cosines, rows = faiss.knn(*floats, k, faiss.METRIC_INNER_PRODUCT)
    return cosines, np.where(rows < 0, -1, ids[rows])


class BehindError(Exception):
    """The file is newer than the reader. A new transaction is far cheaper than a rebuild."""


class VectorIndex:
    """With `may_retry`, a call raises BehindError where it would else replace a newer file."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, the main segment is only in memory."""
        self.path = path
        self._latest: Snapshot | None = None
        self._lock = threading.Lock()  # so that many searches do not all build one main

    def snapshot(self, reader: Reader, model: ModelStamp, device: str, may_retry: bool) -> Snapshot:
        """The vectors that `reader` sees. Compacts the file if it cannot serve."""
        change = reader.last_change()
        if (latest := self._latest) and latest.change == change:
            return latest
        with self._lock:
            latest = self._latest
            if latest and _serves(latest.main, reader, model, _SEARCHER):
                main = latest.main
            elif searches_on_gpu(device):
                main = _GpuSegment.build(reader, model.hash, model.dimensions)
            else:
                main = self._from_file(reader, model, _SEARCHER, may_retry)
            self._latest = latest = _catch_up(main, latest, reader, change)
            return latest

    def compact(self, reader: Reader, model: ModelStamp, may_retry: bool) -> None:
        """Bring the file up to date after a write. Searches go on meanwhile."""
        latest = self._latest
        if not (latest and _serves(latest.main, reader, model, _WRITER)):
            main = self._from_file(reader, model, _WRITER, may_retry)
            if not (latest and isinstance(latest.main, _GpuSegment)):
                self._latest = _catch_up(main, None, reader, reader.last_change())

    def _from_file(
        self, reader: Reader, model: ModelStamp, tolerance: _Tolerance, may_retry: bool
    ) -> MainSegment:
        main = faiss_cache.load(self.path) if self.path else self._latest and self._latest.main
        if main and _serves(main, reader, model, tolerance):
            return main
        if main and may_retry and main.change.sequence > reader.last_change().sequence:
            raise BehindError
        if main and _precedes(main, reader, model):
            main = main.caught_up(reader)
        else:
            main = MainSegment.build(reader, model.hash, model.dimensions)
        if self.path is None:
            return main
        try:
            faiss_cache.save(main, self.path)
        except OSError:  # it is only a cache: on a full disk, search goes on from memory
            with suppress(OSError):
                self.path.unlink()  # it may hold the vectors of removed texts
        return main


class _GpuSegment(MainSegment):
    """Exact, and never saved: the file stays one that any machine can search."""

    @classmethod
    def build(cls, reader: Reader, model_hash: str, dimensions: int) -> MainSegment:
        neighbours, last_id = Neighbours.exact(dimensions, on_gpu=True), 0
        for ids, vectors in reader.vectors_after(0):
            neighbours.add(ids, vectors)
            last_id = int(ids[-1])
        return cls(model_hash, reader.last_change(), last_id, neighbours)

    @property
    def exact(self) -> bool:
        return True

    @property
    def size(self) -> int:
        return len(self.index)

    def search(self, queries: Vectors, k: int, among: Members | None = None) -> Any:
        return self.index.nearest(queries, k)


def _precedes(main: MainSegment, reader: Reader, model: ModelStamp) -> bool:
    return main.model_hash == model.hash and reader.has_change(main.change)


def _serves(main: MainSegment, reader: Reader, model: ModelStamp, tolerance: _Tolerance) -> bool:
    most_added = tolerance.additions * max(MOST_ADDED, main.size // 100)
    return (
        _precedes(main, reader, model)
        and len(reader.texts_removed_after(main.change)) <= tolerance.removals
        and reader.count_texts_after(main.last_id) <= most_added
    )


def _catch_up(
    main: MainSegment, earlier: Snapshot | None, reader: Reader, change: Change
) -> Snapshot:
    """Reads only the vectors that neither the main segment nor the earlier snapshot has."""
    parts = []
    if (
        earlier
        and earlier.main is main
        and len(earlier.added)
        and reader.has_change(earlier.change)
    ):
        parts.append((earlier.added_ids, earlier.added))
    after = int(parts[0][0][-1]) if parts else main.last_id
    parts += [(ids, vectors.astype(np.float32)) for ids, vectors in reader.vectors_after(after)]
    nothing = np.empty(0, np.int64), np.empty(0, np.float32)
    ids, vectors = map(np.concatenate, zip(*parts or [nothing], strict=True))
    removed = reader.texts_removed_after(main.change)
    present = ~np.isin(ids, removed)
    return Snapshot(change, main, ids[present], vectors[present], removed[removed <= main.last_id])


def _true_cosines(fetch: Callable[[Ids], Vectors], queries: Vectors, ids: Ids) -> Any:
    """The file holds only compact codes, and the database the vectors."""
    cosines = np.zeros(ids.shape, np.float32)
    if len(distinct := np.unique(ids[ids >= 0])):
        vectors = fetch(distinct).astype(np.float32)
        for row, places in enumerate(np.searchsorted(distinct, ids)):
            cosines[row] = vectors[places] @ queries[row].astype(np.float32)
    return cosines

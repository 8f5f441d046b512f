"""Nearest texts: an immutable base index, plus an exact index of what changed since."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dedup_indexer import base_file
from dedup_indexer.base_file import Base
from dedup_indexer.exact import ExactIndex
from dedup_indexer.reader import Change, Ids, Reader, Vectors

# The base is rebuilt once more texts than this, and than a tenth of it, have come or gone.
MOST_CHANGES = 1000


@dataclass(frozen=True)
class Snapshot:
    """The vectors at one point of the change log."""

    change: Change
    base: Base
    added: ExactIndex
    removed: Ids

    def nearest(self, queries: Vectors, k: int) -> Ids:
        """The ids of the k nearest texts for each query, or of all texts if there are fewer."""
        old = self.base.index.nearest(queries, k, without=self.removed)
        new = self.added.nearest(queries, k)
        cosines, ids = np.hstack([old[0], new[0]]), np.hstack([old[1], new[1]])
        return np.take_along_axis(ids, np.lexsort((ids, -cosines))[:, :k], 1)


class Recall:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._latest: Snapshot | None = None

    def snapshot(self, reader: Reader, model_hash: str, dimensions: int) -> Snapshot:
        """The vectors that `reader` sees. Rebuilds the file if it cannot serve."""
        change, latest = reader.last_change(), self._latest
        if latest and latest.change == change:
            return latest
        base = latest and latest.base
        if not (base and _serves(base, reader, model_hash)):
            base = base_file.load(self.path)
        if not (base and _serves(base, reader, model_hash)):
            base = Base(model_hash, change, _index_after(0, reader, dimensions))
            # It is only a cache: in a read-only folder, search goes on from memory.
            with suppress(OSError):
                base_file.save(base, self.path)
        added = _index_after(base.last_id, reader, dimensions)
        self._latest = latest = Snapshot(
            change, base, added, reader.texts_removed_after(base.change)
        )
        return latest


def _serves(base: Base, reader: Reader, model_hash: str) -> bool:
    if base.model_hash != model_hash or not reader.has_change(base.change):
        return False
    changed = reader.count_texts_after(base.last_id) + len(reader.texts_removed_after(base.change))
    return changed <= max(MOST_CHANGES, len(base.index.ids) // 10)


def _index_after(last_id: int, reader: Reader, dimensions: int) -> ExactIndex:
    index = ExactIndex.empty(dimensions)
    for ids, vectors in reader.vectors_after(last_id):
        index.add(ids, vectors)
    return index

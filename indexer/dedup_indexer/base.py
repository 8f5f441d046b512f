"""The base index: an immutable copy of the vectors at one point of the change log."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from dedup_indexer import partition
from dedup_indexer.reader import Change, Reader
from dedup_indexer.records import Ids, Vectors


@dataclass(frozen=True)
class Base:
    model_hash: str
    change: Change
    last_id: int  # it holds the texts up to this one
    index: Any  # FAISS's, under the texts' ids

    @classmethod
    def build(cls, reader: Reader, model_hash: str, dimensions: int) -> "Base":
        index = partition.empty_index(reader.all_text_ids(), reader.vectors, dimensions)
        # IVF has ids of its own, and under IndexIDMap it would confuse them after a removal.
        index = faiss.IndexIDMap(index) if isinstance(index, faiss.IndexFlat) else index
        return cls(model_hash, reader.last_change(), _add_after(0, reader, index), index)

    @property
    def exact(self) -> bool:
        return isinstance(self.index, faiss.IndexIDMap)

    @property
    def size(self) -> int:
        return int(self.index.ntotal)

    def caught_up(self, reader: Reader) -> "Base":
        """A copy with the changes since, or a new base once its cells no longer suit."""
        if not self._suits(reader.count_texts()):
            return self.build(reader, self.model_hash, self.index.d)
        index = faiss.deserialize_index(faiss.serialize_index(self.index))
        if len(removed := reader.texts_removed_after(self.change)):
            index.remove_ids(removed)
        last_id = _add_after(self.last_id, reader, index)
        return Base(self.model_hash, reader.last_change(), last_id, index)

    def search(self, queries: Vectors, k: int) -> tuple[Any, Ids]:
        cosines, ids = self.index.search(queries.astype(np.float32), k)
        return cosines, ids

    def _suits(self, size: int) -> bool:
        if self.exact:
            return size <= partition.EXACT_UP_TO
        least, most = partition.cells_for(size // 2), partition.cells_for(size * 2)
        return size > partition.EXACT_UP_TO and bool(least <= self.index.nlist <= most)


def _add_after(last_id: int, reader: Reader, index: Any) -> int:
    for ids, vectors in reader.vectors_after(last_id):
        index.add_with_ids(vectors.astype(np.float32), ids)
        last_id = int(ids[-1])
    return last_id

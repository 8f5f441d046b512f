"""Exact search by inner product, over vectors in memory."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Cosines = NDArray[np.float32]


class ExactIndex:
    def __init__(self, flat: Any, ids: Ids) -> None:
        self.flat = flat  # a faiss.IndexFlatIP, with a row for each id
        self.ids = ids

    @classmethod
    def empty(cls, dimensions: int) -> "ExactIndex":
        return cls(faiss.IndexFlatIP(dimensions), np.empty(0, np.int64))

    def add(self, ids: Ids, vectors: NDArray[Any]) -> None:
        self.flat.add(vectors.astype(np.float32))
        self.ids = np.concatenate([self.ids, ids])

    def nearest(
        self, queries: NDArray[Any], k: int, without: Ids | None = None
    ) -> tuple[Cosines, Ids]:
        """[queries, at most k] each, nearest first."""
        options = None
        available = len(self.ids)
        if without is not None and len(without):
            allowed = ~np.isin(self.ids, without)
            available = int(allowed.sum())
            bitmap = np.packbits(allowed, bitorder="little")
            options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        if not available:
            return np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), np.int64)
        cosines, rows = self.flat.search(
            queries.astype(np.float32), min(k, available), params=options
        )
        return cosines, self.ids[rows]

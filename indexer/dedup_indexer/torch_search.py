"""Exact nearest neighbours in torch, behind FAISS's calls, for where FAISS cannot be used."""

import numpy as np
import torch
from numpy.typing import NDArray

from dedup_indexer.records import Ids

# One product compares so many queries with so many vectors, and takes 256 MB.
QUERIES_AT_ONCE, SEGMENT = 1024, 65_536


class TorchIndex:
    """It holds vectors in half precision, as they are stored, and multiplies them in full."""

    def __init__(self, dimensions: int, device: str) -> None:
        self._device = device
        self._segments = [torch.empty(0, dimensions, dtype=torch.float16, device=device)]

    def add(self, vectors: NDArray[np.float32]) -> None:
        new = torch.as_tensor(vectors, device=self._device).half()
        self._segments[-1:] = torch.cat([self._segments[-1], new]).split(SEGMENT)

    def search(self, queries: NDArray[np.float32], k: int) -> tuple[NDArray[np.float32], Ids]:
        blocks = torch.as_tensor(queries, device=self._device).split(QUERIES_AT_ONCE)
        cosines, rows = zip(*(self._search(block, k) for block in blocks), strict=True)
        return torch.cat(cosines).cpu().numpy(), torch.cat(rows).cpu().numpy()

    def _search(self, queries: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
        cosines = queries.new_full((len(queries), k), -torch.inf)
        rows = torch.full_like(cosines, -1, dtype=torch.int64)
        for number, segment in enumerate(self._segments):
            nearest = (queries @ segment.float().T).topk(min(k, len(segment)))
            cosines, places = torch.cat([cosines, nearest.values], 1).topk(k)
            rows = torch.cat([rows, number * SEGMENT + nearest.indices], 1).gather(1, places)
        return cosines, rows

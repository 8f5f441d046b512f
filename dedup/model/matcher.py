"""Runs a network over many normalised texts: vectors from the tower, cosines from the reranker."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dedup.model.batching import length_batches
from dedup.model.config import NetworkConfig
from dedup.model.contrast import contrast_flags
from dedup.model.cosine import blend, discount
from dedup.model.lexicon import SKETCH_SIZE, Floats, Lexicon
from dedup.model.vocabulary import Tokens, Vocabulary
from dedup.progress import Progress, silent

BATCH_TOKENS = 1024  # small enough to stay in a core's cache


class Engine(Protocol):
    """The network's two passes over one batch."""

    def tower(self, tokens: Tokens) -> Floats: ...

    def rerank(self, a: Tokens, b: Tokens, contrasts: Floats) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class Matcher:
    config: NetworkConfig
    vocabulary: Vocabulary
    lexicon: Lexicon
    engine: Engine
    workers: int = os.cpu_count() or 1

    @property
    def dimensions(self) -> int:
        return self.config.vector_size + SKETCH_SIZE

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        """Unit vectors, in the precision in which they are stored."""
        vectors = np.empty((len(texts), self.dimensions), np.float16)
        weight = self.config.lexical_weight

        def encode_batch(rows: NDArray[np.intp]) -> None:
            batch = [texts[row] for row in rows]
            neural = self.engine.tower(self._tokenise(batch)) * (1 - weight) ** 0.5
            vectors[rows] = np.hstack([neural, self.lexicon.sketches(batch) * weight**0.5])

        self._in_batches(encode_batch, [len(text) for text in texts], "Encoding", progress)
        return vectors

    def tower_cosines(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent
    ) -> Floats:
        vectors = self.encode([*a, *b], progress)
        cosines: Floats = np.einsum("ij,ij->i", *np.split(vectors, 2), dtype=np.float32)
        return cosines

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        """The reranker's cosine for each pair."""
        # With the longer text first both sides need little padding, and symmetry is exact.
        pairs = [(x, y) if (len(x), x) > (len(y), y) else (y, x) for x, y in zip(a, b, strict=True)]
        cosines = np.empty(len(pairs), np.float32)

        def rerank_batch(rows: NDArray[np.intp]) -> None:
            longer, shorter = zip(*(pairs[row] for row in rows), strict=True)
            neural, doubt = self.engine.rerank(
                self._tokenise(longer), self._tokenise(shorter), contrast_flags(longer, shorter)
            )
            lexical = self.lexicon.cosines(longer, shorter)
            cosines[rows] = discount(blend(neural, lexical, self.config.lexical_weight), doubt)

        # The fraction sorts pairs of one length by their shorter text.
        lengths = [len(x) + len(y) / (len(x) + 1) for x, y in pairs]
        self._in_batches(rerank_batch, lengths, "Reranking", progress)
        return cosines

    def _tokenise(self, texts: Sequence[str]) -> Tokens:
        return self.vocabulary.tokenise(texts, self.config.tokens)

    def _in_batches(
        self,
        work: Callable[[NDArray[np.intp]], None],
        lengths: Sequence[float],
        step: str,
        progress: Progress,
    ) -> None:
        batches = list(length_batches(lengths, BATCH_TOKENS))
        done = 0
        pool = ThreadPoolExecutor(self.workers)
        try:
            for rows, _ in zip(batches, pool.map(work, batches), strict=True):
                done += len(rows)
                progress(step, done, len(lengths))
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every batch

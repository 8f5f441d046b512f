"""Runs a network over many normalised texts: vectors from the tower, cosines from the reranker."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dedup.model.batching import length_batches
from dedup.model.config import NetworkConfig
from dedup.model.contrast import contrast_flags
from dedup.model.cosine import blend, discount
from dedup.model.engine import Engine, Reading
from dedup.model.lexicon import SKETCH_SIZE, Floats, Lexicon
from dedup.model.readings import Readings
from dedup.model.vocabulary import Vocabulary
from dedup.progress import Progress, silent

T = TypeVar("T")
Rows = NDArray[np.intp]

CHARACTERS_AT_ONCE = 400_000  # of the pairs whose token states are held together
SMALLEST_BATCH = 1024  # tokens; a smaller one is not worth another thread


@dataclass(frozen=True)
class NetworkMatcher:
    config: NetworkConfig
    vocabulary: Vocabulary
    lexicon: Lexicon
    engine: Engine
    readings: Readings | None = None

    reranks = True

    @property
    def dimensions(self) -> int:
        return self.config.vector_size + SKETCH_SIZE

    def remembering(self) -> "NetworkMatcher":
        return replace(self, readings=Readings())

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        vectors = np.empty((len(texts), self.dimensions), np.float16)
        weight = self.config.lexical_weight

        def encode_batch(rows: Rows) -> None:
            batch = [texts[row] for row in rows.tolist()]
            neural = self.engine.tower(self._read(batch)) * (1 - weight) ** 0.5
            vectors[rows] = np.hstack([neural, self.lexicon.sketches(batch) * weight**0.5])

        done = 0
        for rows, _ in self._in_batches(encode_batch, list(map(len, texts))):
            progress("Encoding", done := done + len(rows), len(texts))
        return vectors

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        # With the longer text first both sides need little padding, and symmetry is exact.
        pairs = [(x, y) if (len(x), x) > (len(y), y) else (y, x) for x, y in zip(a, b, strict=True)]
        characters = np.cumsum([len(x) + len(y) for x, y in pairs])
        ends = np.flatnonzero(np.diff(characters // CHARACTERS_AT_ONCE, append=-1)) + 1
        cosines, start = np.empty(len(pairs), np.float32), 0
        for end in ends.tolist():
            cosines[start:end], start = self._rerank(pairs[start:end]), end
            progress("Reranking", end, len(pairs))
        return cosines

    def _rerank(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        readings = self.readings or Readings(capacity=0)
        new = readings.make_room(text for pair in pairs for text in pair)

        def read_batch(rows: Rows) -> None:
            batch = [new[row] for row in rows.tolist()]
            readings.add(batch, self._read(batch))

        list(self._in_batches(read_batch, list(map(len, new))))

        def rerank_batch(rows: Rows) -> Floats:
            longer, shorter = zip(*(pairs[row] for row in rows.tolist()), strict=True)
            neural, evidence = self.engine.rerank(readings.batch(longer), readings.batch(shorter))
            lexical = self.lexicon.cosines(longer, shorter)
            cosines = blend(neural, lexical, self.config.lexical_weight)
            contrasts = contrast_flags(longer, shorter) if self.config.contrasts else None
            return discount(cosines, evidence, contrasts)

        cosines = np.empty(len(pairs), np.float32)
        # The fraction sorts pairs of one length by their shorter text.
        lengths = [len(x) + len(y) / (len(x) + 1) for x, y in pairs]
        for rows, found in self._in_batches(rerank_batch, lengths):
            cosines[rows] = found
        return cosines

    def _read(self, texts: Sequence[str]) -> Reading:
        return self.engine.read(self.vocabulary.tokenise(texts, self.config.tokens))

    def _in_batches(
        self, work: Callable[[Rows], T], lengths: Sequence[float]
    ) -> Iterator[tuple[Rows, T]]:
        share = max(SMALLEST_BATCH, int(sum(lengths)) // (2 * self.engine.workers))
        batches = list(length_batches(lengths, min(self.engine.batch_tokens, share)))
        if len(batches) == 1:
            yield batches[0], work(batches[0])
            return
        pool = ThreadPoolExecutor(self.engine.workers)
        try:
            yield from zip(batches, pool.map(work, batches), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every batch

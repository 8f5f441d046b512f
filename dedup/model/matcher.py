"""Runs a network over many texts, in batches by length: tower vectors and reranker cosines.

`ChineseOnly` keeps a network that has learned only Chinese from judging other languages.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Lock
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress, silent
from dedup.model.calibration import Calibration, blend, penalise
from dedup.model.config import NetworkConfig
from dedup.model.contrast import contrast_flags
from dedup.model.model import Engine, HiddenStates, Matcher
from dedup.model.tfidf import PROJECTION_SIZE, Floats, TfIdf
from dedup.model.tokenizer import Vocabulary, length_batches, without_spaces
from dedup.text import is_foreign

MOST_TOKENS = 2_000_000  # 380 MB for the bundled model, taken only as it is used

T = TypeVar("T")
Rows = NDArray[np.intp]

CHARACTERS_AT_ONCE = 400_000  # of the pairs whose token states are held together
SMALLEST_BATCH = 1024  # tokens; a smaller one is not worth another thread

log = logging.getLogger("dedup")

CEILING = 0.98  # of the cosine from which two texts are the same question


class EncoderCache:
    """Hidden states end to end, so that a text is encoded once. When full, it starts again."""

    def __init__(self, capacity: int = MOST_TOKENS) -> None:
        self._capacity = capacity
        self._spans: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()
        self._end = 1  # row 0 is padding
        self._tokens = np.zeros((0, 4), np.int64)
        self._states = np.zeros((0, 0))

    def make_room(self, texts: Iterable[str]) -> list[str]:
        """Returns those of the texts that have to be read and added."""
        wanted = dict.fromkeys(texts)
        missing = [text for text in wanted if text not in self._spans]
        if self._end + sum(map(len, missing)) <= self._capacity:
            return missing
        self._spans, self._end = {}, 1
        self._capacity = max(self._capacity, 1 + sum(map(len, wanted)))
        return list(wanted)

    def add(self, texts: Sequence[str], hidden: HiddenStates) -> None:
        """Several threads may add at once."""
        real = np.flatnonzero(hidden.tokens[0])
        lengths = np.count_nonzero(hidden.tokens[0], axis=1)
        with self._lock:
            if len(self._states) < self._capacity:
                width, kind = hidden.states.shape[2], hidden.states.dtype
                self._tokens = np.zeros((self._capacity, 4), np.int64)
                self._states = np.zeros((self._capacity, width), kind)
            rows = slice(self._end, self._end + len(real))
            self._end = rows.stop
        self._tokens[rows] = hidden.tokens.reshape(4, -1).T[real]
        self._states[rows] = hidden.states.reshape(hidden.tokens[0].size, self._states.shape[1])[
            real
        ]
        starts = rows.start + lengths.cumsum() - lengths
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        self._spans.update(zip(texts, spans, strict=True))

    def batch(self, texts: Sequence[str]) -> HiddenStates:
        starts, lengths = np.array([self._spans[text] for text in texts]).T[:, :, None]
        offsets = np.arange(lengths.max())
        rows: NDArray[np.intp] = (starts + offsets) * (offsets < lengths)
        return HiddenStates(
            np.moveaxis(self._tokens.take(rows, 0), 2, 0), self._states.take(rows, 0)
        )


@dataclass(frozen=True)
class NetworkMatcher:
    config: NetworkConfig
    vocabulary: Vocabulary
    tfidf: TfIdf
    engine: Engine
    cache: EncoderCache | None = None

    reranks = True

    @property
    def dimensions(self) -> int:
        return self.config.vector_size + PROJECTION_SIZE

    def with_cache(self) -> "NetworkMatcher":
        return replace(self, cache=EncoderCache())

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        vectors = np.empty((len(texts), self.dimensions), np.float16)
        weight = self.config.lexical_weight

        def encode_batch(rows: Rows) -> None:
            batch = [texts[row] for row in rows.tolist()]
            neural = self.engine.tower(self._read(batch)) * (1 - weight) ** 0.5
            vectors[rows] = np.hstack([neural, self.tfidf.projections(batch) * weight**0.5])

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
        cache = self.cache or EncoderCache(capacity=0)
        new = cache.make_room(text for pair in pairs for text in pair)

        def read_batch(rows: Rows) -> None:
            batch = [new[row] for row in rows.tolist()]
            cache.add(batch, self._read(batch))

        list(self._in_batches(read_batch, list(map(len, new))))

        def rerank_batch(rows: Rows) -> Floats:
            longer, shorter = zip(*(pairs[row] for row in rows.tolist()), strict=True)
            neural, evidence = self.engine.rerank(cache.batch(longer), cache.batch(shorter))
            lexical = self.tfidf.cosines(longer, shorter)
            cosines = blend(neural, lexical, self.config.lexical_weight)
            contrasts = contrast_flags(longer, shorter) if self.config.contrasts else None
            return penalise(cosines, evidence, contrasts)

        cosines = np.empty(len(pairs), np.float32)
        # The fraction sorts pairs of one length by their shorter text.
        lengths = [len(x) + len(y) / (len(x) + 1) for x, y in pairs]
        for rows, found in self._in_batches(rerank_batch, lengths):
            cosines[rows] = found
        return cosines

    def _read(self, texts: Sequence[str]) -> HiddenStates:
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


@dataclass(frozen=True)
class ChineseOnly:
    """Two foreign texts are scored by their spelling, and stay under the threshold unless equal."""

    network: Matcher
    calibration: Calibration
    _warning: Lock = field(default_factory=Lock)  # taken once, and never given back

    reranks = True

    @property
    def dimensions(self) -> int:
        return self.network.dimensions

    def with_cache(self) -> "ChineseOnly":
        return replace(self, network=self.network.with_cache())

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        vectors = self.network.encode(texts, progress)
        foreign = [row for row, text in enumerate(texts) if is_foreign(text)]
        vectors[foreign] *= sqrt(CEILING * self.calibration.tower.threshold)
        self._advise([texts[row] for row in foreign], len(texts))
        return vectors

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        foreign = np.array(
            [is_foreign(x) and is_foreign(y) for x, y in zip(a, b, strict=True)], bool
        )
        ours, others = np.flatnonzero(~foreign).tolist(), np.flatnonzero(foreign).tolist()
        cosines = np.empty(len(a), np.float32)
        cosines[ours] = self.network.rerank([a[i] for i in ours], [b[i] for i in ours], progress)
        ceiling = CEILING * self.calibration.reranker.threshold
        cosines[others] = [ceiling * _shared_spelling(a[i], b[i]) for i in others]
        return cosines

    def _advise(self, foreign: Sequence[str], total: int) -> None:
        """Not for a name or a term, which Chinese users type too."""
        sentences = sum(" " in text or not text.isascii() for text in foreign)
        if sentences > total / 2 and self._warning.acquire(blocking=False):
            log.warning(
                "This text is mostly not Chinese. The model knows only Chinese, so it ranks such "
                "text by spelling and counts only equal lines as duplicates. For English, use "
                "`model='sentence-transformers/all-MiniLM-L6-v2'`."
            )


def _shared_spelling(a: str, b: str) -> float:
    """The cosine of two texts' sets of three letters in a row."""
    x, y = (f"^{text}$" for text in without_spaces([a, b]))
    first, second = ({text[i : i + 3] for i in range(len(text) - 2)} for text in (x, y))
    return len(first & second) / sqrt(len(first) * len(second))

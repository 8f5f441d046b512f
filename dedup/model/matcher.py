"""Runs a network over many texts, in batches by length: tower vectors and reranker cosines.

`ChineseOnly` keeps the tower of a network that has learned only Chinese from matching foreign text.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, sqrt
from threading import Lock
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress, silent
from dedup.devices import in_threads
from dedup.model.calibration import FOREIGN_CEILING, Calibration, blend, penalise
from dedup.model.config import NetworkConfig
from dedup.model.contrast import contrast_flags
from dedup.model.model import Engine, HiddenStates, Matcher
from dedup.model.tfidf import PROJECTION_SIZE, Floats, TfIdf
from dedup.model.tokenizer import Vocabulary, length_batches, split_evenly, without_spaces
from dedup.text import is_foreign

MOST_TOKENS = 600_000  # 106 MB for the bundled model, taken only as it is used

T = TypeVar("T")
Rows = NDArray[np.intp]

CHARACTERS_AT_ONCE = 400_000  # of the pairs whose token states are held together
WINDOW = 256  # characters that the tower reads at once, since attention costs their square

log = logging.getLogger("dedup")


class EncoderCache:
    """Hidden states end to end, so that a text is encoded once. When full, it starts again."""

    def __init__(self, capacity: int = MOST_TOKENS) -> None:
        self._capacity = capacity
        self._spans: dict[str, tuple[int, int]] = {}
        self._lock = Lock()
        self._end = 1  # row 0 is padding
        self._tokens = np.zeros((0, 4), np.uint32)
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
                self._tokens = np.zeros((self._capacity, 4), np.uint32)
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
        tokens = np.moveaxis(self._tokens.take(rows, 0), 2, 0).astype(np.int64, order="C")
        return HiddenStates(tokens, self._states.take(rows, 0))


@dataclass(frozen=True)
class NetworkMatcher:
    config: NetworkConfig
    vocabulary: Vocabulary
    tfidf: TfIdf
    engine: Engine
    window: int | None = WINDOW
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
            neural = self._tower(batch) * (1 - weight) ** 0.5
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

    def _tower(self, texts: Sequence[str]) -> Floats:
        """A long text gets the mean direction of its windows."""
        window = self.window
        if window is None or max(map(len, texts)) <= window:
            return self.engine.tower(self._read(texts))
        windows = [split_evenly(text, ceil(len(text) / window)) for text in without_spaces(texts)]
        vectors = self.engine.tower(self._read([part for parts in windows for part in parts]))
        sums: Floats = np.add.reduceat(vectors, np.cumsum([0, *map(len, windows[:-1])]))
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums

    def _read(self, texts: Sequence[str]) -> HiddenStates:
        return self.engine.read(self.vocabulary.tokenise(texts, self.config.tokens))

    def _in_batches(
        self, work: Callable[[Rows], T], lengths: Sequence[float]
    ) -> Iterator[tuple[Rows, T]]:
        threads = self.engine.workers
        batches = list(length_batches(lengths, self.engine.batch_tokens, threads))
        return zip(batches, in_threads(work, batches, threads), strict=True)


@dataclass(frozen=True)
class ChineseOnly:
    """Shortens the vectors of foreign texts, so that two of them stay under the threshold."""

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
        vectors[foreign] *= sqrt(FOREIGN_CEILING * self.calibration.tower.threshold)
        self._advise([texts[row] for row in foreign], len(texts))
        return vectors

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        return self.network.rerank(a, b, progress)

    def _advise(self, foreign: Sequence[str], total: int) -> None:
        """Not for a name or a term, which Chinese users type too."""
        sentences = sum(" " in text or not text.isascii() for text in foreign)
        if sentences > total / 2 and self._warning.acquire(blocking=False):
            log.warning(
                "This text is mostly not Chinese. The model knows only Chinese, so it ranks such "
                "text by spelling and counts only equal lines as duplicates. For English, use "
                "`model='sentence-transformers/all-MiniLM-L6-v2'`."
            )

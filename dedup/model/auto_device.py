"""The device `auto` beside a GPU: a matcher that starts on the CPU, and moves for large jobs."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress, silent
from dedup.devices import device_for
from dedup.model.model import Matcher
from dedup.model.tfidf import Floats

BULK = 20_000  # characters in one call; a server's short queries never add up to a move


class Move:
    """A job comes in blocks, so their sizes are added up. Once it has moved, a model stays."""

    def __init__(self, on_gpu: Callable[[], Matcher]) -> None:
        self._on_gpu = on_gpu
        self._moved: Matcher | None = None
        self._characters = 0
        self._lock = threading.Lock()

    def before(self, characters: int) -> Matcher | None:
        """The GPU's matcher, if it is to take a call of this size."""
        if self._moved is None and characters >= BULK:
            with self._lock:
                self._characters += characters
                if self._moved is None and device_for("auto", self._characters) == "cuda":
                    self._moved = self._on_gpu()
        return self._moved


@dataclass(frozen=True)
class AutoMatcher:
    on_cpu: Matcher
    move: Move

    reranks = True

    @property
    def dimensions(self) -> int:
        return self.on_cpu.dimensions

    def with_cache(self) -> "AutoMatcher":
        return replace(self, on_cpu=self.on_cpu.with_cache())

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        return self._for(texts).encode(texts, progress)

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        return self._for([*a, *b]).rerank(a, b, progress)

    def _for(self, texts: Sequence[str]) -> Matcher:
        return self.move.before(sum(map(len, texts))) or self.on_cpu

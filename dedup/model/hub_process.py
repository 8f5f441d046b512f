"""A hub model in a child process, where torch must be kept away from FAISS."""

import weakref
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress, silent
from dedup.isolation import Child
from dedup.model.model import tower_cosines
from dedup.model.tfidf import Floats


class IsolatedMatcher:
    reranks = False

    def __init__(self, name: str, device: str) -> None:
        self._child, self._model = Child(), (name, device)
        weakref.finalize(self, self._child.close)
        self.dimensions = self.encode(["问"]).shape[1]

    def fingerprints(self) -> tuple[str, str]:
        found: tuple[str, str] = self._child.call(_call, self._model, "fingerprints")
        return found

    def with_cache(self) -> "IsolatedMatcher":
        return self

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        return np.asarray(self._child.call(_call, self._model, "encode", texts, progress=progress))

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        return tower_cosines(self, a, b, progress)


def _call(model: tuple[str, str], method: str, *given: Any, **options: Any) -> Any:
    return getattr(_loaded(*model), method)(*given, **options)


@cache
def _loaded(name: str, device: str) -> Any:
    from dedup.model.hub import HubMatcher

    return HubMatcher(name, device)

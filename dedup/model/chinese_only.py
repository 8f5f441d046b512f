"""Keeps a network that has learned only Chinese from judging other languages."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from dedup.model.calibration import Calibration
from dedup.model.grams import without_spaces
from dedup.model.lexicon import Floats
from dedup.model.model import Matcher
from dedup.progress import Progress, silent
from dedup.text import is_foreign

log = logging.getLogger("dedup")

CEILING = 0.98  # of the cosine from which two texts are the same question


@dataclass(frozen=True)
class ChineseOnly:
    """Two foreign texts are scored by their spelling, and stay under the line unless equal."""

    network: Matcher
    calibration: Calibration
    _warning: Lock = field(default_factory=Lock)  # taken once, and never given back

    reranks = True

    @property
    def dimensions(self) -> int:
        return self.network.dimensions

    def remembering(self) -> "ChineseOnly":
        return replace(self, network=self.network.remembering())

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        vectors = self.network.encode(texts, progress)
        foreign = [row for row, text in enumerate(texts) if is_foreign(text)]
        vectors[foreign] *= sqrt(CEILING * self.calibration.tower.line)
        self._advise([texts[row] for row in foreign], len(texts))
        return vectors

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        foreign = np.array(
            [is_foreign(x) and is_foreign(y) for x, y in zip(a, b, strict=True)], bool
        )
        ours, others = np.flatnonzero(~foreign).tolist(), np.flatnonzero(foreign).tolist()
        cosines = np.empty(len(a), np.float32)
        cosines[ours] = self.network.rerank([a[i] for i in ours], [b[i] for i in ours], progress)
        ceiling = CEILING * self.calibration.reranker.line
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

"""What a slow model says about texts, asked once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dedup.model.lexicon import Floats
from dedup.model.model import Matcher, tower_cosines
from dedup.progress import Progress, silent


class Remembered:
    """A matcher that encodes no text twice."""

    def __init__(self, matcher: Matcher) -> None:
        self.dimensions, self.reranks = matcher.dimensions, matcher.reranks
        self._matcher = matcher
        self._vectors: dict[str, NDArray[np.float16]] = {}

    def remembering(self) -> "Remembered":
        return self

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(new, self._matcher.encode(new, progress), strict=True))
        return np.array([self._vectors[text] for text in texts]).reshape(-1, self.dimensions)

    def rerank(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent, floor: float = -1
    ) -> Floats:
        if self.reranks:
            return self._matcher.rerank(a, b, progress, floor)
        return tower_cosines(self, a, b, progress)


def targets(taught: NDArray[np.float16], present: Floats) -> Floats:
    """A teacher's vectors on their main axes, turned to lie closest to the student's own.

    A turn changes no cosine, and spares the student from unlearning what it knows.
    """
    vectors = taught.astype(np.float32)
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, : present.shape[1]]
    left, _, right = np.linalg.svd((vectors @ axes).T @ present, full_matrices=False)
    turned: Floats = vectors @ axes @ left @ right
    turned /= np.linalg.norm(turned, axis=1, keepdims=True)
    return turned

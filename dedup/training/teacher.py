"""The vectors that a teacher sets the tower to learn."""

import numpy as np
from numpy.typing import NDArray

from dedup.model.lexicon import Floats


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

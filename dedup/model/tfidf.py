"""The lexical part of a score: TF-IDF over character 1- and 2-grams, and its random projection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dedup.model.tokenizer import Codes, code_points, gram_hashes, length_batches, scramble

Floats = NDArray[np.float32]

IDF_SLOTS = 1 << 19
PROJECTION_SIZE = 128


@dataclass(frozen=True)
class TfIdf:
    idf: NDArray[np.float16]  # by hash, so that a gram never seen gets the highest weight

    @classmethod
    def fit(cls, texts: Sequence[str]) -> "TfIdf":
        documents = np.zeros(IDF_SLOTS)
        for rows in length_batches([len(text) for text in texts], tokens=500_000):
            grams, counts = _distinct_grams([texts[row] for row in rows])
            documents += np.bincount(_slots(grams[counts > 0]), minlength=IDF_SLOTS)
        # Below a few sightings, rarity is chance, and would let one typo outweigh a sentence.
        return cls(np.log1p(len(texts) / (documents + 5)).astype(np.float16))

    def cosines(self, a: Sequence[str], b: Sequence[str]) -> Floats:
        """The exact cosine of each pair."""
        (grams_a, weights_a), (grams_b, weights_b) = self._weigh(a), self._weigh(b)
        grams, weights = np.hstack([grams_a, grams_b]), np.hstack([weights_a, weights_b])
        order = np.argsort(grams, axis=1)
        grams, weights = np.take_along_axis(grams, order, 1), np.take_along_axis(weights, order, 1)
        # A gram stands once in each text, so equal neighbours come one from each.
        products = weights[:, 1:] * weights[:, :-1] * (grams[:, 1:] == grams[:, :-1])
        cosines: Floats = products.sum(1)
        return cosines

    def projections(self, texts: Sequence[str]) -> Floats:
        """Unit vectors whose cosines are close to the exact ones."""
        grams, weights = self._weigh(texts)
        # A gram's row of the random projection is the 128 bits of its hash, as signs.
        bits = np.stack([grams, scramble(~grams)], axis=-1).astype("<u8").view(np.uint8)
        signs = np.unpackbits(bits, axis=-1).astype(np.float32)
        projections: Floats = 2 * (weights[:, None] @ signs)[:, 0] - weights.sum(1, keepdims=True)
        projections /= np.linalg.norm(projections, axis=1, keepdims=True)
        return projections

    def _weigh(self, texts: Sequence[str]) -> tuple[Codes, Floats]:
        grams, counts = _distinct_grams(texts)
        weights = np.sqrt(counts, dtype=np.float32) * self.idf[_slots(grams)]
        return grams, weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _slots(grams: Codes) -> NDArray[np.int64]:
    return (grams % np.uint64(IDF_SLOTS)).astype(np.int64)


def _distinct_grams(texts: Sequence[str]) -> tuple[Codes, NDArray[np.int64]]:
    """Each text's grams and their counts. Repeats and padding become gram 0, with count 0."""
    grams = np.sort(np.hstack(gram_hashes(code_points(texts), 2)), axis=1)
    first = np.ones(grams.shape, bool)
    first[:, 1:] = grams[:, 1:] != grams[:, :-1]
    counts = np.zeros(grams.shape, np.int64)
    counts[first] = np.diff(np.flatnonzero(first), append=grams.size)
    return grams * first, counts * (grams != 0)

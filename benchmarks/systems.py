"""dedup and its peers, behind the same two calls."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

import dedup
from benchmarks.jobs import MINILM
from dedup.files.labelled import LabelledPair

Scores = NDArray[Any]


class System(Protocol):
    def scores(self, pairs: Sequence[LabelledPair]) -> Scores: ...

    def nearest(self, corpus: list[str], queries: list[str]) -> list[str]: ...


class Dedup:
    def __init__(self, model: str | None, rerank: bool) -> None:
        self.model, self.rerank = model, rerank

    def scores(self, pairs: Sequence[LabelledPair]) -> Scores:
        scored = dedup.score_pairs([p[:2] for p in pairs], rerank=self.rerank, model=self.model)
        return np.array([each.score for each in scored])

    def nearest(self, corpus: list[str], queries: list[str]) -> list[str]:
        with (
            tempfile.TemporaryDirectory() as folder,
            dedup.Index(Path(folder, "dedup.db"), model=self.model) as index,
        ):
            index.add(corpus)
            answers = index.query_many(queries, k=1, rerank=self.rerank)
        return [answer.matches[0].text for answer in answers]


class TfIdf:
    """Character 1- and 2-grams, with the IDF of the texts at hand."""

    def scores(self, pairs: Sequence[LabelledPair]) -> Scores:
        a, b = self._vectors([pair.a for pair in pairs], [pair.b for pair in pairs])
        return np.asarray(a.multiply(b).sum(1)).ravel()

    def nearest(self, corpus: list[str], queries: list[str]) -> list[str]:
        stored, asked = self._vectors(corpus, queries)
        return [corpus[row] for row in np.asarray((asked @ stored.T).argmax(1)).ravel()]

    def _vectors(self, a: list[str], b: list[str]) -> tuple[Any, Any]:
        fitted = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True).fit(a + b)
        return fitted.transform(a), fitted.transform(b)


class MiniLm:
    """It is slow, so its vectors are kept in a file between runs."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.known: dict[str, Scores] = {}
        if cache.exists():
            saved = np.load(cache)
            self.known = dict(zip(saved["texts"].tolist(), saved["vectors"], strict=True))

    def scores(self, pairs: Sequence[LabelledPair]) -> Scores:
        a, b = (self._vectors([pair.a for pair in pairs]), self._vectors([p.b for p in pairs]))
        cosines: Scores = (a * b).sum(1)
        return cosines

    def nearest(self, corpus: list[str], queries: list[str]) -> list[str]:
        return [corpus[row] for row in (self._vectors(queries) @ self._vectors(corpus).T).argmax(1)]

    def _vectors(self, texts: list[str]) -> Scores:
        if new := sorted(set(texts) - self.known.keys()):
            model = SentenceTransformer(MINILM)
            self.known.update(zip(new, model.encode(new, normalize_embeddings=True), strict=True))
            self.cache.parent.mkdir(parents=True, exist_ok=True)
            np.savez(self.cache, texts=list(self.known), vectors=list(self.known.values()))
        return np.array([self.known[text] for text in texts])

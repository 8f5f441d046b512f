"""An FAQ's phrasings as a search task: does a phrasing find its own entry?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dedup.config import MATCHES, THRESHOLD, Progress, silent
from dedup.entries import named_entry
from dedup.files.labelled import LabelledPair, Phrasing
from dedup.model.model import Matcher, Model
from dedup.search import Candidate, Ranked, Request, Retrieved, retrieve_and_rerank
from dedup.verdicts import Key
from dedup_indexer.ann import Neighbours
from dedup_indexer.records import Record, Vectors


@dataclass(frozen=True)
class Retrieval:
    ranks: NDArray[np.float64]  # of each query's own entry, from 1; infinite if it was not found
    tower_ranks: NDArray[np.float64]
    pairs: list[LabelledPair]  # each query with its best right match and its best wrong one


def distinct(phrasings: Sequence[Phrasing]) -> list[Phrasing]:
    """Each once, and without the texts that two entries share, which have no right answer."""
    once = list(dict.fromkeys(phrasings))
    owners = Counter(phrasing.text for phrasing in once)
    return [phrasing for phrasing in once if owners[phrasing.text] == 1]


def neighbours(
    matcher: Matcher, queries: Sequence[str], corpus: Sequence[str], depth: int, progress: Progress
) -> Iterator[list[int]]:
    """For each query, the places of the nearest other texts."""
    vectors = matcher.encode(corpus, progress)
    asked = vectors if queries is corpus else matcher.encode(queries, progress)
    index = Neighbours.of(vectors)
    for start in range(0, len(queries), 1024):
        _, nearest = index.nearest(asked[start : start + 1024], depth + 1)
        for query, row in zip(queries[start:], nearest.tolist(), strict=False):
            yield [place for place in row if place >= 0 and corpus[place] != query][:depth]


def search_entries(
    model: Model,
    queries: Sequence[Phrasing],
    corpus: Sequence[Phrasing],
    progress: Progress = silent,
) -> Retrieval:
    """As `query` searches an index of the corpus, except that no text finds itself."""
    stored = model.matcher.encode([phrasing.text for phrasing in corpus], progress)
    index = Neighbours.of(stored)
    records = [Record(id, text, "", id, None, *entry) for id, (text, entry) in enumerate(corpus)]

    def retriever(keys: Sequence[Key], vectors: Vectors, depth: int) -> list[Retrieved]:
        cosines, places = (found.tolist() for found in index.nearest(vectors, depth + 1))
        rows = (
            [
                Candidate(records[place].text, cosine, [records[place]], stored[place])
                for cosine, place in zip(*row, strict=True)
                if place >= 0 and records[place].text != key.normalised
            ]
            for key, *row in zip(keys, cosines, places, strict=True)
        )
        return [Retrieved([], row[:depth]) for row in rows]

    keys, request = [Key(query.text, "") for query in queries], Request(MATCHES, THRESHOLD)
    found = retrieve_and_rerank(model, retriever, keys, request)
    ranks, pairs = [], []
    for query, ranked in zip(queries, found, strict=True):
        scored = ranked.candidates
        by_score = sorted(scored, key=lambda each: -each[0])
        by_merit = sorted(scored, key=lambda each: -_merit(ranked, *each))
        reranked, voted, nearest = (
            [c.records[0] for _, c in row] for row in (by_score, by_merit, scored)
        )
        ranks.append((_rank(query, voted), _rank(query, nearest)))
        progress("Searching", len(ranks), len(queries))
        best = {named_entry(match) == query.entry: match for match in reversed(reranked)}
        pairs += [LabelledPair(query.text, match.text, same) for same, match in best.items()]
    return Retrieval(np.array(ranks)[:, 0], np.array(ranks)[:, 1], pairs)


def _merit(ranked: Ranked, score: float, candidate: Candidate) -> float:
    """Duplicates come first."""
    return 100 + score if score >= THRESHOLD else ranked.merit(score, candidate.records[0])


def _rank(query: Phrasing, matches: list[Record]) -> float:
    entries = list(dict.fromkeys(map(named_entry, matches)))
    return 1 + entries.index(query.entry) if query.entry in entries else np.inf

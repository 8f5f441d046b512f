"""An FAQ's phrasings as a search task: does a phrasing find its own entry?"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.defaults import RERANKED
from dedup.files.examples import Phrasing
from dedup.model.model import Matcher
from dedup.pairs import LabelledPair
from dedup.progress import Progress, silent
from dedup_indexer.neighbours import Neighbours

DEEPEST = 500  # in search of ten entries
ENTRIES = 10


@dataclass(frozen=True)
class Trial:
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
    index = Neighbours.suiting(len(corpus), lambda rows: vectors[rows], matcher.dimensions, "cpu")
    index.add(np.arange(len(corpus)), vectors)
    for start in range(0, len(queries), 1024):
        _, nearest = index.nearest(asked[start : start + 1024], depth + 1)
        for query, row in zip(queries[start:], nearest.tolist(), strict=False):
            yield [place for place in row if place >= 0 and corpus[place] != query][:depth]


def try_search(
    matcher: Matcher,
    queries: Sequence[Phrasing],
    corpus: Sequence[Phrasing],
    score: Callable[[Sequence[str], Sequence[str], Progress], NDArray[Any]],
    progress: Progress = silent,
) -> Trial:
    """`score` orders what the tower recalls. A query in the corpus does not find itself."""
    texts = [query.text for query in queries], [phrasing.text for phrasing in corpus]
    recalled = [
        _worth_reranking([corpus[place] for place in places])
        for places in neighbours(matcher, *texts, DEEPEST, progress)
    ]
    reranked = recalled
    if matcher.reranks:
        a = [query.text for query, row in zip(queries, recalled, strict=True) for _ in row]
        cosines = iter(score(a, [p.text for row in recalled for p in row], progress))
        orders = (np.argsort([-next(cosines) for _ in row], kind="stable") for row in recalled)
        reranked = [[row[i] for i in order] for row, order in zip(recalled, orders, strict=True)]
    pairs = []
    for query, row in zip(queries, reranked, strict=True):
        best = {match.entry == query.entry: match for match in reversed(row)}
        pairs += [LabelledPair(query.text, match.text, same) for same, match in best.items()]
    return Trial(_ranks(queries, reranked), _ranks(queries, recalled), pairs)


def _worth_reranking(nearest: list[Phrasing]) -> list[Phrasing]:
    kept = nearest[:RERANKED]
    entries = {phrasing.entry for phrasing in kept}
    for phrasing in nearest[RERANKED:]:
        if len(entries) < 2 * ENTRIES and phrasing.entry not in entries:
            entries.add(phrasing.entry)
            kept.append(phrasing)
    return kept


def _ranks(queries: Sequence[Phrasing], found: list[list[Phrasing]]) -> NDArray[np.float64]:
    ranks = []
    for query, row in zip(queries, found, strict=True):
        entries = list(dict.fromkeys(match.entry for match in row))
        ranks.append(1 + entries.index(query.entry) if query.entry in entries else np.inf)
    return np.array(ranks, np.float64)

"""Recall by the tower, then the reranker's order."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dedup.defaults import RERANKED
from dedup.progress import Progress
from dedup.results import Match, is_duplicate
from dedup.settings import check_matches, check_threshold
from dedup.store import SearchView
from dedup.verdicts import normal_of
from dedup_indexer.reader import chunks
from dedup_indexer.records import Record, Vectors

DEEPEST_RECALL = 5000  # in search of k distinct entries
PHRASINGS_PER_ENTRY = 3  # reranked, past the usual depth
PAIRS_AT_ONCE = 10_000

# Of the records that share a key, a result shows only the best.
Identity = Callable[[Record, str], Hashable]


class Query(NamedTuple):
    text: str
    normal: str


class _Candidate(NamedTuple):
    normal: str
    cosine: float
    records: list[Record]


def by_entry(record: Record, normal: str) -> Hashable:
    if record.entry is None:
        return record.source, record.id, record.line
    return record.entry, record.answer


def by_entry_or_text(record: Record, normal: str) -> Hashable:
    return record.entry or normal, record.answer


@dataclass(frozen=True)
class Request:
    k: int
    threshold: float
    rerank: bool = True
    identity: Identity = by_entry
    least_depth: int = RERANKED

    def __post_init__(self) -> None:
        check_matches(self.k)
        check_threshold(self.threshold)

    @property
    def depth(self) -> int:
        """How many of the nearest texts are reranked."""
        return max(self.k, self.least_depth)


def search(
    view: SearchView, queries: Sequence[Query], request: Request, progress: Progress
) -> list[list[Match]]:
    """The k best matches of each query: duplicates first, and then by score."""
    found: dict[Query, list[Match]] = {}
    model, distinct = view.model, list(dict.fromkeys(queries))
    for block in chunks(distinct, PAIRS_AT_ONCE // request.depth):
        recalled = _recall(view, block, request)
        pairs = [(query, c) for query, row in zip(block, recalled, strict=True) for c in row]
        a, b = [query.normal for query, _ in pairs], [c.normal for _, c in pairs]
        cosines = [candidate.cosine for _, candidate in pairs]
        if request.rerank:
            scores = model.scores_from(0, a, b, cosines)
        else:
            scores = model.tower_scores(a, b, cosines)
        remaining = iter(scores.tolist())
        for query, candidates in zip(block, recalled, strict=True):
            scored = [(next(remaining), candidate) for candidate in candidates]
            found[query] = _best(view, query, scored, request)
        progress("Searching", len(found), len(distinct))
    return [list(found[query]) for query in queries]


def _recall(view: SearchView, queries: Sequence[Query], request: Request) -> list[list[_Candidate]]:
    """Each query's nearest texts, deep enough to hold k results."""
    vectors = view.model.matcher.encode([query.normal for query in queries])
    recalled: dict[int, list[_Candidate]] = {}
    waiting, depth, k = list(range(len(queries))), request.depth, request.k
    certain = _certain_ids(view, queries)
    while waiting:
        short = []
        for part in chunks(waiting, max(1, 20_000 // depth)):
            nearest = view.vectors.nearest(view.reader, vectors[part], depth)
            wanted = [[*certain[row], *ids] for row, ids in zip(part, nearest, strict=True)]
            fetched = _fetch(view, wanted, vectors[part], k)
            for row, ids, candidates in zip(part, nearest, fetched, strict=True):
                usual = len(certain[row]) + request.depth
                recalled[row], results = _thin(candidates, usual, request)
                if results < k and len(ids) == depth < DEEPEST_RECALL:
                    short.append(row)
        waiting, depth = short, depth * 4
    return [recalled[row] for row in range(len(queries))]


def _certain_ids(view: SearchView, queries: Sequence[Query]) -> list[list[int]]:
    """The query's own text, and those marked the same as it, however far they lie."""
    keys = [view.verdicts.key(*query) for query in queries]
    normals = [list(map(normal_of, [key, *view.verdicts.partners(key, "same")])) for key in keys]
    ids = view.reader.text_ids(normal for row in normals for normal in row)
    return [[ids[normal] for normal in row if normal in ids] for row in normals]


def _fetch(
    view: SearchView, wanted: list[list[int]], queries: Vectors, k: int
) -> list[list[_Candidate]]:
    ids = {id for row in wanted for id in row}
    texts, records = view.reader.texts(ids), view.reader.records_of(ids, k)
    fetched = []
    for row, query in zip(wanted, queries.astype(np.float32), strict=True):
        row = list(dict.fromkeys(row))
        cosines = (np.array([texts[id][1] for id in row]) @ query).tolist() if row else []
        pairs = zip(row, cosines, strict=True)
        fetched.append([_Candidate(texts[id][0], cosine, records[id]) for id, cosine in pairs])
    return fetched


def _thin(
    candidates: list[_Candidate], usual: int, request: Request
) -> tuple[list[_Candidate], int]:
    """Those worth reranking, and the number of results that they can give."""
    kept = []
    seen: Counter[Hashable] = Counter()
    for place, candidate in enumerate(candidates):
        if place >= usual and len(seen) >= 2 * request.k:
            break
        keys = {request.identity(record, candidate.normal) for record in candidate.records}
        if place < usual or any(seen[key] < PHRASINGS_PER_ENTRY for key in keys):
            kept.append(candidate)
            seen.update(keys)
    return kept, len(seen)


def _best(
    view: SearchView, query: Query, scored: list[tuple[float, _Candidate]], request: Request
) -> list[Match]:
    key, ranked = view.verdicts.key(*query), []
    for score, (normal, _, records) in scored:
        for record in records:
            verdict = view.verdicts.between(key, view.verdicts.key(record.text, normal))
            ranked.append(
                (is_duplicate(score, request.threshold, verdict), score, record, normal, verdict)
            )
    best: dict[Hashable, Match] = {}
    for duplicate, score, record, normal, verdict in sorted(ranked, key=lambda r: (-r[0], -r[1])):
        if len(best) < request.k and (shown := request.identity(record, normal)) not in best:
            explained = request.rerank and not duplicate
            why = view.model.reason(query.normal, normal, score) if explained else None
            best[shown] = Match.of(record, score, request.threshold, verdict, why)
    return list(best.values())

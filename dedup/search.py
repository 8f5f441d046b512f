"""Retrieve, then rerank: the tower finds the nearest texts, and the reranker orders them.

`query`, `check` and `evaluate` all search this way. `score` reranks pairs that are given.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from dedup import voting
from dedup.config import RERANKED, Progress, check_matches, check_threshold, silent
from dedup.devices import Device, pipelined
from dedup.entries import named_entry
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.results import Match, Score, is_duplicate
from dedup.store import View
from dedup.text import accept
from dedup.verdicts import Key, Verdicts
from dedup_indexer.reader import chunks
from dedup_indexer.records import Record, Row, Vectors

MAX_DEPTH = 5000  # in search of k distinct entries
PHRASINGS_PER_ENTRY = 3  # reranked, past the usual depth
PAIRS_AT_ONCE = 10_000


class Candidate(NamedTuple):
    normalised: str
    cosine: float
    records: list[Record]
    vector: Vectors


class Retrieved(NamedTuple):
    certain: list[Candidate]  # to be reranked however far they lie
    nearest: list[Candidate]


class Ranked(NamedTuple):
    candidates: list[tuple[float, Candidate]]  # with their scores, nearest first
    votes: dict[Hashable, voting.Vote]  # by entry

    def merit(self, score: float, record: Record) -> float:
        """What orders the matches that are no duplicates."""
        vote = self.votes.get(named_entry(record))
        return score + voting.WEIGHT * vote.share if vote else score


class Found(NamedTuple):
    matches: list[Match]
    centroid: float  # the cosine with the centroid of the first match's entry, or -1


# From queries, their vectors and a depth, to the candidates of each.
Retriever = Callable[[Sequence[Key], Vectors, int], list[Retrieved]]
# Queries, and for each its candidates and their entries' votes.
_Block = tuple[Sequence[Key], list[tuple[list[Candidate], dict[Hashable, voting.Vote]]]]
# Of the records that share an identity, a result shows only the best.
Identity = Callable[[Record, str], Hashable]


def by_entry(record: Record, normalised: str) -> Hashable:
    return named_entry(record) or (record.source, record.id, record.line)


def by_entry_or_text(record: Record, normalised: str) -> Hashable:
    return named_entry(record) or (normalised, record.answer, record.scope)


@dataclass(frozen=True)
class Request:
    k: int
    threshold: float
    rerank: bool = True
    identity: Identity = by_entry
    least_depth: int = RERANKED
    only_duplicates: bool = False  # then a text too far to be one is left out, and not reranked

    def __post_init__(self) -> None:
        check_matches(self.k)
        check_threshold(self.threshold)

    @property
    def depth(self) -> int:
        """How many of the nearest texts are reranked."""
        return max(self.k, self.least_depth)


def search(view: View, queries: Sequence[Row], request: Request, progress: Progress) -> list[Found]:
    """The k best matches of each query within its scope, duplicates first."""
    keys = [(query.scope, view.verdicts.key(query.text, query.normalised)) for query in queries]
    by_scope = defaultdict(list)
    for scope, key in dict.fromkeys(keys):
        by_scope[scope].append(key)
    found, total = {}, sum(map(len, by_scope.values()))
    for scope, own in by_scope.items():
        retriever = partial(_from_index, view, request, scope)
        for key, row in zip(
            own, retrieve_and_rerank(view.model, retriever, own, request), strict=True
        ):
            found[scope, key] = _best(view, key, row, request)
            if len(found) % 100 == 0 or len(found) == total:
                progress("Searching", len(found), total)
    return [Found(list(found[key].matches), found[key].centroid) for key in keys]


def retrieve_and_rerank(
    model: Model, retriever: Retriever, queries: Sequence[Key], request: Request
) -> Iterator[Ranked]:
    def rerank(found: _Block) -> list[Ranked]:
        block, retrieved = found
        pairs = [(query, c) for query, (row, _) in zip(block, retrieved, strict=True) for c in row]
        a, b = [query.normalised for query, _ in pairs], [c.normalised for _, c in pairs]
        cosines = [candidate.cosine for _, candidate in pairs]
        score = partial(reranker.scores_from, 0) if request.rerank else model.tower_scores
        scores = iter(score(a, b, cosines).tolist())
        return [Ranked([(next(scores), c) for c in row], votes) for row, votes in retrieved]

    blocks = list(chunks(queries, max(1, PAIRS_AT_ONCE // request.depth)))
    reranker, each = (model.with_cache(), pipelined) if len(blocks) > 1 else (model, map)
    retrieved = (_retrieve(model, retriever, block, request) for block in blocks)
    return chain.from_iterable(each(rerank, retrieved))


def _retrieve(
    model: Model, retriever: Retriever, queries: Sequence[Key], request: Request
) -> _Block:
    """Each query's nearest texts, deep enough to hold k results, and their entries' votes."""
    vectors = model.matcher.encode([query.normalised for query in queries])
    retrieved, may_vote = {}, request.rerank and not request.only_duplicates
    waiting, depth = list(range(len(queries))), request.depth
    while waiting:
        short = []
        for part in chunks(waiting, max(1, 20_000 // depth)):
            found = retriever([queries[row] for row in part], vectors[part], depth)
            for row, (certain, nearest) in zip(part, found, strict=True):
                distinct = list({each.normalised: each for each in certain + nearest}.values())
                kept, results = _thin(distinct, len(certain) + request.depth, request)
                has_entries = may_vote and any(r.entry for c in kept for r in c.records)
                lacks = results < request.k or (has_entries and depth < voting.VOTERS)
                if lacks and len(nearest) == depth < MAX_DEPTH:
                    short.append(row)
                else:
                    retrieved[row] = kept, _votes(vectors[row], nearest) if has_entries else {}
        waiting, depth = short, max(depth * 4, voting.VOTERS)
    return queries, [retrieved[row] for row in range(len(queries))]


def _votes(query: Vectors, nearest: list[Candidate]) -> dict[Hashable, voting.Vote]:
    voters = nearest[: voting.VOTERS]
    entries: list[set[Hashable]] = [set(filter(None, map(named_entry, c.records))) for c in voters]
    return voting.votes(query, np.array([c.vector for c in voters]), entries) if voters else {}


def _from_index(
    view: View,
    request: Request,
    scope: str | None,
    queries: Sequence[Key],
    vectors: Vectors,
    depth: int,
) -> list[Retrieved]:
    """The query's own text is certain, and so are those marked the same as it."""
    nearest = view.nearest(vectors, depth, scope)
    linked = [[key, *view.verdicts.partners(key, "same")] for key in queries]
    known = view.reader.text_ids(key.normalised for row in linked for key in row)
    certain = [[known[key.normalised] for key in row if key.normalised in known] for row in linked]
    texts = view.reader.texts({id for row in certain + nearest for id in row})
    floor = view.model.retrieval_floor(request.threshold) if request.only_duplicates else -np.inf
    rows = []
    for own, others, query in zip(certain, nearest, vectors.astype(np.float32), strict=True):
        ids = own + others
        cosines = (np.array([texts[id][1] for id in ids]) @ query).tolist() if ids else []
        row = list(zip(ids, cosines, strict=True))
        rows.append((row[: len(own)], [each for each in row[len(own) :] if each[1] >= floor]))
    records = view.records_of({id for a, b in rows for id, _ in a + b}, request.k, scope)

    def candidates(row: list[tuple[int, float]]) -> list[Candidate]:
        return [Candidate(texts[id][0], c, records.get(id, []), texts[id][1]) for id, c in row]

    return [Retrieved(*map(candidates, parts)) for parts in rows]


def _thin(candidates: list[Candidate], usual: int, request: Request) -> tuple[list[Candidate], int]:
    """Those worth reranking, and the number of results that they can give."""
    kept = []
    seen: Counter[Hashable] = Counter()
    for place, candidate in enumerate(candidates):
        if place >= usual and len(seen) >= 2 * request.k:
            break
        keys = {request.identity(record, candidate.normalised) for record in candidate.records}
        if (keys and place < usual) or any(seen[key] < PHRASINGS_PER_ENTRY for key in keys):
            kept.append(candidate)
            seen.update(keys)
    return kept, len(seen)


def _best(view: View, query: Key, ranked: Ranked, request: Request) -> Found:
    ordered = []
    for score, (normalised, _, records, _) in ranked.candidates:
        for record in records:
            verdict = view.verdicts.between(query, view.verdicts.key(record.text, normalised))
            duplicate = is_duplicate(score, request.threshold, verdict)
            merit = score if duplicate else ranked.merit(score, record)
            ordered.append((duplicate, merit, score, record, normalised, verdict))
    ordered.sort(key=lambda each: (-each[0], -each[1]))
    best: dict[Hashable, Match] = {}
    for duplicate, _, score, record, normalised, verdict in ordered:
        if len(best) < request.k and (shown := request.identity(record, normalised)) not in best:
            explained = request.rerank and not duplicate
            why = view.model.reason(query.normalised, normalised, score) if explained else None
            best[shown] = Match.of(record, score, request.threshold, verdict, why)
    return Found(
        list(best.values()), ranked.votes.get(next(iter(best), None), voting.Vote()).centroid
    )


def score(
    a: str, b: str, *, rerank: bool = True, model: ModelName = None, device: Device = "auto"
) -> float:
    """From 0 to 1, where 1 means identical and 0.85 is the threshold for "the same question"."""
    return score_pairs([(a, b)], rerank=rerank, model=model, device=device)[0].score


def score_pairs(
    pairs: Iterable[tuple[str, str]],
    *,
    rerank: bool = True,
    model: ModelName = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> list[Score]:
    return score_with(load_model(model, device), Verdicts(), pairs, rerank, progress)


def score_with(
    model: Model,
    verdicts: Verdicts,
    pairs: Iterable[tuple[str, str]],
    rerank: bool,
    progress: Progress,
) -> list[Score]:
    given = list(pairs)
    a = [accept(text, f"The first text of pair {n}") for n, (text, _) in enumerate(given, 1)]
    b = [accept(text, f"The second text of pair {n}") for n, (_, text) in enumerate(given, 1)]
    values = model.scores(a, b, progress, rerank).tolist()
    return [
        Score(
            *pair,
            value,
            verdicts.between(verdicts.key(pair[0], x), verdicts.key(pair[1], y)),
            model.reason(x, y, value) if rerank else None,
        )
        for pair, x, y, value in zip(given, a, b, values, strict=True)
    ]

"""Retrieve, then rerank: the tower finds the nearest texts, and the reranker orders them.

`query`, `check` and `evaluate` all search this way. `score` reranks pairs that are given.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from dedup.config import RERANKED, REVIEW_BAND, Progress, check_matches, check_threshold, silent
from dedup.devices import Device
from dedup.entries import named_entry
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.results import Check, Match, Score, is_duplicate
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


class Retrieved(NamedTuple):
    certain: list[Candidate]  # to be reranked however far they lie
    nearest: list[Candidate]


# From queries, their vectors and a depth, to the candidates of each.
Retriever = Callable[[Sequence[Key], Vectors, int], list[Retrieved]]
# Of the records that share an identity, a result shows only the best.
Identity = Callable[[Record, str], Hashable]


def by_entry(record: Record, normalised: str) -> Hashable:
    return named_entry(record) or (record.source, record.id, record.line)


def by_entry_or_text(record: Record, normalised: str) -> Hashable:
    return named_entry(record) or (normalised, record.answer)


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
    view: View, queries: Sequence[Row], request: Request, progress: Progress
) -> list[list[Match]]:
    """The k best matches of each query: duplicates first, and then by score."""
    keys = [view.verdicts.key(query.text, query.normalised) for query in queries]
    distinct, retriever = list(dict.fromkeys(keys)), partial(_from_index, view, request.k)
    scored = retrieve_and_rerank(view.model, retriever, distinct, request, progress)
    found = {key: _best(view, key, row, request) for key, row in zip(distinct, scored, strict=True)}
    return [list(found[key]) for key in keys]


def check_rows(
    view: View, rows: Sequence[Row], threshold: float, progress: Progress
) -> list[Check]:
    # A shallow search, since whole logs are checked and only the nearest few are shown.
    found = search(view, rows, Request(3, threshold, True, by_entry_or_text, 10), progress)
    return [
        Check(row.text, _standing(matches, threshold), matches, row.line, row.sheet, row.own_id)
        for row, matches in zip(rows, found, strict=True)
    ]


def retrieve_and_rerank(
    model: Model, retriever: Retriever, queries: Sequence[Key], request: Request, progress: Progress
) -> Iterator[list[tuple[float, Candidate]]]:
    """Each query's candidates with their scores, nearest first."""
    done = 0
    for block in chunks(queries, PAIRS_AT_ONCE // request.depth):
        retrieved = _retrieve(model, retriever, block, request)
        pairs = [(query, c) for query, row in zip(block, retrieved, strict=True) for c in row]
        a, b = [query.normalised for query, _ in pairs], [c.normalised for _, c in pairs]
        cosines = [candidate.cosine for _, candidate in pairs]
        score = partial(model.scores_from, 0) if request.rerank else model.tower_scores
        scores = iter(score(a, b, cosines).tolist())
        progress("Searching", done := done + len(block), len(queries))
        yield from ([(next(scores), candidate) for candidate in row] for row in retrieved)


def _retrieve(
    model: Model, retriever: Retriever, queries: Sequence[Key], request: Request
) -> list[list[Candidate]]:
    """Each query's nearest texts, deep enough to hold k results."""
    vectors = model.matcher.encode([query.normalised for query in queries])
    retrieved: dict[int, list[Candidate]] = {}
    waiting, depth = list(range(len(queries))), request.depth
    while waiting:
        short = []
        for part in chunks(waiting, max(1, 20_000 // depth)):
            found = retriever([queries[row] for row in part], vectors[part], depth)
            for row, (certain, nearest) in zip(part, found, strict=True):
                distinct = list({each.normalised: each for each in certain + nearest}.values())
                retrieved[row], results = _thin(distinct, len(certain) + request.depth, request)
                if results < request.k and len(nearest) == depth < MAX_DEPTH:
                    short.append(row)
        waiting, depth = short, depth * 4
    return [retrieved[row] for row in range(len(queries))]


def _from_index(
    view: View, k: int, queries: Sequence[Key], vectors: Vectors, depth: int
) -> list[Retrieved]:
    """The query's own text is certain, and so are those marked the same as it."""
    nearest = view.vectors.nearest(view.reader, vectors, depth)
    linked = [[key, *view.verdicts.partners(key, "same")] for key in queries]
    known = view.reader.text_ids(key.normalised for row in linked for key in row)
    certain = [[known[key.normalised] for key in row if key.normalised in known] for row in linked]
    ids = {id for row in certain + nearest for id in row}
    texts, records = view.reader.texts(ids), view.reader.records_of(ids, k)
    retrieved = []
    for own, others, query in zip(certain, nearest, vectors.astype(np.float32), strict=True):
        row = own + others
        cosines = (np.array([texts[id][1] for id in row]) @ query).tolist() if row else []
        found = [
            Candidate(texts[id][0], c, records[id]) for id, c in zip(row, cosines, strict=True)
        ]
        retrieved.append(Retrieved(found[: len(own)], found[len(own) :]))
    return retrieved


def _thin(candidates: list[Candidate], usual: int, request: Request) -> tuple[list[Candidate], int]:
    """Those worth reranking, and the number of results that they can give."""
    kept = []
    seen: Counter[Hashable] = Counter()
    for place, candidate in enumerate(candidates):
        if place >= usual and len(seen) >= 2 * request.k:
            break
        keys = {request.identity(record, candidate.normalised) for record in candidate.records}
        if place < usual or any(seen[key] < PHRASINGS_PER_ENTRY for key in keys):
            kept.append(candidate)
            seen.update(keys)
    return kept, len(seen)


def _best(
    view: View, query: Key, scored: list[tuple[float, Candidate]], request: Request
) -> list[Match]:
    ranked = []
    for score, (normalised, _, records) in scored:
        for record in records:
            verdict = view.verdicts.between(query, view.verdicts.key(record.text, normalised))
            ranked.append(
                (
                    is_duplicate(score, request.threshold, verdict),
                    score,
                    record,
                    normalised,
                    verdict,
                )
            )
    best: dict[Hashable, Match] = {}
    for duplicate, score, record, normalised, verdict in sorted(
        ranked, key=lambda r: (-r[0], -r[1])
    ):
        if len(best) < request.k and (shown := request.identity(record, normalised)) not in best:
            explained = request.rerank and not duplicate
            why = view.model.reason(query.normalised, normalised, score) if explained else None
            best[shown] = Match.of(record, score, request.threshold, verdict, why)
    return list(best.values())


def _standing(matches: list[Match], threshold: float) -> Literal["duplicate", "review", "new"]:
    if any(match.duplicate for match in matches):
        return "duplicate"
    close = any(m.verdict is None and m.score >= threshold - REVIEW_BAND for m in matches)
    return "review" if close else "new"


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

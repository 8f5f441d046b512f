"""Different entries whose phrasings ask the same thing: a nearest-neighbour self-join, reranked."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from dedup.config import Progress, silent
from dedup.distributed.workers import HERE
from dedup.entries import Entry, entry_of
from dedup.errors import InputError
from dedup.results import Conflict, RecordPair, is_duplicate
from dedup.store import View
from dedup.verdicts import Key
from dedup_indexer.reader import Stored
from dedup_indexer.records import Ids, Record

NEIGHBOURS = 16  # from other entries, for each phrasing
MAX_DEPTH = 2048
BLOCK = 512

Clashes = dict[
    tuple[Entry, Entry], list[RecordPair]
]  # the earlier entry first, the closest pair too


def find_conflicts(view: View, threshold: float, progress: Progress) -> list[Conflict]:
    """Worst first: by the closest pair, and then by the number of pairs."""
    if not any(view.reader.entry_records()):
        raise InputError(
            "This index has no entries or answers, so nothing can conflict. "
            "Index a table with `Layout.entry_column`, `Layout.split` or `Layout.answer_column`."
        )
    conflicts = [
        Conflict((x.name, y.name), (x.answer, y.answer), pairs[0].score, pairs, x.scope)
        for (x, y), pairs in find_clashes(view, threshold, progress).items()
        # Plain questions with one answer are only duplicates.
        if x.answer != y.answer or pairs[0].a.entry or pairs[0].b.entry
        if not view.amendments.are_both_right(x, y)
    ]
    return sorted(conflicts, key=lambda conflict: (-conflict.score, -len(conflict.pairs)))


def find_clashes(view: View, threshold: float, progress: Progress) -> Clashes:
    """Each scope by itself."""
    scopes = defaultdict(list)
    for normalised, stored in view.entry_records():
        scopes[stored.record.scope].append(
            (view.verdicts.key(stored.record.text, normalised), stored)
        )
    found: Clashes = {}
    for phrasings in scopes.values():
        found |= _clashes(view, phrasings, threshold, progress if len(scopes) == 1 else silent)
    return found


def _clashes(
    view: View, phrasings: Sequence[tuple[Key, Stored]], threshold: float, progress: Progress
) -> Clashes:
    firsts: dict[Key, dict[Entry, Record]] = defaultdict(dict)  # of each entry that has this text
    order: dict[Entry, int] = {}
    for key, (_, _, record) in phrasings:
        if entry := entry_of(record):
            firsts[key].setdefault(entry, record)
            order.setdefault(entry, len(order))
    keys, entries = list(firsts), list(firsts.values())
    text_ids = {key: stored.text_id for key, stored in phrasings}
    ids = np.array([text_ids[key] for key in keys], np.int64)
    close = dict(_close_pairs(view, ids, [set(own) for own in entries], threshold, progress))
    a, b = ([keys[pair[side]].normalised for pair in close] for side in (0, 1))
    scores = view.model.scores_from(threshold, a, b, list(close.values()), progress)
    scored = dict(zip(close, scores.tolist(), strict=True))
    marked = list(_marked_same(view, keys))
    a, b = ([keys[pair[side]].normalised for pair in marked] for side in (0, 1))
    scored |= dict(zip(marked, view.model.scores(a, b).tolist(), strict=True))
    scored |= {(i, i): 1.0 for i, shared in enumerate(entries) if len(shared) > 1}

    found: Clashes = defaultdict(list)
    for (i, j), score in sorted(scored.items()):
        verdict = view.verdicts.between(keys[i], keys[j])
        if is_duplicate(score, threshold, verdict):
            for (x, of_x), (y, of_y) in product(entries[i].items(), entries[j].items()):
                if order[x] < order[y]:
                    found[x, y].append(RecordPair(of_x, of_y, score, verdict))
                elif i != j and x != y:
                    found[y, x].append(RecordPair(of_y, of_x, score, verdict))
    return {pair: sorted(own, key=lambda each: -each.score) for pair, own in found.items()}


def _close_pairs(
    view: View, ids: Ids, owners: list[set[Entry]], threshold: float, progress: Progress
) -> Iterator[tuple[tuple[int, int], float]]:
    """Texts of different entries that are worth reranking, with their cosine."""
    model, vectors = view.model, view.reader.vectors(ids)
    index = HERE.neighbours(len(ids), lambda numbers: vectors[numbers], model)
    index.add(np.arange(len(ids)), vectors)
    sizes = Counter(entry for shared in owners for entry in shared)
    floor = model.retrieval_floor(threshold)
    for start in range(0, len(ids), BLOCK):
        block = range(start, min(start + BLOCK, len(ids)))
        # Deep enough that an entry's own phrasings cannot hide the others.
        depth = NEIGHBOURS + max(sizes[entry] for i in block for entry in owners[i])
        cosines, nearest = index.nearest(vectors[start : block.stop], min(depth, MAX_DEPTH))
        for i, row, close in zip(block, nearest, (cosines >= floor) & (nearest >= 0), strict=True):
            others = [j for j in row[close].tolist() if j != i and len(owners[i] | owners[j]) > 1]
            for j in others[:NEIGHBOURS]:  # the index's cosines may be rounded
                yield (min(i, j), max(i, j)), float(vectors[i].astype(np.float32) @ vectors[j])
        progress("Searching", block.stop, len(ids))


def _marked_same(view: View, keys: Sequence[Key]) -> Iterator[tuple[int, int]]:
    numbers = {key: number for number, key in enumerate(keys)}
    for key, i in numbers.items():
        partners = (numbers.get(other, -1) for other in view.verdicts.partners(key, "same"))
        yield from ((i, j) for j in partners if j > i)

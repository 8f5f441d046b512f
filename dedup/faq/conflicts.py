"""Different entries whose phrasings ask the same thing: a nearest-neighbour self-join, reranked."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from dedup.config import Progress
from dedup.entries import Entry, entry_of, filing
from dedup.errors import InputError
from dedup.grouping.groups import UniqueTexts
from dedup.results import Conflict, RecordPair, is_duplicate
from dedup.store import View
from dedup_indexer.ann import Neighbours
from dedup_indexer.records import Record

NEIGHBOURS = 16  # from other entries, for each phrasing
MAX_DEPTH = 2048
BLOCK = 512


def find_conflicts(view: View, threshold: float, progress: Progress) -> list[Conflict]:
    """Worst first: by the closest pair, and then by the number of pairs."""
    if not any(view.reader.entry_records()):
        raise InputError(
            "This index has no entries or answers, so nothing can conflict. "
            "Index a table with `Layout.entry_column`, `Layout.split` or `Layout.answer_column`."
        )
    model, unique = view.model, UniqueTexts.of_index(view)
    keys, entries = (
        unique.keys,
        [_entries(unique, places) for places in unique.places],
    )
    pairs = sorted(_close_pairs(view, unique, entries, threshold, progress))
    a, b = ([keys[pair[side]].normalised for pair in pairs] for side in (0, 1))
    scored = [*zip(pairs, model.scores(a, b, progress).tolist(), strict=True)]
    scored += [((i, i), 1.0) for i, shared in enumerate(entries) if len(shared) > 1]

    order = {e: n for n, e in enumerate(dict.fromkeys(map(entry_of, unique.records)))}
    found: dict[tuple[Entry, Entry], list[RecordPair]] = defaultdict(list)
    for (i, j), score in scored:
        verdict = view.verdicts.between(keys[i], keys[j])
        if not is_duplicate(score, threshold, verdict):
            continue
        for (x, of_x), (y, of_y) in product(entries[i].items(), entries[j].items()):
            if x == y or filing(of_x) == filing(of_y):
                continue
            if order[x] < order[y]:
                found[x, y].append(RecordPair(of_x, of_y, score, verdict))
            elif i != j:
                found[y, x].append(RecordPair(of_y, of_x, score, verdict))
    conflicts = []
    for (x, y), close in found.items():
        close.sort(key=lambda pair: -pair.score)
        conflicts.append(Conflict((x.name, y.name), (x.answer, y.answer), close[0].score, close))
    return sorted(conflicts, key=lambda conflict: (-conflict.score, -len(conflict.pairs)))


def _close_pairs(
    view: View,
    unique: UniqueTexts,
    entries: list[dict[Entry, Record]],
    threshold: float,
    progress: Progress,
) -> set[tuple[int, int]]:
    """Texts of different entries that are worth reranking, or are marked the same."""
    ids = np.flatnonzero([bool(records) for records in entries])
    blocks = [ids[start : start + BLOCK] for start in range(0, len(ids), BLOCK)]
    model, vectors = view.model, unique.vectors_of(ids.tolist())
    index = Neighbours.suiting(len(ids), vectors, model.matcher.dimensions, model.device)
    for block in blocks:
        index.add(block, unique.vectors(block))
    owners = [set(records) for records in entries]
    sizes = Counter(entry for shared in owners for entry in shared)
    floor = model.retrieval_floor(threshold)
    pairs = set(_marked_same(view, unique))
    for done, block in enumerate(blocks):
        # Deep enough that an entry's own phrasings cannot hide the others.
        depth = NEIGHBOURS + max(sizes[entry] for i in block for entry in owners[i])
        cosines, nearest = index.nearest(unique.vectors(block), min(depth, MAX_DEPTH))
        for i, row, close in zip(block.tolist(), nearest, cosines >= floor, strict=True):
            others = [j for j in row[close].tolist() if j != i and len(owners[i] | owners[j]) > 1]
            pairs.update((min(i, j), max(i, j)) for j in others[:NEIGHBOURS])
        progress("Searching", done * BLOCK + len(block), len(ids))
    return pairs


def _marked_same(view: View, unique: UniqueTexts) -> Iterator[tuple[int, int]]:
    numbers = {key: number for number, key in enumerate(unique.keys)}
    for key, i in numbers.items():
        partners = (numbers.get(other, -1) for other in view.verdicts.partners(key, "same"))
        yield from ((i, j) for j in partners if j > i)


def _entries(unique: UniqueTexts, places: list[int]) -> dict[Entry, Record]:
    """The first record of each entry that has this text."""
    firsts: dict[Entry, Record] = {}
    for record in (unique.records[place] for place in places):
        if entry := entry_of(record):
            firsts.setdefault(entry, record)
    return firsts

"""One whole search for a review: what it shows, and the pairs that are worth a verdict."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from dedup.conflicts import find_conflicts
from dedup.defaults import REVIEW_BAND
from dedup.entries import share_entry
from dedup.grouping import Grouping, group_index, rank_groups
from dedup.model.model import Model
from dedup.progress import Progress
from dedup.results import Conflict, Group, RecordPair
from dedup.store import View
from dedup.text import normalise
from dedup.verdicts import Key
from dedup.wordings import Wordings

T = TypeVar("T")


class KeyedPair(NamedTuple):
    pair: RecordPair
    keys: tuple[Key, Key]  # by which verdicts know its texts


class Findings(NamedTuple, Generic[T]):
    items: list[T]
    contents: list[str]  # of each item, normalised, for the filter
    pairs: list[KeyedPair]  # least certain first


def find_groups(view: View, threshold: float, progress: Progress) -> Findings[Group]:
    wordings, found = group_index(view, threshold, "frequent", progress)
    key_of = {
        wordings.records[place].text: key
        for key, places in zip(wordings.keys, wordings.places, strict=True)
        for place in places
    }
    groups = rank_groups(wordings, found.members, threshold)
    contents = ["\n".join({key_of[r.text].normal for r in (g.keep, *g.duplicates)}) for g in groups]
    pairs = [
        KeyedPair(pair, (key_of[pair.a.text], key_of[pair.b.text]))
        for pair in _joined_or_missed(wordings, found, view.model, progress)
        if pair.score >= threshold - REVIEW_BAND
    ]
    return Findings(groups, contents, _to_judge(pairs, threshold))


def find_conflicting(view: View, threshold: float, progress: Progress) -> Findings[Conflict]:
    key_of, has_entries = view.verdicts.key_of, any(view.reader.entry_records())
    found = find_conflicts(view, threshold, progress) if has_entries else []
    pairs = [[KeyedPair(p, (key_of(p.a.text), key_of(p.b.text))) for p in c.pairs] for c in found]
    contents = [
        "\n".join([*map(normalise, conflict.entries), *(key.normal for p in own for key in p.keys)])
        for conflict, own in zip(found, pairs, strict=True)
    ]
    to_judge = _to_judge([pair for own in pairs for pair in own], threshold)
    return Findings(found, contents, to_judge)


def _joined_or_missed(
    wordings: Wordings, found: Grouping, model: Model, progress: Progress
) -> Iterator[RecordPair]:
    records, places = wordings.records, wordings.places
    for head, members in found.members.items():
        for member in members:
            yield RecordPair(records[head], records[member.place], member.score)
    a, b = ([wordings.keys[pair[side]].normal for pair in found.near_misses] for side in (0, 1))
    for (x, y), score in zip(found.near_misses, model.scores(a, b, progress).tolist(), strict=True):
        yield RecordPair(records[places[x][0]], records[places[y][0]], score)


def _to_judge(pairs: list[KeyedPair], threshold: float) -> list[KeyedPair]:
    """Each pair of wordings once, unless they are equal or belong to one entry."""
    distinct = {
        frozenset(keys): KeyedPair(pair, keys)
        for pair, keys in reversed(pairs)
        if keys[0] != keys[1] and not share_entry(pair.a, pair.b)
    }
    return sorted(distinct.values(), key=lambda p: (abs(p.pair.score - threshold), p.keys))

"""One whole search for a review: what it shows, and the pairs that are worth a verdict."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from dedup.background import Finished
from dedup.conflicts import find_conflicts
from dedup.defaults import REVIEW_BAND
from dedup.grouping import Grouping, form_groups, rank_groups
from dedup.model.model import Model
from dedup.progress import Progress
from dedup.results import Conflict, Group, RecordPair, share_entry
from dedup.store import Store
from dedup.text import normalise
from dedup.verdicts import normal_of
from dedup.wordings import Wordings

T = TypeVar("T")


class KeyedPair(NamedTuple):
    pair: RecordPair
    keys: tuple[str, str]  # by which verdicts know its texts


class Findings(NamedTuple, Generic[T]):
    items: list[T]
    contents: list[str]  # of each item, normalised, for the filter
    pairs: list[KeyedPair]  # least certain first


def find_groups(store: Store, threshold: float, progress: Progress) -> Finished[Findings[Group]]:
    with store.viewing() as view:
        change, wordings = view.reader.last_change(), Wordings.of_index(view)
        found = form_groups(wordings, view.model, view.verdicts, threshold, "frequent", progress)
    key_of = {
        wordings.records[place].text: key
        for key, places in zip(wordings.keys, wordings.places, strict=True)
        for place in places
    }
    groups = rank_groups(wordings, found.members, threshold)
    contents = ["\n".join({key_of[r.text] for r in (g.keep, *g.duplicates)}) for g in groups]
    pairs = [
        KeyedPair(pair, (key_of[pair.a.text], key_of[pair.b.text]))
        for pair in _joined_or_missed(wordings, found, view.model, progress)
        if pair.score >= threshold - REVIEW_BAND
    ]
    return Finished(change, Findings(groups, contents, _to_judge(pairs, threshold)))


def find_conflicting(
    store: Store, threshold: float, progress: Progress
) -> Finished[Findings[Conflict]]:
    with store.viewing() as view:
        change, key_of = view.reader.last_change(), view.verdicts.key_of
        found = find_conflicts(view, threshold, progress) if view.reader.has_entries() else []
    pairs = [[KeyedPair(p, (key_of(p.a.text), key_of(p.b.text))) for p in c.pairs] for c in found]
    contents = [
        "\n".join([*map(normalise, conflict.entries), *(key for p in own for key in p.keys)])
        for conflict, own in zip(found, pairs, strict=True)
    ]
    to_judge = _to_judge([pair for own in pairs for pair in own], threshold)
    return Finished(change, Findings(found, contents, to_judge))


def _joined_or_missed(
    wordings: Wordings, found: Grouping, model: Model, progress: Progress
) -> Iterator[RecordPair]:
    records, places = wordings.records, wordings.places
    for head, members in found.members.items():
        for member in members:
            yield RecordPair(records[head], records[member.place], member.score)
    a, b = ([normal_of(wordings.keys[pair[side]]) for pair in found.near_misses] for side in (0, 1))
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

"""Groups, conflicts and the least certain pairs by page, found in a background thread."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, Self, TypeVar

from dedup.config import PAGE, REVIEW_BAND, THRESHOLD, Progress, check_threshold
from dedup.entries import share_entry
from dedup.errors import InputError
from dedup.faq.background import Background, Finished, Step
from dedup.faq.conflicts import find_conflicts
from dedup.grouping.groups import Grouping, UniqueTexts, group_index, rank_groups
from dedup.model.model import Model
from dedup.results import Conflict, Group, RecordPair, ReviewKind
from dedup.store import Store, View
from dedup.text import check_unicode, is_blank, normalise
from dedup.verdicts import Key, Verdicts

T = TypeVar("T")


WAIT_SECONDS = 0.5  # for a small index, so that its pages are always up to date
EXAMPLES = 3


class KeyedPair(NamedTuple):
    pair: RecordPair
    keys: tuple[Key, Key]  # by which verdicts know its texts


class Findings(NamedTuple, Generic[T]):
    items: list[T]
    contents: list[str]  # of each item, normalised, for the filter
    pairs: list[KeyedPair]  # least certain first


def find_groups(view: View, threshold: float, progress: Progress) -> Findings[Group]:
    unique, found = group_index(view, threshold, "frequent", progress)
    key_of = {
        unique.records[place].text: key
        for key, places in zip(unique.keys, unique.places, strict=True)
        for place in places
    }
    groups = rank_groups(unique, found.members, threshold)
    contents = [
        "\n".join({key_of[r.text].normalised for r in (g.keep, *g.duplicates)}) for g in groups
    ]
    pairs = [
        KeyedPair(pair, (key_of[pair.a.text], key_of[pair.b.text]))
        for pair in _joined_or_missed(unique, found, view.model, progress)
        if pair.score >= threshold - REVIEW_BAND
    ]
    return Findings(groups, contents, _to_judge(pairs, threshold))


def find_conflicting(view: View, threshold: float, progress: Progress) -> Findings[Conflict]:
    key_of, has_entries = view.verdicts.key_of, any(view.reader.entry_records())
    found = find_conflicts(view, threshold, progress) if has_entries else []
    pairs = [[KeyedPair(p, (key_of(p.a.text), key_of(p.b.text))) for p in c.pairs] for c in found]
    contents = [
        "\n".join(
            [*map(normalise, conflict.entries), *(key.normalised for p in own for key in p.keys)]
        )
        for conflict, own in zip(found, pairs, strict=True)
    ]
    to_judge = _to_judge([pair for own in pairs for pair in own], threshold)
    return Findings(found, contents, to_judge)


def _joined_or_missed(
    unique: UniqueTexts, found: Grouping, model: Model, progress: Progress
) -> Iterator[RecordPair]:
    records, places = unique.records, unique.places
    for head, members in found.members.items():
        for member in members:
            yield RecordPair(records[head], records[member.place], member.score)
    a, b = ([unique.keys[pair[side]].normalised for pair in found.near_misses] for side in (0, 1))
    for (x, y), score in zip(found.near_misses, model.scores(a, b, progress).tolist(), strict=True):
        yield RecordPair(records[places[x][0]], records[places[y][0]], score)


def _to_judge(pairs: list[KeyedPair], threshold: float) -> list[KeyedPair]:
    """Each pair of texts once, unless they are equal or belong to one entry."""
    distinct = {
        frozenset(keys): KeyedPair(pair, keys)
        for pair, keys in reversed(pairs)
        if keys[0] != keys[1] and not share_entry(pair.a, pair.b)
    }
    return sorted(distinct.values(), key=lambda p: (abs(p.pair.score - threshold), p.keys))


@dataclass(frozen=True)
class Page(Generic[T]):
    """While `progress` is set, the items are from before the latest changes, or missing."""

    items: list[T]
    total: int
    progress: Step | None = None


@dataclass(frozen=True)
class Bin:
    score: float  # it holds the scores from this one to the next hundredth
    pairs: int
    examples: list[RecordPair]


class Review:
    """Any call starts a search in the background if the index has changed. Safe across threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups = Background(partial(_find, store, find_groups))
        self._conflicts = Background(partial(_find, store, find_conflicting))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._groups.close()
        self._conflicts.close()

    def groups(
        self,
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        offset: int = 0,
        limit: int = PAGE,
        members: int | None = None,
        wait: float = WAIT_SECONDS,
    ) -> Page[Group]:
        """Largest first. Each lists at most `members` duplicates, other texts before copies."""
        found, verdicts, step = self._latest(self._groups, threshold, wait)
        page = _page(_containing(contains, found.items, found.contents), offset, limit, step)
        groups = [_without_rejected(group, verdicts) if step else group for group in page.items]
        return replace(page, items=[_shortened(g, members) for g in groups if g.duplicates])

    def conflicts(
        self,
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        offset: int = 0,
        limit: int = PAGE,
        wait: float = WAIT_SECONDS,
    ) -> Page[Conflict]:
        found, _, step = self._latest(self._conflicts, threshold, wait)
        return _page(_containing(contains, found.items, found.contents), offset, limit, step)

    def queue(
        self,
        kind: ReviewKind = "groups",
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        least: float = 0,
        offset: int = 0,
        limit: int = PAGE,
        wait: float = WAIT_SECONDS,
    ) -> Page[RecordPair]:
        """Pairs that have no verdict and score at least `least`, nearest to the threshold first."""
        if kind == "groups":
            (_, _, pairs), verdicts, step = self._latest(self._groups, threshold, wait)
        else:
            (_, _, pairs), verdicts, step = self._latest(self._conflicts, threshold, wait)
        open_ = [p for p in pairs if p.pair.score >= least and not verdicts.between(*p.keys)]
        contents = ["\n".join(key.normalised for key in p.keys) for p in open_] if contains else []
        return _page(_containing(contains, [p.pair for p in open_], contents), offset, limit, step)

    def histogram(self, threshold: float = THRESHOLD, *, wait: float = WAIT_SECONDS) -> Page[Bin]:
        """Each unique text's score against the one that it joins, or nearly joins."""
        found, _, step = self._latest(self._groups, threshold, wait)
        bins = defaultdict(list)
        for pair, _ in found.pairs:
            bins[min(_hundredths(pair.score), 99)].append(pair)
        scores = range(max(0, _hundredths(threshold - REVIEW_BAND)), 100) if bins else range(0)
        items = [Bin(n / 100, len(bins[n]), bins[n][:EXAMPLES]) for n in scores]
        return Page(items, len(items), step)

    def _latest(
        self, background: Background[Findings[T]], threshold: float, wait: float
    ) -> tuple[Findings[T], Verdicts, Step | None]:
        check_threshold(threshold)
        now = self._store.read(lambda view: view.reader.last_change())
        latest, step = background.ask(threshold, now, wait)

        def shown(view: View) -> tuple[Findings[T], Verdicts, Step | None]:
            # Old findings may be shown meanwhile, but never a text that was removed.
            if latest is None or (step and len(view.reader.texts_removed_after(latest.change))):
                return Findings([], [], []), view.verdicts, step
            return latest.result, view.verdicts, step

        return self._store.read(shown)


def _find(
    store: Store, find: Callable[[View, float, Progress], T], threshold: float, progress: Progress
) -> Finished[T]:
    return store.read(
        lambda view: Finished(view.reader.last_change(), find(view, threshold, progress))
    )


def _containing(text: str, items: list[T], contents: Sequence[str]) -> list[T]:
    check_unicode(text, "The filter")
    if is_blank(text):
        return items
    wanted = normalise(text)
    return [item for item, content in zip(items, contents, strict=True) if wanted in content]


def _page(items: list[T], offset: int, limit: int, step: Step | None) -> Page[T]:
    if offset < 0 or limit < 0:
        raise InputError("The offset and the limit cannot be negative.")
    return Page(items[offset : offset + limit], len(items), step)


def _without_rejected(group: Group, verdicts: Verdicts) -> Group:
    rejected = set(verdicts.partners(verdicts.key_of(group.keep.text), "different"))
    if not rejected:
        return group
    staying = [match for match in group.duplicates if verdicts.key_of(match.text) not in rejected]
    return replace(group, duplicates=staying, size=1 + len(staying))


def _shortened(group: Group, members: int | None) -> Group:
    if members is None or len(group.duplicates) <= members:
        return group
    seen = {group.keep.text}
    others: list[int] = []
    copies: list[int] = []
    for place, match in enumerate(group.duplicates):
        (copies if match.text in seen else others).append(place)
        seen.add(match.text)
    shown = sorted([*others, *copies][:members])
    return replace(group, duplicates=[group.duplicates[place] for place in shown])


def _hundredths(score: float) -> int:
    return math.floor(round(100 * score, 6))

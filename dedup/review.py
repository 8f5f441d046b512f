"""Groups, conflicts and doubtful pairs by page, for a person who goes through them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, NamedTuple, Self, TypeVar

from dedup.background import Background, Finished, Step
from dedup.conflicts import find_conflicts
from dedup.defaults import PAGE, REVIEW_BAND, THRESHOLD
from dedup.errors import InputError
from dedup.grouping import form_groups, rank_groups
from dedup.progress import Progress
from dedup.results import Conflict, Group, Match, RecordPair
from dedup.settings import check_threshold
from dedup.store import Store
from dedup.text import check_unicode, is_blank, normalise
from dedup.verdicts import Verdicts, normal_of
from dedup.wordings import Wordings

T = TypeVar("T")
Kind = Literal["groups", "conflicts"]

WAIT_SECONDS = 0.5  # for a small index, so that its pages are always up to date
EXAMPLES = 3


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


class _Pair(NamedTuple):
    pair: RecordPair
    keys: tuple[str, str]


class _Findings(NamedTuple, Generic[T]):
    items: list[T]
    contents: list[str]  # of each item, normalised, for the filter
    pairs: list[_Pair]  # least certain first


class Review:
    """Any call starts a search in the background if the index has changed. Safe across threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups = Background(self._find_groups)
        self._conflicts = Background(self._find_conflicts)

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
        """Largest first. Each lists at most `members` duplicates, other wordings before copies."""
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
        kind: Kind = "groups",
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
        contents = ["\n".join(map(normal_of, p.keys)) for p in open_] if contains else []
        return _page(_containing(contains, [p.pair for p in open_], contents), offset, limit, step)

    def histogram(self, threshold: float = THRESHOLD, *, wait: float = WAIT_SECONDS) -> Page[Bin]:
        """Each wording's score against the one that it joins, or nearly joins."""
        found, _, step = self._latest(self._groups, threshold, wait)
        bins = defaultdict(list)
        for pair, _ in found.pairs:
            bins[min(_hundredths(pair.score), 99)].append(pair)
        scores = range(max(0, _hundredths(threshold - REVIEW_BAND)), 100) if bins else range(0)
        items = [Bin(n / 100, len(bins[n]), bins[n][:EXAMPLES]) for n in scores]
        return Page(items, len(items), step)

    def _latest(
        self, background: Background[_Findings[T]], threshold: float, wait: float
    ) -> tuple[_Findings[T], Verdicts, Step | None]:
        check_threshold(threshold)
        with self._store.reading() as reader:
            now = reader.last_change()
        latest, step = background.ask(threshold, now, wait)
        with self._store.reading() as reader:
            verdicts = self._store.verdicts(reader)
            # Old findings may be shown meanwhile, but never a text that was removed.
            if latest is None or (step and len(reader.texts_removed_after(latest.change))):
                return _Findings([], [], []), verdicts, step
        return latest.result, verdicts, step

    def _find_groups(self, threshold: float, progress: Progress) -> Finished[_Findings[Group]]:
        with self._store.viewing() as view:
            change, wordings = view.reader.last_change(), Wordings.of_index(view)
            found = form_groups(
                wordings, view.model, view.verdicts, threshold, "frequent", progress
            )
        keys, records = wordings.keys, wordings.records
        key_at = {
            place: key for key, own in zip(keys, wordings.places, strict=True) for place in own
        }
        scored = {
            (head, wordings.places[member.wording][0]): member.score
            for head, members in found.members.items()
            for member in members
        }
        x, y = ([normal_of(keys[pair[side]]) for pair in found.near_misses] for side in (0, 1))
        for (a, b), score in zip(found.near_misses, view.model.scores(x, y, progress), strict=True):
            if score >= threshold - REVIEW_BAND:
                scored[wordings.places[a][0], wordings.places[b][0]] = float(score)
        pairs = [
            _Pair(RecordPair(records[a], records[b], score), (key_at[a], key_at[b]))
            for (a, b), score in scored.items()
        ]
        groups = rank_groups(wordings, found.members, threshold)
        normals = {record.text: normal_of(key_at[place]) for place, record in enumerate(records)}
        contents = ["\n".join({normals[r.text] for r in (g.keep, *g.duplicates)}) for g in groups]
        return Finished(change, _Findings(groups, contents, _to_judge(pairs, threshold)))

    def _find_conflicts(
        self, threshold: float, progress: Progress
    ) -> Finished[_Findings[Conflict]]:
        with self._store.viewing() as view:
            change = view.reader.last_change()
            found = find_conflicts(view, threshold, progress) if view.reader.has_entries() else []
        key_of: Callable[[str], str] = view.verdicts.key_of
        pairs = [[_Pair(p, (key_of(p.a.text), key_of(p.b.text))) for p in c.pairs] for c in found]
        contents = [
            "\n".join([*map(normalise, conflict.entries), *(key for p in own for key in p.keys)])
            for conflict, own in zip(found, pairs, strict=True)
        ]
        to_judge = _to_judge([pair for own in pairs for pair in own], threshold)
        return Finished(change, _Findings(found, contents, to_judge))


def _to_judge(pairs: list[_Pair], threshold: float) -> list[_Pair]:
    """Each pair of wordings once, unless they are equal or belong to one entry."""
    distinct = {
        frozenset(keys): _Pair(pair, keys)
        for pair, keys in reversed(pairs)
        if keys[0] != keys[1]
        and (pair.a.entry is None or (pair.a.entry, pair.a.answer) != (pair.b.entry, pair.b.answer))
    }
    return sorted(distinct.values(), key=lambda p: (abs(p.pair.score - threshold), p.keys))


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
    firsts: dict[str, Match] = {match.text: match for match in reversed(group.duplicates)}
    firsts.pop(group.keep.text, None)
    places = sorted(
        range(len(group.duplicates)),
        key=lambda i: firsts.get(group.duplicates[i].text) is not group.duplicates[i],
    )
    return replace(group, duplicates=[group.duplicates[i] for i in sorted(places[:members])])


def _hundredths(score: float) -> int:
    return math.floor(round(100 * score, 6))

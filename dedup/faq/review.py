"""Groups, conflicts, the least certain pairs and the log by page, found in a background thread."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar, get_args

from dedup.checking import nearest_entries
from dedup.config import PAGE, REVIEW_BAND, THRESHOLD, Progress, check_threshold, silent
from dedup.entries import Entry, entry_of
from dedup.errors import InputError, StaleError
from dedup.faq.background import Background, Finished, Stage
from dedup.faq.findings import Findings, find_conflicting, find_groups, find_topics
from dedup.faq.history import History, Saved
from dedup.faq.log import Topic, dismissed
from dedup.faq.paging import Page, page_of
from dedup.faq.teaching import Teacher
from dedup.faq.workspace import Workspace
from dedup.results import Asked, Conflict, Group, RecordPair, ReviewKind
from dedup.store import Store, View
from dedup.text import check_unicode, is_blank, normalise
from dedup.verdicts import Verdicts
from dedup_indexer.reader import Change

T = TypeVar("T")


WAIT_SECONDS = 0.5  # for a small index, so that its pages are always up to date
EXAMPLES = 3
WORDINGS = 5  # of a topic of the log, beside its most frequent


@dataclass(frozen=True)
class Bin:
    score: float  # it holds the scores from this one to the next hundredth
    pairs: int
    examples: list[RecordPair]


class Review:
    """Any call starts a search in the background if the index has changed. Safe across threads."""

    def __init__(self, store: Store) -> None:
        self.history, self.workspace, self.teacher = (
            History(store),
            Workspace(store),
            Teacher(store),
        )
        self._store = store
        self._groups = Background(partial(_find, store, find_groups, _index_state))
        self._conflicts = Background(partial(_find, store, find_conflicting, _index_state))
        self._topics = Background(partial(_find, store, find_topics, _log_state))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for running in (self._groups, self._conflicts, self._topics, self.teacher):
            running.close()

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

        def show(found: Findings[Group], view: View, stage: Stage | None) -> Page[Group]:
            items = _containing(contains, found.items, found.contents)
            page = page_of(items, offset, limit, stage, view.decisions.version)
            groups = page.items
            if stage:
                verdicts = view.verdicts
                groups = [_without_rejected(g, verdicts) for g in groups if _obeys(g, verdicts)]
            return replace(page, items=[_shortened(g, members) for g in groups if g.duplicates])

        return self._latest(self._groups, threshold, wait, show)

    def conflicts(
        self,
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        offset: int = 0,
        limit: int = PAGE,
        wait: float = WAIT_SECONDS,
    ) -> Page[Conflict]:
        def show(found: Findings[Conflict], view: View, stage: Stage | None) -> Page[Conflict]:
            items = _containing(contains, found.items, found.contents)
            items = [each for each in items if not stage or _is_unresolved(each, view)]
            return page_of(items, offset, limit, stage, view.decisions.version)

        return self._latest(self._conflicts, threshold, wait, show)

    def queue(
        self,
        kind: ReviewKind = "groups",
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        least: float = 0,
        unsure: bool = False,
        offset: int = 0,
        limit: int = PAGE,
        wait: float = WAIT_SECONDS,
    ) -> Page[RecordPair]:
        """Pairs that have no verdict and score at least `least`, nearest to the threshold first.

        Those that were marked unsure are listed only with `unsure`, and then no others are.
        """
        if kind not in get_args(ReviewKind):
            raise InputError(f"The kind of a queue is groups or conflicts, not {kind!r}.")

        def show(found: Findings[Any], view: View, stage: Stage | None) -> Page[RecordPair]:
            verdicts, marks = (
                view.verdicts,
                (d for d in view.decisions.stored if d.kind == "unsure"),
            )
            doubted = {frozenset(map(verdicts.key_of, (d.a, d.b or ""))) for d in marks}
            pairs = [
                p for p in found.pairs if p.pair.score >= least and not verdicts.between(*p.keys)
            ]
            pairs = [p for p in pairs if (frozenset(p.keys) in doubted) == unsure]
            contents = (
                ["\n".join(key.normalised for key in p.keys) for p in pairs] if contains else []
            )
            items = _containing(contains, [p.pair for p in pairs], contents)
            return page_of(items, offset, limit, stage, view.decisions.version)

        return self._latest(
            self._groups if kind == "groups" else self._conflicts, threshold, wait, show
        )

    def accept(self, count: int, *, seen: str | None = None, **queue: Any) -> Saved:
        """Mark a whole `queue` as the same, in one step, if it still has `count` pairs."""
        pairs = self.queue(**queue, limit=sys.maxsize).items
        if len(pairs) != count:
            raise StaleError("The list has changed since it was shown, so nothing was accepted.")
        return self.history.judge(((p.a.text, p.b.text) for p in pairs), "same", seen=seen)

    def histogram(self, threshold: float = THRESHOLD, *, wait: float = WAIT_SECONDS) -> Page[Bin]:
        """Each unique text's score against the one that it joins, or nearly joins."""

        def show(found: Findings[Group], view: View, stage: Stage | None) -> Page[Bin]:
            bins = defaultdict(list)
            for pair, _ in found.pairs:
                bins[min(_hundredths(pair.score), 99)].append(pair)
            scores = range(max(0, _hundredths(threshold - REVIEW_BAND)), 100) if bins else range(0)
            return Page(
                [Bin(n / 100, len(bins[n]), bins[n][:EXAMPLES]) for n in scores], len(scores), stage
            )

        return self._latest(self._groups, threshold, wait, show)

    def log(
        self,
        threshold: float = THRESHOLD,
        *,
        contains: str = "",
        offset: int = 0,
        limit: int = PAGE,
        wait: float = WAIT_SECONDS,
    ) -> Page[Asked]:
        """The log's questions, most asked first, that are neither in the FAQ nor dismissed."""

        def show(found: Findings[Topic], view: View, stage: Stage | None) -> Page[Asked]:
            settled = dismissed(view.decisions.stored, view.verdicts)
            settled |= {normalised for normalised, _ in view.entry_records()}
            topics = _containing(contains, found.items, found.contents)
            open_ = [topic for topic in topics if topic.row.normalised not in settled]
            page = page_of(open_, offset, limit, stage, view.decisions.version)
            checks = nearest_entries(view, [topic.row for topic in page.items], threshold, silent)
            items = [
                Asked(row.text, times, others[:WORDINGS], check.verdict, check.matches, row.scope)
                for (row, times, others), check in zip(page.items, checks, strict=True)
            ]
            return Page(items, page.total, stage, page.version)

        return self._latest(self._topics, threshold, wait, show, _log_state)

    def _latest(
        self,
        background: Background[Findings[Any]],
        threshold: float,
        wait: float,
        show: Callable[[Findings[Any], View, Stage | None], T],
        state: Callable[[View], Change] | None = None,
    ) -> T:
        check_threshold(threshold)
        state = state or _index_state
        latest, stage = background.ask(threshold, self._store.read(state), wait)

        def shown(view: View) -> T:
            # A write may have come between, and the page's version must not vouch for old items.
            now = stage or (
                Stage("Reading", 0, 1) if latest and latest.change != state(view) else None
            )
            # Old findings may be shown meanwhile, but never a text that was removed.
            if (
                latest is None
                or (now and state is _log_state)
                or (now and len(view.reader.texts_removed_after(latest.change)))
            ):
                return show(Findings([], [], []), view, now)
            return show(latest.result, view, now)

        return self._store.read(shown)


def _index_state(view: View) -> Change:
    return view.change


def _log_state(view: View) -> Change:
    """The log's topics depend only on its file and the model."""
    upload = view.reader.uploads().get("log")
    return Change(0, f"{upload and upload.token} {view.model.hash}")


def _find(
    store: Store,
    find: Callable[[View, float, Progress], T],
    state: Callable[[View], Change],
    threshold: float,
    progress: Progress,
) -> Finished[T]:
    return store.read(lambda view: Finished(state(view), find(view, threshold, progress)))


def _containing(text: str, items: list[T], contents: Sequence[str]) -> list[T]:
    check_unicode(text, "The filter")
    if is_blank(text):
        return items
    wanted = normalise(text)
    return [item for item, content in zip(items, contents, strict=True) if wanted in content]


def _is_unresolved(conflict: Conflict, view: View) -> bool:
    """For a conflict that was found before the latest decisions."""
    entries = (
        Entry(*each, conflict.scope)
        for each in zip(conflict.entries, conflict.answers, strict=True)
    )
    return not view.amendments.are_both_right(*entries) and any(
        all(
            entry_of(view.amendments.apply(r) or replace(r, entry="")) == entry_of(r)
            for r in (pair.a, pair.b)
        )
        and (view.verdicts.on(pair.a.text, pair.b.text) or pair).verdict != "different"
        for pair in conflict.pairs
    )


def _obeys(group: Group, verdicts: Verdicts) -> bool:
    """Not if one of its duplicates has since been chosen as the wording to keep."""
    others = {verdicts.key_of(match.text) for match in group.duplicates}
    return verdicts.chosen.keys().isdisjoint(others - {verdicts.key_of(group.keep.text)})


def _without_rejected(group: Group, verdicts: Verdicts) -> Group:
    rejected = set(verdicts.kept_apart(verdicts.key_of(group.keep.text)))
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

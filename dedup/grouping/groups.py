"""From records to groups: each scope's unique texts in priority order, clustered, then ranked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dedup.config import REVIEW_BAND, Keep, Progress, silent
from dedup.distributed.workers import HERE, Workers
from dedup.entries import share_entry
from dedup.grouping.leader import Ordering, choose_leaders
from dedup.model.model import Model
from dedup.results import Decision, Group, Match
from dedup.store import View
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import Fetch
from dedup_indexer.records import Ids, Record, Row


@dataclass(frozen=True)
class Corpus:
    """What grouping needs of each record. A record's place is its number, earliest first."""

    raw: Sequence[str]
    keys: Sequence[Key]
    scopes: Sequence[str | None]
    counts: Sequence[int]  # how often it was asked
    vectors: Fetch  # by place
    records: Callable[[Sequence[int]], list[Record]]  # by place; few are ever needed whole

    @classmethod
    def of_index(cls, view: View) -> "Corpus":
        """Its vectors and records can be had only while the view is open."""
        deleted: set[int] = set()
        if any(each.kind == "amend" for each in view.decisions.stored):
            filed = [each for _, each in view.reader.entry_records()]
            deleted = {each.id for each in filed} - {each.id for each in view.amended(filed)}
        raw, keys, scopes, counts, numbers = [], [], [], [], [np.empty((0, 2), np.int64)]
        key_of, names = view.verdicts.key, dict[str | None, str | None]()
        for block in view.reader.all_texts():
            rows = [row for row in block if row[0] not in deleted]
            numbers.append(np.array([row[:2] for row in rows], np.int64).reshape(-1, 2))
            for _, _, text, normalised, scope, times in rows:
                raw.append(normalised if text == normalised else text)  # one string for both
                keys.append(key_of(text, normalised))
                scopes.append(names.setdefault(scope, scope))
                counts.append(1 if times is None else times)
        ids, text_ids = np.concatenate(numbers).T

        def records(places: Sequence[int]) -> list[Record]:
            wanted = ids[list(places)].tolist()
            found = {each.id: each.record for each in view.amended(view.reader.records(wanted))}
            return [found[id] for id in wanted]

        return cls(raw, keys, scopes, counts, lambda at: view.reader.vectors(text_ids[at]), records)

    @classmethod
    def of_rows(
        cls,
        rows: Sequence[Row],
        model: Model,
        verdicts: Verdicts,
        progress: Progress,
        unjudged: Collection[int] = (),
    ) -> "Corpus":
        """With no index. A record's id is its place. Those at `unjudged` places get no vector."""
        judged = (row.normalised for place, row in enumerate(rows) if place not in unjudged)
        numbers = {text: number for number, text in enumerate(dict.fromkeys(judged))}
        own = np.array([numbers.get(row.normalised, len(numbers)) for row in rows], np.int64)
        vectors = model.matcher.encode(list(numbers), progress)

        def record(place: int) -> Record:
            row = rows[place]
            return Record(place, row.text, "", row.line, row.sheet, count=row.times)

        return cls(
            [row.text for row in rows],
            [verdicts.key(row.text, row.normalised) for row in rows],
            [row.scope for row in rows],
            [1 if row.times is None else row.times for row in rows],
            lambda places: vectors[own[places]],
            lambda places: list(map(record, places)),
        )


class Member(NamedTuple):
    place: int
    score: float
    verdict: Decision | None


class Grouping(NamedTuple):
    members: dict[int, list[Member]]  # by the place of the kept record, closest first
    near_misses: list[tuple[int, int]]  # kept records that may have come within the review band


@dataclass(frozen=True)
class Grouper:
    corpus: Corpus
    model: Model
    verdicts: Verdicts
    threshold: float
    keep: Keep = "frequent"
    workers: Workers = HERE

    def group(self, progress: Progress = silent) -> Grouping:
        """Each scope by itself."""
        scopes = self.corpus.scopes
        if len(set(scopes)) <= 1:
            return self.group_places(range(len(scopes)), progress)
        places = defaultdict(list)
        for place, scope in enumerate(scopes):
            places[scope].append(place)
        found, done = Grouping({}, []), 0
        for own in places.values():
            members, near_misses = self.group_places(own)
            found.members.update(members)
            found.near_misses.extend(near_misses)
            progress("Grouping", done := done + len(own), len(scopes))
        return found

    def group_places(self, places: Sequence[int], progress: Progress = silent) -> Grouping:
        order, copies = priority_order(self.corpus, places, self.keep, self.verdicts.chosen)
        groups: dict[int, list[Member]] = defaultdict(list)
        near_misses = []
        leaders, scores = np.arange(len(order)), np.ones(len(order))
        keys = [self.corpus.keys[head] for head in order.tolist()]
        if len(order) > 1:
            model = self.workers.model(self.model).with_cache()
            ordering = Ordering(
                keys, lambda n: self.corpus.vectors(order[n]), model, self.threshold
            )
            empty = self.workers.neighbours(len(keys), ordering.vectors, self.model)
            leaders, scores, missed, closeness = choose_leaders(
                ordering, empty, self.verdicts, progress
            )
            close = (missed >= 0) & (closeness >= self.threshold - REVIEW_BAND)
            near_misses = list(
                zip(order[missed[close]].tolist(), order[close].tolist(), strict=True)
            )
        joined = (leaders != np.arange(len(order))) | np.isin(order, list(copies))
        for text in np.flatnonzero(joined).tolist():
            leader, score = int(leaders[text]), float(scores[text])
            # Under the threshold, only a verdict on some other member can have brought it in.
            verdict = self.verdicts.between(keys[text], keys[leader])
            verdict = verdict or ("same" if score < self.threshold else None)
            head, kept = int(order[text]), int(order[leader])
            own = (place for place in copies.get(head, [head]) if place != kept)
            groups[kept] += [Member(place, score, verdict) for place in own]
        for group in groups.values():
            group.sort(key=lambda member: (-member.score, member.place))
        return Grouping(dict(groups), near_misses)


def priority_order(
    corpus: Corpus, places: Iterable[int], keep: Keep, chosen: Mapping[Key, str]
) -> tuple[Ids, dict[int, list[int]]]:
    """One record for each unique text, the most worth keeping first, and the places of its copies.

    The latest wording that a user chose comes before all others.
    """
    firsts: dict[Key, int] = {}
    repeated: dict[int, list[int]] = {}
    for place in places:
        if (first := firsts.setdefault(corpus.keys[place], place)) != place:
            repeated.setdefault(first, [first]).append(place)
    heads = {
        first: _head(corpus, own, keep, chosen.get(corpus.keys[first]))
        for first, own in repeated.items()
    }
    order = list(firsts.values())
    if keep == "longest":
        order.sort(key=lambda first: heads.get(first, first))
        lengths = {first: len(corpus.raw[heads.get(first, first)].strip()) for first in order}
        order.sort(key=lambda first: -lengths[first])
    elif keep == "frequent":
        totals = {first: sum(corpus.counts[p] for p in own) for first, own in repeated.items()}
        order.sort(key=lambda first: -totals.get(first, corpus.counts[first]))
    picked = dict.fromkeys(firsts[key] for key in reversed(list(chosen)) if key in firsts)
    order = [*picked, *(first for first in order if first not in picked)]
    ordered = np.array([heads.get(first, first) for first in order], np.int64)
    return ordered, {heads[first]: own for first, own in repeated.items()}


def _head(corpus: Corpus, places: list[int], keep: Keep, chosen: str | None) -> int:
    """The earliest record with the best spelling of a text."""
    spellings: Counter[str] = Counter()
    for place in places:
        spellings[corpus.raw[place].strip()] += corpus.counts[place]
    if chosen not in spellings:
        worth = {"first": lambda _: 0, "longest": len, "frequent": spellings.__getitem__}[keep]
        chosen = max(spellings, key=worth)
    return next(place for place in places if corpus.raw[place].strip() == chosen)


def rank_groups(
    corpus: Corpus, groups: dict[int, list[Member]], threshold: float, singles: bool = False
) -> list[Group]:
    """Most asked first, without those inside one entry.

    A record with no duplicate is a group if it was asked more than once, or with `singles`.
    """
    counts, grouped = corpus.counts, {m.place for members in groups.values() for m in members}
    sizes = {p: n for p, n in enumerate(counts) if (singles or n > 1) and p not in grouped}
    sizes |= {head: counts[head] + sum(counts[m.place] for m in groups[head]) for head in groups}
    places = [*sizes, *grouped]
    records = dict(zip(places, corpus.records(places), strict=True))
    ranked, covered, total = [], 0, sum(counts) or 1
    for head in sorted(sizes, key=lambda head: (-sizes[head], head)):
        keep, members = records[head], groups.get(head, [])
        matches = [Match.of(records[m.place], m.score, threshold, m.verdict) for m in members]
        if singles or not matches or not all(share_entry(keep, match) for match in matches):
            covered += sizes[head]
            shares = (round(count / total, 6) for count in (sizes[head], covered))
            ranked.append(Group(keep, matches, sizes[head], next(shares), next(shares)))
    return ranked

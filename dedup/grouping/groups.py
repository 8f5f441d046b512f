"""From records to groups: unique texts in priority order, clustered by `leader`, then ranked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dedup.config import (
    REVIEW_BAND,
    THRESHOLD,
    Keep,
    Progress,
    check_keep,
    check_texts,
    check_threshold,
    silent,
)
from dedup.devices import Device
from dedup.distributed.workers import HERE, Workers
from dedup.entries import share_entry
from dedup.grouping.leader import Ordering, choose_leaders
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.results import Decision, Group, Match
from dedup.store import View
from dedup.text import accept_list
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import Fetch
from dedup_indexer.records import Record, Row


@dataclass(frozen=True)
class UniqueTexts:
    """Records by normalised text, earliest first. A verdict may set one raw text apart."""

    records: Sequence[Record]
    keys: list[Key]
    places: list[list[int]]  # of each text's records
    vectors: Fetch  # of the texts with the given numbers

    @classmethod
    def of_index(cls, view: View) -> "UniqueTexts":
        """The vectors stay in the database, so they can be had only while the view is open."""
        records: list[Record] = []
        text_ids = []
        places: dict[Key, list[int]] = {}
        key_of = view.verdicts.key
        for text_id, normalised, record in view.reader.all_records():
            places.setdefault(key_of(record.text, normalised), []).append(len(records))
            records.append(record)
            text_ids.append(text_id)
        ids = np.array(text_ids, np.int64)[[own[0] for own in places.values()]]
        return cls(
            records, list(places), list(places.values()), lambda n: view.reader.vectors(ids[n])
        )

    @classmethod
    def of_rows(
        cls, rows: Sequence[Row], source: str, model: Model, verdicts: Verdicts, progress: Progress
    ) -> "UniqueTexts":
        """With no index. A record's id is its place in `rows`."""
        records = [
            Record(place, row.text, source, row.line, row.sheet, row.entry, row.answer)
            for place, row in enumerate(rows)
        ]
        places: dict[Key, list[int]] = {}
        for place, row in enumerate(rows):
            places.setdefault(verdicts.key(row.text, row.normalised), []).append(place)
        vectors = model.matcher.encode([key.normalised for key in places], progress)
        return cls(records, list(places), list(places.values()), lambda numbers: vectors[numbers])

    def only(self, places: dict[int, list[int]]) -> "UniqueTexts":
        """Some of the texts, each with some of its records."""
        order = sorted(places, key=lambda number: places[number][0])
        return UniqueTexts(
            self.records,
            [self.keys[number] for number in order],
            [places[number] for number in order],
            self.vectors_of(order),
        )

    def vectors_of(self, order: Sequence[int]) -> Fetch:
        """For these texts, numbered anew."""
        old = np.array(order, np.int64)
        return lambda numbers: self.vectors(old[numbers])

    def commonest_raw_text(self, number: int) -> int:
        """The place of its earliest record."""
        places = self.places[number]
        counts = Counter(self.records[place].text.strip() for place in places)
        return max(places, key=lambda place: counts[self.records[place].text.strip()])


class Member(NamedTuple):
    place: int
    number: int  # of its unique text
    score: float
    verdict: Decision | None


class Grouping(NamedTuple):
    members: dict[int, list[Member]]  # by the place of the kept record, closest first
    near_misses: list[tuple[int, int]]  # texts that may have come within the review band


def deduplicate(
    texts: Iterable[str],
    threshold: float = THRESHOLD,
    *,
    keep: Keep = "frequent",
    model: ModelName = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> list[str]:
    """The texts without their duplicates, in order. Blank ones stay. Nothing is written."""
    check_threshold(threshold)
    check_keep(keep)
    given = check_texts(texts)
    rows = accept_list(given)
    loaded, verdicts = load_model(model, device), Verdicts()
    unique = UniqueTexts.of_rows(rows, "", loaded, verdicts, progress)
    groups = form_groups(unique, loaded, verdicts, threshold, keep, progress).members
    dropped = {rows[member.place].line for members in groups.values() for member in members}
    return [text for line, text in enumerate(given, 1) if line not in dropped]


def group_index(
    view: View, threshold: float, keep: Keep, progress: Progress, workers: Workers = HERE
) -> tuple[UniqueTexts, Grouping]:
    model, unique = view.model, UniqueTexts.of_index(view)
    return unique, form_groups(unique, model, view.verdicts, threshold, keep, progress, workers)


def form_groups(
    unique: UniqueTexts,
    model: Model,
    verdicts: Verdicts,
    threshold: float,
    keep: Keep,
    progress: Progress = silent,
    workers: Workers = HERE,
) -> Grouping:
    order, heads = priority_order(unique, keep, verdicts.chosen)
    keys = [unique.keys[number] for number in order]
    ordering = Ordering(
        keys, unique.vectors_of(order), workers.model(model).with_cache(), threshold
    )
    empty = workers.neighbours(len(keys), ordering.vectors, model)
    leaders, scores, missed, missed_scores = choose_leaders(ordering, empty, verdicts, progress)
    groups: dict[int, list[Member]] = defaultdict(list)
    for number, key, leader, score in zip(
        order, keys, leaders.tolist(), scores.tolist(), strict=True
    ):
        head = heads[order[leader]]
        if unique.places[number] == [head]:
            continue
        # Under the threshold, only a verdict on some other member can have brought it in.
        verdict = verdicts.between(key, keys[leader]) or ("same" if score < threshold else None)
        for place in unique.places[number]:
            if place != head:
                groups[head].append(Member(place, number, score, verdict))
    for group in groups.values():
        group.sort(key=lambda member: (-member.score, member.place))
    close = np.flatnonzero((missed >= 0) & (missed_scores >= threshold - REVIEW_BAND)).tolist()
    return Grouping(dict(groups), [(order[missed[text]], order[text]) for text in close])


def priority_order(
    unique: UniqueTexts, keep: Keep, chosen: Mapping[Key, str]
) -> tuple[list[int], list[int]]:
    """The texts, the one most worth keeping first, and the record that stands for each."""
    heads = [_head(unique, number, keep) for number in range(len(unique.keys))]
    order = sorted(range(len(heads)), key=lambda i: _precedence(unique, i, heads[i], keep))
    first = [number for number in order if unique.keys[number] in chosen]
    for number in first:
        text, places = chosen[unique.keys[number]], unique.places[number]
        spelled = (place for place in places if unique.records[place].text.strip() == text)
        heads[number] = next(spelled, heads[number])
    return first + [number for number in order if unique.keys[number] not in chosen], heads


def rank_groups(
    unique: UniqueTexts, groups: dict[int, list[Member]], threshold: float
) -> list[Group]:
    """Largest first, without those inside one entry."""
    records, ranked, covered = unique.records, [], 0
    for head in sorted(groups, key=lambda head: (-len(groups[head]), head)):
        keep = records[head]
        matches = [Match.of(records[m.place], m.score, threshold, m.verdict) for m in groups[head]]
        if not all(share_entry(keep, match) for match in matches):
            size = 1 + len(matches)
            covered += size
            shares = (round(count / len(records), 6) for count in (size, covered))
            ranked.append(Group(keep, matches, size, next(shares), next(shares)))
    return ranked


def _head(unique: UniqueTexts, number: int, keep: Keep) -> int:
    places = unique.places[number]
    if keep == "first" or len(places) == 1:
        return places[0]
    if keep == "longest":
        return max(places, key=lambda place: len(unique.records[place].text.strip()))
    return unique.commonest_raw_text(number)


def _precedence(unique: UniqueTexts, number: int, head: int, keep: Keep) -> tuple[int, int]:
    if keep == "longest":
        return -len(unique.records[head].text.strip()), head
    places = unique.places[number]
    return -len(places) if keep == "frequent" else 0, places[0]

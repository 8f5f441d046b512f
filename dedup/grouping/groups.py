"""Records gathered by their text, so that each text is compared once.

Groups of duplicates, each with one record to keep.
"""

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
from dedup.grouping.leader import Turns, choose_keepers
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.results import Decision, Group, Match
from dedup.store import View
from dedup.text import accept_list
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import Fetch
from dedup_indexer.records import Record, Row


@dataclass(frozen=True)
class Wordings:
    """Earliest first. A wording is a normalised text, or a spelling that a verdict singles out."""

    records: Sequence[Record]
    keys: list[Key]
    places: list[list[int]]  # of each wording's records
    vectors: Fetch  # of the wordings with the given numbers

    @classmethod
    def of_index(cls, view: View) -> "Wordings":
        """The vectors stay in the database, so they can be had only while the view is open."""
        records: list[Record] = []
        text_ids = []
        places: dict[Key, list[int]] = {}
        key_of = view.verdicts.key
        for text_id, normal, record in view.reader.all_records():
            places.setdefault(key_of(record.text, normal), []).append(len(records))
            records.append(record)
            text_ids.append(text_id)
        ids = np.array(text_ids, np.int64)[[own[0] for own in places.values()]]
        return cls(
            records, list(places), list(places.values()), lambda n: view.reader.vectors(ids[n])
        )

    @classmethod
    def of_rows(
        cls, rows: Sequence[Row], source: str, model: Model, verdicts: Verdicts, progress: Progress
    ) -> "Wordings":
        """With no index. A record's id is its place in `rows`."""
        records = [
            Record(place, row.text, source, row.line, row.sheet, row.entry, row.answer)
            for place, row in enumerate(rows)
        ]
        places: dict[Key, list[int]] = {}
        for place, row in enumerate(rows):
            places.setdefault(verdicts.key(row.text, row.normal), []).append(place)
        vectors = model.matcher.encode([key.normal for key in places], progress)
        return cls(records, list(places), list(places.values()), lambda numbers: vectors[numbers])

    def only(self, places: dict[int, list[int]]) -> "Wordings":
        """Some wordings, each with some of its records."""
        order = sorted(places, key=lambda wording: places[wording][0])
        return Wordings(
            self.records,
            [self.keys[wording] for wording in order],
            [places[wording] for wording in order],
            self.vectors_of(order),
        )

    def vectors_of(self, order: Sequence[int]) -> Fetch:
        """For these wordings, numbered anew."""
        wordings = np.array(order, np.int64)
        return lambda numbers: self.vectors(wordings[numbers])

    def commonest_spelling(self, wording: int) -> int:
        """The place of its earliest record."""
        places = self.places[wording]
        counts = Counter(self.records[place].text.strip() for place in places)
        return max(places, key=lambda place: counts[self.records[place].text.strip()])


class Member(NamedTuple):
    place: int
    wording: int
    score: float
    verdict: Decision | None


class Grouping(NamedTuple):
    members: dict[int, list[Member]]  # by the place of the kept record, closest first
    near_misses: list[tuple[int, int]]  # wordings that may have come within the review band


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
    wordings = Wordings.of_rows(rows, "", loaded, verdicts, progress)
    groups = form_groups(wordings, loaded, verdicts, threshold, keep, progress).members
    dropped = {rows[member.place].line for members in groups.values() for member in members}
    return [text for line, text in enumerate(given, 1) if line not in dropped]


def group_index(
    view: View, threshold: float, keep: Keep, progress: Progress, workers: Workers = HERE
) -> tuple[Wordings, Grouping]:
    model, wordings = view.model, Wordings.of_index(view)
    return wordings, form_groups(wordings, model, view.verdicts, threshold, keep, progress, workers)


def form_groups(
    wordings: Wordings,
    model: Model,
    verdicts: Verdicts,
    threshold: float,
    keep: Keep,
    progress: Progress = silent,
    workers: Workers = HERE,
) -> Grouping:
    order, heads = turn_order(wordings, keep, verdicts.chosen)
    keys = [wordings.keys[wording] for wording in order]
    turns = Turns(keys, wordings.vectors_of(order), workers.model(model).remembering(), threshold)
    empty = workers.neighbours(len(keys), turns.vectors, model)
    keepers, scores, missed, missed_scores = choose_keepers(turns, empty, verdicts, progress)
    groups: dict[int, list[Member]] = defaultdict(list)
    for wording, key, keeper, score in zip(
        order, keys, keepers.tolist(), scores.tolist(), strict=True
    ):
        head = heads[order[keeper]]
        if wordings.places[wording] == [head]:
            continue
        # Under the threshold, only a verdict on some other member can have brought it in.
        verdict = verdicts.between(key, keys[keeper]) or ("same" if score < threshold else None)
        for place in wordings.places[wording]:
            if place != head:
                groups[head].append(Member(place, wording, score, verdict))
    for group in groups.values():
        group.sort(key=lambda member: (-member.score, member.place))
    close = np.flatnonzero((missed >= 0) & (missed_scores >= threshold - REVIEW_BAND)).tolist()
    return Grouping(dict(groups), [(order[missed[text]], order[text]) for text in close])


def turn_order(
    wordings: Wordings, keep: Keep, chosen: Mapping[Key, str]
) -> tuple[list[int], list[int]]:
    """The wordings, the one most worth keeping first, and the record that stands for each."""
    heads = [_head(wordings, wording, keep) for wording in range(len(wordings.keys))]
    order = sorted(range(len(heads)), key=lambda i: _precedence(wordings, i, heads[i], keep))
    first = [wording for wording in order if wordings.keys[wording] in chosen]
    for wording in first:
        text, places = chosen[wordings.keys[wording]], wordings.places[wording]
        spelled = (place for place in places if wordings.records[place].text.strip() == text)
        heads[wording] = next(spelled, heads[wording])
    return first + [wording for wording in order if wordings.keys[wording] not in chosen], heads


def rank_groups(
    wordings: Wordings, groups: dict[int, list[Member]], threshold: float
) -> list[Group]:
    """Largest first, without those inside one entry."""
    records, ranked, covered = wordings.records, [], 0
    for head in sorted(groups, key=lambda head: (-len(groups[head]), head)):
        keep = records[head]
        matches = [Match.of(records[m.place], m.score, threshold, m.verdict) for m in groups[head]]
        if not all(share_entry(keep, match) for match in matches):
            size = 1 + len(matches)
            covered += size
            shares = (round(count / len(records), 6) for count in (size, covered))
            ranked.append(Group(keep, matches, size, next(shares), next(shares)))
    return ranked


def _head(wordings: Wordings, wording: int, keep: Keep) -> int:
    places = wordings.places[wording]
    if keep == "first" or len(places) == 1:
        return places[0]
    if keep == "longest":
        return max(places, key=lambda place: len(wordings.records[place].text.strip()))
    return wordings.commonest_spelling(wording)


def _precedence(wordings: Wordings, wording: int, head: int, keep: Keep) -> tuple[int, int]:
    if keep == "longest":
        return -len(wordings.records[head].text.strip()), head
    places = wordings.places[wording]
    return -len(places) if keep == "frequent" else 0, places[0]

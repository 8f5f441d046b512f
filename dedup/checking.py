"""`check`: whether each question is in the index already, is close to an entry, or is new."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from dedup.config import REVIEW_BAND, Progress
from dedup.containment import Overlap, find_overlaps
from dedup.results import Check, Match
from dedup.search import Found, Request, by_entry_or_text, search
from dedup.store import View
from dedup_indexer.records import Record, Row

# A shallow search, since whole logs are checked and only the nearest few are shown.
SHOWN, DEPTH = 3, 10
# How far under the threshold the centroid of an entry's phrasings still asks for a look.
ENTRY_BAND = 0.26


def nearest_entries(
    view: View, rows: Sequence[Row], threshold: float, progress: Progress
) -> list[Check]:
    found = search(view, rows, Request(SHOWN, threshold, True, by_entry_or_text, DEPTH), progress)
    floor = view.model.calibration.tower.cosine(threshold - ENTRY_BAND)
    return [
        Check(row.text, _standing(own, threshold, floor), own.matches, *place_of(row))
        for row, own in zip(rows, found, strict=True)
    ]


def duplicates_of(
    view: View, rows: Sequence[Row], threshold: float, progress: Progress
) -> list[list[Match]]:
    """Those among each row's nearest entries. Far quicker than finding all of these."""
    request = Request(SHOWN, threshold, True, by_entry_or_text, DEPTH, only_duplicates=True)
    found = search(view, rows, request, progress)
    return [[match for match in own.matches if match.duplicate] for own in found]


def place_of(row: Row) -> tuple[int, str | None, str | None]:
    return row.line, row.sheet, row.own_id or None


def _standing(
    found: Found, threshold: float, floor: float
) -> Literal["duplicate", "review", "new"]:
    if any(match.duplicate for match in found.matches):
        return "duplicate"
    unjudged = [match.score for match in found.matches if match.verdict is None]
    near_entry = found.centroid >= floor and found.matches[0].verdict is None
    return "review" if near_entry or max(unjudged, default=-1) >= threshold - REVIEW_BAND else "new"


def check_rows(
    view: View, rows: Sequence[Row], threshold: float, progress: Progress
) -> list[Check]:
    """A question that stands inside a record, or that holds one, is a duplicate too."""
    checks = nearest_entries(view, rows, threshold, progress)

    def raw_stored(ids: Sequence[int]) -> dict[int, str]:
        return {id: own[0].text for id, own in view.reader.records_of(ids, 1).items()}

    overlaps = find_overlaps(
        [row.normalised for row in rows],
        lambda places: {place: rows[place].text for place in places},
        (each for block in view.reader.normalised_texts() for each in block),
        raw_stored,
    )
    found = {}
    for place, own in overlaps.items():
        best = next((match for match in checks[place].matches if match.duplicate), None)
        # A duplicate by its score stays first, and is only marked if it is the one that overlaps.
        if (first := _first_record(view, rows[place], own)) and (
            not best or best.text == first[0].text
        ):
            found[place] = first
    theirs = [view.verdicts.key_of(record.text).normalised for record, _ in found.values()]
    scores = view.model.scores([rows[place].normalised for place in found], theirs).tolist()
    for (place, (record, overlap)), score in zip(found.items(), scores, strict=True):
        match = Match.of(record, score, threshold, None)
        others = [
            m for m in checks[place].matches if (m.source, m.text) != (match.source, match.text)
        ]
        matches = [replace(match, duplicate=True, contained=overlap.contained), *others]
        checks[place] = replace(checks[place], verdict="duplicate", matches=matches[:SHOWN])
    return checks


def _first_record(view: View, row: Row, overlaps: list[Overlap]) -> tuple[Record, Overlap] | None:
    """In the row's scope, and not marked different from it."""
    records = view.records_of((each.other for each in overlaps), 1, row.scope)
    found = ((record, each) for each in overlaps for record in records.get(each.other, ()))
    return next((each for each in found if not view.verdicts.on(row.text, each[0].text)), None)

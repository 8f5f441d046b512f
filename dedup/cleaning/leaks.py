"""The rows of one file that are also in another file or an index."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from dedup.checking import duplicates_of
from dedup.cleaning.copies import Originals, Text
from dedup.cleaning.judge import Judge
from dedup.cleaning.rows import Original, Outcome, Phrasings
from dedup.config import silent
from dedup.containment import find_overlaps
from dedup.files.detect import choose_tables
from dedup.files.formats import File, name_of, read_document
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import question_sheets
from dedup.files.table import ColumnError
from dedup.grouping.groups import Corpus
from dedup.store import Store, View
from dedup_indexer.records import Record, Row

_SQLITE = b"SQLite format 3\0"


def find_leaks(ours: Phrasings, other: File, layout: Layout, judge: Judge) -> Outcome:
    if _is_index(other):
        with closing(Store(other, None, "cpu", silent)) as store:
            found = store.read(lambda view: _leaks(ours.rows, *_rows_of(view), view, judge))
        return ours.outcome(found)
    theirs, name = _read(other, layout), name_of(other)
    records = [Record(0, row.text, name, row.line, row.sheet, scope=row.scope) for row in theirs]
    judged = [row for row in theirs if judge.can_judge(row.text, row.normalised)]
    store = Store.in_memory(name, judged, judge.model, judge.verdicts, judge.progress)
    with closing(store):
        found = store.read(lambda view: _leaks(ours.rows, theirs, records, view, judge))
    return ours.outcome(found)


def _is_index(other: File) -> bool:
    with suppress(OSError):
        if Path(other).is_file():
            with Path(other).open("rb") as file:
                return file.read(len(_SQLITE)) == _SQLITE
    return re.match(r"\w[\w+]+://", str(other)) is not None


def _read(file: File, layout: Layout) -> list[Row]:
    """With the same columns as the first file, where it has them."""
    document = read_document(file, AUTOMATIC)
    # A column that must match is never left out, or rows that differ in it would go.
    least = Layout(match_columns=layout.match_columns)
    same = replace(least, columns=layout.columns, split=layout.split)

    def rows(own: Layout) -> list[Row]:
        return Phrasings(question_sheets(choose_tables(document, own)), joined=True).rows

    scoped = Layout(scope_column=layout.scope_column)
    for tried in (same.over(scoped), least.over(scoped), same):
        with suppress(ColumnError):
            return rows(tried)
    return rows(least)


def _rows_of(view: View) -> tuple[list[Row], list[Record]]:
    corpus = Corpus.of_index(view)
    records = corpus.records(range(len(corpus.keys)))
    pairs = zip(records, corpus.keys, strict=True)
    return [Row(r.text, key.normalised, r.line, scope=r.scope) for r, key in pairs], records


def _leaks(
    ours: list[Row], theirs: list[Row], records: Sequence[Record], view: View, judge: Judge
) -> dict[int, Original]:
    if not (any(row.scope for row in ours) and any(row.scope for row in theirs)):
        ours, theirs = ([row._replace(scope=None) for row in rows] for rows in (ours, theirs))
    else:
        ours, theirs = ([r._replace(scope=r.scope or "") for r in rows] for rows in (ours, theirs))

    def allowed(place: int, text: str) -> bool:
        verdict = judge.verdicts.on(ours[place].text, text)
        return verdict is None or verdict.verdict == "same"

    found: dict[int, Original] = {}
    judged = [place for place, row in enumerate(ours) if judge.can_judge(row.text, row.normalised)]
    duplicates = duplicates_of(view, [ours[p] for p in judged], judge.threshold, judge.progress)
    for place, matches in zip(judged, duplicates, strict=True):
        if match := next((each for each in matches if allowed(place, each.text)), None):
            found[place] = _original(match, match.score)

    originals: dict[str | None, Originals] = defaultdict(lambda: Originals(judge.threshold))
    for number, row in enumerate(theirs):
        if not judge.can_judge(row.text, row.normalised):
            originals[row.scope].add(number, Text(row.text, row.normalised))
    for place in sorted(set(range(len(ours))) - set(judged)):
        if copy := originals[ours[place].scope].find(Text(*ours[place][:2])):
            found[place] = _original(records[copy.original], copy.score)

    overlaps = find_overlaps(
        [row.normalised for row in ours],
        lambda places: {place: ours[place].text for place in places},
        enumerate(row.normalised for row in theirs),
        lambda numbers: {number: theirs[number].text for number in numbers},
    )
    for place, own in overlaps.items():
        for number, contained in own:
            if theirs[number].scope == ours[place].scope and allowed(place, theirs[number].text):
                first = found.setdefault(place, _original(records[number], None))
                if first.text == theirs[number].text:
                    found[place] = first._replace(contained=contained)
    return found


def _original(record: Record, score: float | None) -> Original:
    return Original(record.text, record.sheet, record.line, score, record.source)

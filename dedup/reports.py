"""Results as spreadsheets."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dedup.files.formats import File
from dedup.files.table import Sheet
from dedup.files.write import check_output, write_objects, write_tables
from dedup.results import Answer, Check, Conflict, Group, Score, Verdict, as_json
from dedup_indexer.records import Record

Cells = dict[str, Any]


def write_report(
    path: File, kind: type, results: Sequence[Any], *, overwrite: bool = False
) -> None:
    """Write results of one kind, such as `Group`, in the format that the path's ending names."""
    path = Path(path)
    check_output(path, overwrite=overwrite)
    if path.suffix.lower() in (".jsonl", ".json"):
        write_objects(path, map(as_json, results))
        return
    name, always, rows_of = _REPORTS[kind]
    rows = [row for number, result in enumerate(results, 1) for row in rows_of(number, result)]
    columns = dict.fromkeys(column for row in rows for column in row)
    header = [column for column in columns if any(row.get(column) is not None for row in rows)]
    table = [[row.get(column) for column in header] for row in rows]
    write_tables({path: [Sheet(name, header or always.split(), table)]})


def _record(record: Record, prefix: str = "", suffix: str = "") -> Cells:
    cells = {
        "text": record.text,
        **{name: getattr(record, name, None) for name in ("score", "verdict", "contrast")},
        "entry": record.entry,
        "answer": record.answer,
        "id": record.id,
        "source": record.source,
        "sheet": record.sheet,
        "row": record.line,
    }
    return {f"{prefix}{name}{suffix}": value for name, value in cells.items()}


def _answer(number: int, answer: Answer) -> Iterator[Cells]:
    for rank, match in enumerate(answer.matches, 1):
        yield {"query": answer.query, "rank": rank, "duplicate": match.duplicate, **_record(match)}


def _group(number: int, group: Group) -> Iterator[Cells]:
    shared = {"group": number, "size": group.size}
    shares = {"share": group.share, "cumulative_share": group.cumulative_share}
    nearest: Cells = {}
    if group.nearest:
        nearest = {"covered": group.nearest.duplicate, **_record(group.nearest, "nearest_")}
    yield {**shared, **shares, "role": "keep", **_record(group.keep), **nearest}
    for match in group.duplicates:
        yield {**shared, "role": "duplicate", **_record(match)}


def _check(number: int, check: Check) -> Iterator[Cells]:
    row: Cells = {"id": check.id, "sheet": check.sheet, "row": check.line}
    row |= {"query": check.query, "verdict": check.verdict}
    for rank, match in enumerate(check.matches, 1):
        row |= _record(match, f"match{rank}_")
    yield row


def _conflict(number: int, conflict: Conflict) -> Iterator[Cells]:
    closest = conflict.pairs[0]
    row: Cells = {"score": conflict.score, "pairs": len(conflict.pairs), "verdict": closest.verdict}
    row |= dict(zip(("entry_a", "entry_b"), conflict.entries, strict=True))
    row |= dict(zip(("answer_a", "answer_b"), conflict.answers, strict=True))
    yield row | _record(closest.a, suffix="_a") | _record(closest.b, suffix="_b") | row


def _flat(number: int, result: Score | Verdict) -> Iterator[Cells]:
    yield vars(result)


# The sheet's name, the header of an empty report, and the rows of one result.
_REPORTS: dict[type, tuple[str, str, Callable[[int, Any], Iterator[Cells]]]] = {
    Answer: ("matches", "query rank duplicate text score", _answer),
    Group: ("groups", "group size role text score", _group),
    Check: ("check", "row query verdict", _check),
    Conflict: ("conflicts", "score pairs entry_a entry_b", _conflict),
    Score: ("scores", "a b score", _flat),
    Verdict: ("verdicts", "a b verdict", _flat),
}

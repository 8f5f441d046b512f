"""Results as spreadsheets."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dedup.files.formats import File
from dedup.files.objects import dumps
from dedup.files.table import Sheet
from dedup.files.write import check_output, table_writer, write_files, write_objects
from dedup.languages import check_language, heading
from dedup.results import Answer, Check, Conflict, Group, Language, Score, Verdict, as_json
from dedup_indexer.records import Record

Cells = dict[str, Any]


def write_report(
    path: File,
    kind: type,
    results: Sequence[Any],
    *,
    threshold: float | None = None,
    language: Language = "en",
    overwrite: bool = False,
) -> None:
    """Write results of one kind, such as `Group`, in the format that the path's ending names.

    A table states the `threshold`, if it is given, in its last column. JSON is in no language.
    """
    path = Path(path)
    check_language(language)
    check_output(path, overwrite=overwrite)
    if path.suffix.lower() in (".jsonl", ".json"):
        write_objects(path, map(as_json, results))
        return
    name, always, rows_of = _REPORTS[kind]
    rows = [row for number, result in enumerate(results, 1) for row in rows_of(number, result)]
    columns = dict.fromkeys(column for row in rows for column in row)
    header = [column for column in columns if any(row.get(column) is not None for row in rows)]
    table = [[_value(column, row.get(column), language) for column in header] for row in rows]
    header = header or always.split()
    if threshold is not None:
        header, table = [*header, "threshold"], [[*row, threshold] for row in table]
    sheet = Sheet(heading(name, language), [_heading(column, language) for column in header], table)
    write_files({path: table_writer(path, [sheet])})


def _heading(column: str, language: Language) -> str:
    """A record's columns may have a prefix or a suffix, as match1_text and text_a do."""
    parts = re.fullmatch(r"(nearest_|match\d_)?(.+?)(_[ab])?", column)
    assert parts
    return "".join(heading(part, language) for part in parts.groups() if part)


def _value(column: str, value: Any, language: Language) -> Any:
    is_word = isinstance(value, bool) or re.search("(role|verdict|contained)(_[ab])?$", column)
    if language == "en" or value is None or not is_word:
        return value
    return heading(f"inside_{value}" if "contained" in column else f"is_{value}".lower(), language)


def _record(record: Record, prefix: str = "", suffix: str = "") -> Cells:
    cells = {
        "text": record.text,
        **{
            name: getattr(record, name, None)
            for name in ("score", "verdict", "contrast", "contained")
        },
        "entry": record.entry,
        "answer": record.answer,
        "scope": record.scope,
        "count": record.count,
        "metadata": None if record.metadata is None else dumps(record.metadata),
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

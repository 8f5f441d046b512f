"""What the API returns, and its JSON form."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, Literal

from dedup_indexer.records import Changes as Changes
from dedup_indexer.records import Record as Record

Decision = Literal["same", "different"]
Language = Literal["en", "zh"]
ReviewKind = Literal["groups", "conflicts"]


def is_duplicate(score: float, threshold: float, verdict: Decision | None) -> bool:
    return score >= threshold if verdict is None else verdict == "same"


@dataclass(frozen=True, slots=True, kw_only=True)
class Match(Record):
    """A record, set against a query or against the record that its group keeps."""

    score: float
    duplicate: bool
    verdict: Decision | None = None
    contrast: str | None = None  # what keeps two alike texts apart: "3 ≠ 8"
    contained: Literal["query", "record"] | None = None  # which stands inside the other

    @classmethod
    def of(
        cls,
        record: Record,
        score: float,
        threshold: float,
        verdict: Decision | None,
        contrast: str | None = None,
    ) -> "Match":
        duplicate = is_duplicate(score, threshold, verdict)
        values = (getattr(record, name) for name in _field_names(Record))
        return cls(*values, score=score, duplicate=duplicate, verdict=verdict, contrast=contrast)


@dataclass(frozen=True)
class Answer:
    query: str
    matches: list[Match]


@dataclass(frozen=True)
class Score:
    a: str
    b: str
    score: float
    verdict: Decision | None = None
    contrast: str | None = None


@dataclass(frozen=True)
class Group:
    keep: Record
    duplicates: list[Match]
    size: int
    share: float  # of all records
    cumulative_share: float  # with the groups before it
    nearest: Match | None = None  # in the index given as `against`


@dataclass(frozen=True)
class Check:
    query: str
    verdict: Literal["duplicate", "review", "new", "skipped"]
    matches: list[Match]
    line: int
    sheet: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class RecordPair:
    a: Record
    b: Record
    score: float
    verdict: Decision | None = None


@dataclass(frozen=True)
class Conflict:
    entries: tuple[str, str]
    answers: tuple[str | None, str | None]
    score: float  # of the closest pair
    pairs: list[RecordPair]
    scope: str | None = None


@dataclass(frozen=True)
class Verdict:
    a: str
    b: str
    verdict: Decision


@dataclass(frozen=True)
class Status:
    database: str
    records: int
    texts: int  # distinct, once normalised
    entries: int
    verdicts: int
    sources: dict[str, int]
    model: str
    format: int
    device: str  # where the model runs: "cpu" or "cuda"
    search: str  # "exact", "approximate", or "exact on the GPU"


@dataclass(frozen=True)
class Cleaning:
    """Counts of rows, and the files written. `kept` includes `conflicts` and `unjudged`."""

    rows: int
    kept: int
    removed: int
    conflicts: int  # duplicates that stay, since something in them would be lost
    unjudged: int
    output: str
    removed_file: str
    conflicts_file: str | None = None
    kept_by: dict[str, int] | None = None  # the columns that differed, each with its rows
    contained: int | None = None  # of the rows removed `against`, those found inside or around one


@dataclass(frozen=True)
class Duplicate:
    position: int  # from 0
    survivor: int
    score: float


@dataclass(frozen=True)
class Positions:
    kept: list[int]
    removed: list[Duplicate]


@dataclass(frozen=True)
class Merging:
    """Counts, and the files written."""

    entries: int  # afterwards
    merged: int  # entries that became part of another
    added: int  # phrasings
    kept_apart: int  # pairs of duplicate entries that only a decision can merge
    to_write: int  # the log's most asked questions that no entry covers
    output: str
    changes_file: str


@dataclass(frozen=True)
class Step:
    """One action in the history of decisions."""

    id: int
    action: str
    texts: list[str]  # what it concerns; of many pairs, the first
    count: int  # of pairs
    time: str | None = None
    lapsed: bool = False  # the FAQ's file no longer has an entry that it concerns


@dataclass(frozen=True)
class Asked:
    """A question of a log, with its other wordings counted in."""

    text: str
    count: int
    wordings: list[str]
    verdict: str  # as `check` gives it
    matches: list[Match]
    scope: str | None = None


def as_json(result: Any) -> Any:
    """Plain lists and dicts, as `--json` prints them. A field that is None is left out."""
    if isinstance(result, (str, int, float, dict)):
        return result
    if names := _field_names(result.__class__):
        return {n: as_json(value) for n in names if (value := getattr(result, n)) is not None}
    return [as_json(each) for each in result] if isinstance(result, (list, tuple)) else result


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)] if is_dataclass(kind) else []

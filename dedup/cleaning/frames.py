"""`deduplicate`: `clean` for a list, a data frame or a Hugging Face dataset in memory."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, overload

from dedup.cleaning.judge import Judge
from dedup.cleaning.rows import Phrasings, RowCleaner
from dedup.config import THRESHOLD, Keep, Progress, check_texts, silent
from dedup.devices import Device
from dedup.errors import InputError
from dedup.files.columns import Columns
from dedup.files.detect import find_header
from dedup.files.layout import Layout
from dedup.files.objects import grid_of
from dedup.files.questions import QuestionSheet, TableRow, read_sheet
from dedup.files.table import Grid, Line, Table
from dedup.model.loading import ModelName, load_model
from dedup.results import Duplicate, Positions
from dedup.text import is_blank
from dedup.verdicts import Verdicts

log = logging.getLogger("dedup")

Data = TypeVar("Data")

NAME = "The data"


@overload
def deduplicate(texts: Sequence[Data], threshold: float = ..., **options: Any) -> list[Data]: ...
@overload
def deduplicate(texts: Any, threshold: float = ..., **options: Any) -> Any: ...
def deduplicate(texts: Any, threshold: float = THRESHOLD, **options: Any) -> Any:
    """The same kind of data, in order, without its duplicates. Nothing is written.

    It takes the options of `duplicate_positions`.
    """
    data = _materialised(texts)
    kept = duplicate_positions(data, threshold, **options).kept
    if isinstance(data, list):
        return [data[position] for position in kept]
    return data.select(kept) if _is_dataset(data) else _as_frame(data)[kept].to_native()


def duplicate_positions(
    data: Any,
    threshold: float = THRESHOLD,
    *,
    columns: str | Sequence[str] = (),
    scope_column: str | None = None,
    ignore_columns: str | Sequence[str] = (),
    keep: Keep = "frequent",
    model: ModelName = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> Positions:
    """Which rows stay, and for each other row, its survivor and their score.

    The first of `columns` holds the questions, and the others must be duplicates too. As in
    `clean`, a row stays if it differs from its survivor in other content.
    """
    judge = Judge(load_model(model, device), Verdicts(), threshold, keep, progress)
    data, named = _materialised(data), Layout(columns).columns
    if not len(data):
        return Positions([], [])
    if isinstance(data, list) and not isinstance(data[0], Mapping):
        if named:
            raise InputError("A list of texts has no columns. Leave out `columns=`.")
        sheet = _sheet_of_texts(data)
    else:
        layout = Layout(
            named[:1],
            scope_column=scope_column,
            match_columns=named[1:],
            ignore_columns=ignore_columns,
        )
        sheet = read_sheet(find_header(NAME, grid_of(enumerate(_rows(data), 1), NAME), layout))
    outcome = RowCleaner(Phrasings([sheet]), judge).run()
    reasons = Counter(name for each in outcome.conflicts.values() for name in each.kept_by)
    if differing := [name for name in reasons if name not in named]:
        log.warning(
            f"Kept {len(outcome.conflicts):,} duplicates that differ in {', '.join(differing)}. "
            "To remove them too, name those in `ignore_columns=`."
        )
    gone = {line - 1: original for (_, line), original in outcome.removed.items()}
    return Positions(
        [position for position in range(len(data)) if position not in gone],
        [Duplicate(p, gone[p].line - 1, gone[p].score or 0) for p in sorted(gone)],
    )


def _materialised(data: Any) -> Any:
    if isinstance(data, list) or _is_dataset(data):
        return data
    return data if hasattr(data, "columns") and _as_frame(data) is not data else check_texts(data)


def _is_dataset(data: Any) -> bool:
    return hasattr(data, "with_format") and hasattr(data, "select") and hasattr(data, "__len__")


def _as_frame(data: Any) -> Any:
    import narwhals

    try:
        return narwhals.from_native(data, eager_only=True, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError("Two columns of the frame have one name. Rename one of them.") from None


def _sheet_of_texts(texts: list[Any]) -> QuestionSheet:
    rows = []
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is {type(text).__name__}, not text.")
        rows.append(TableRow(Line(number, [text]), [] if is_blank(text) else [text]))
    lines = [row.line for row in rows]
    return QuestionSheet(Table(NAME, Grid(lines, plain=True), [], lines), Columns([0]), rows)


def _rows(data: Any) -> Iterable[dict[Any, Any]]:
    if isinstance(data, list):
        if strays := [n for n, row in enumerate(data, 1) if not isinstance(row, Mapping)]:
            raise InputError(f"Row {strays[0]} is not a dict, as the first one is.")
        return (_plain(dict(row)) for row in data)
    if _is_dataset(data):
        columns = data.with_format(None).to_dict()
    else:
        columns = {
            series.name: _plain(series.to_list()) for series in _as_frame(data).iter_columns()
        }
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _plain(value: Any) -> Any:
    """pandas has missing values of its own, and holds lists as arrays."""
    if isinstance(value, str):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return None if type(value).__name__ == "NAType" else value

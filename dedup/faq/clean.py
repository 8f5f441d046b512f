"""A file without its duplicates: a grouped row goes unless its entry or answer would be lost."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from dedup.config import THRESHOLD, Keep, Progress, check_keep, check_threshold, silent
from dedup.devices import Device
from dedup.entries import filing
from dedup.errors import InputError
from dedup.files.detect import read_tables
from dedup.files.formats import File, name_of
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import QuestionSheet, question_sheets
from dedup.files.table import ABSENT, Grid, Sheet
from dedup.files.write import check_output, write_tables
from dedup.grouping.groups import Member, UniqueTexts, form_groups
from dedup.model.loading import ModelName, load_model
from dedup.results import Cleaning
from dedup.store import Store
from dedup.verdicts import Verdicts
from dedup_indexer.records import Record, Row

log = logging.getLogger("dedup")

RowKey = tuple[str | None, int]  # a sheet and a line


class Original(NamedTuple):
    """The record that a row duplicates."""

    record: Record
    score: float


def clean(
    file: File,
    output: File,
    threshold: float = THRESHOLD,
    *,
    keep: Keep = "frequent",
    layout: Layout = AUTOMATIC,
    db: File | None = None,
    model: ModelName = None,
    device: Device = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Cleaning:
    """Write the table without its duplicates, and beside it the removed rows.

    `db` brings in an index's verdicts and its model.
    """
    check_threshold(threshold)
    check_keep(keep)
    output = Path(output)
    suffix = ".csv" if output.suffix.lower() == ".txt" else output.suffix
    removed_file, conflicts_file = (
        output.with_name(f"{output.stem}.{kind}{suffix}") for kind in ("removed", "conflicts")
    )
    for path in (output, removed_file, conflicts_file):
        check_output(path, overwrite=overwrite, inputs=[file, db or file])
    given, grids = read_tables(file, layout)
    sheets = question_sheets(given, layout)
    is_workbook = output.suffix.lower() == ".xlsx"
    if len(sheets) > 1 and not is_workbook:
        raise InputError(
            f"{file} has several sheets. Write an .xlsx file, or choose one with `Layout.sheets`."
        )
    if db is None:
        loaded, verdicts = load_model(model, device), Verdicts()
    else:
        with closing(Store(db, model, device, progress)) as store:
            loaded, verdicts = store.read(lambda view: (view.model, view.verdicts))

    rows, unjudged = _judgeable(sheets)
    unique = UniqueTexts.of_rows(rows, name_of(file), loaded, verdicts, progress)
    originals, rivals = _originals(
        form_groups(unique, loaded, verdicts, threshold, keep, progress).members,
        unique,
        lambda some: form_groups(some, loaded, verdicts, threshold, keep).members,
    )
    removed = _removable(rows, originals, sheets)
    conflicts = {
        _key(rows[place]): original for place, original in rivals.items() if place not in originals
    }

    tables = {removed_file: [_listing(sheet, removed) for sheet in sheets]}
    if conflicts:
        tables[conflicts_file] = [_listing(sheet, conflicts) for sheet in sheets]
    kept = {sheet.table.grid.sheet: _without(sheet, removed) for sheet in sheets}
    tables[output] = [
        kept.get(grid.sheet) or _untouched(grid)
        for grid in grids
        if is_workbook or grid.sheet in kept
    ]
    write_tables(tables)
    if not conflicts:
        conflicts_file.unlink(missing_ok=True)  # an earlier run's would mislead
    total = sum(len(sheet.rows) for sheet in sheets)
    counts = total, total - len(removed), len(removed), len(conflicts), unjudged
    return Cleaning(
        *counts, str(output), str(removed_file), str(conflicts_file) if conflicts else None
    )


def _judgeable(sheets: Sequence[QuestionSheet]) -> tuple[list[Row], int]:
    """The questions, and the number of rows that give none."""
    questions: list[Row] = []
    unjudged = refused = 0
    for sheet in sheets:
        for row in sheet.rows:
            try:
                accepted = sheet.accept(row)
            except InputError as error:
                accepted, refused = [], refused + 1
                if refused <= 5:
                    log.warning(f"Kept without judging: {error}")
            questions += accepted
            unjudged += not accepted
    return questions, unjudged


def _originals(
    groups: dict[int, list[Member]],
    unique: UniqueTexts,
    regroup: Callable[[UniqueTexts], dict[int, list[Member]]],
) -> tuple[dict[int, Original], dict[int, Original]]:
    """Each duplicate's original with the same entry and answer, and its original with another."""
    records, originals, rivals = unique.records, {}, {}
    for head, members in groups.items():
        others: dict[Any, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, number, score, _ in sorted(members):
            if (owner := filing(records[place])) == filing(records[head]):
                originals[place] = Original(records[head], score)
            else:
                rivals[place] = Original(records[head], score)
                others[owner][number].append(place)
        # Those that stay may still duplicate each other.
        for places in others.values():
            if sum(map(len, places.values())) > 1:
                for first, rest in regroup(unique.only(places)).items():
                    originals |= {
                        member.place: Original(records[first], member.score) for member in rest
                    }
    return originals, rivals


def _removable(
    rows: Sequence[Row], originals: dict[int, Original], sheets: Sequence[QuestionSheet]
) -> dict[RowKey, Original]:
    """A row goes only if all its phrasings do, and no other row depends on it."""
    staying = {(sheet.table.grid.sheet, line) for sheet in sheets for line in sheet.anchors}
    staying |= {_key(row) for place, row in enumerate(rows) if place not in originals}
    last_first = sorted(originals, reverse=True)
    return {
        _key(rows[place]): originals[place]
        for place in last_first
        if _key(rows[place]) not in staying
    }


def _key(row: Row) -> RowKey:
    return row.sheet, row.line


def _without(sheet: QuestionSheet, removed: dict[RowKey, Original]) -> Sheet:
    table, grid = sheet.table, sheet.table.grid
    rows = [line.values for line in table.rows if (grid.sheet, line.number) not in removed]
    return Sheet(grid.sheet, table.names, rows, [line.values for line in table.titles])


def _untouched(grid: Grid) -> Sheet:
    rows: list[list[Any]] = [[] for _ in range(grid.lines[-1].number if grid.lines else 0)]
    for line in grid.lines:
        rows[line.number - 1] = line.values
    return Sheet(grid.sheet, [], rows, hidden=grid.hidden)


def _listing(sheet: QuestionSheet, originals: dict[RowKey, Original]) -> Sheet:
    """Whole rows, each followed by its place and by the row that it duplicates."""
    table, name = sheet.table, sheet.table.grid.sheet
    own = [table.label(i) if table.names else f"column_{i + 1}" for i in range(table.width)]
    cited = ["duplicate_of_sheet"] if name is not None else []
    header = [*own, "row", *cited, "duplicate_of_row", "duplicate_of", "score"]
    rows = []
    for line in table.rows:
        if original := originals.get((name, line.number)):
            values = [*line.values, *[ABSENT] * (table.width - len(line.values))]
            place = [original.record.sheet] * len(cited) + [original.record.line]
            rows.append([*values, line.number, *place, original.record.text, original.score])
    return Sheet(name, header, rows)

"""A user's file with some rows changed: the writer that `clean` and `merge` share.

In its own format the file is edited, and all else in it stays. Another format gets its values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dedup.errors import InputError
from dedup.files import splice
from dedup.files.formats import Document
from dedup.files.table import NEW_LINE, Edits, Grid, Line, Sheet, Table
from dedup.files.write import ENDINGS, table_writer

RowKey = tuple[str | None, int]  # a sheet and a line

_OWN_ENDINGS = {"lines": ".txt", "labelled lines": ".txt", "workbook": ".xlsx"}


@dataclass(frozen=True)
class Rewriter:
    document: Document
    tables: Sequence[Table]
    output: Path

    def __post_init__(self) -> None:
        if self.in_place:
            return
        if self.ending not in ENDINGS:
            endings = ", ".join(ENDINGS)
            raise InputError(f"Cannot write {self.output}. End its name with one of {endings}.")
        if len(self.tables) > 1 and self.ending != ".xlsx":
            raise InputError(
                f"{self.document.name} has several sheets. Write an .xlsx file, or choose one "
                "with `Layout.sheets`."
            )

    @property
    def ending(self) -> str:
        return self.output.suffix.lower()

    @cached_property
    def in_place(self) -> bool:
        """Whether the output has the file's own format."""
        document, given = self.document, Path(self.document.name).suffix.lower()
        own = _OWN_ENDINGS.get(document.format, f".{document.format}")
        if document.format == "delimited":
            own = ".tsv" if self.tables[0].grid.delimiter == "\t" else ".csv"
        if document.format == "json" and given in (".jsonl", ".ndjson"):  # it has one line
            own = ".jsonl"
        if document.format == "workbook":
            from dedup.files.xlsx import is_xlsx

            # A workbook with macros would not open under another ending.
            same = self.ending == given or (self.ending == own and given != ".xlsm")
            return same and is_xlsx(document.data)
        return self.ending in (given, own)

    @property
    def holds_lists(self) -> bool:
        if self.in_place:
            return self.document.format in ("json", "jsonl", "parquet")
        return self.ending in (".json", ".jsonl", ".parquet")

    def attachments(self) -> tuple[Mapping[Any, list[str]], set[Any]]:
        """By `RowKey`: each row's notes and links, and the rows that the rest cannot do without."""
        if not (self.in_place and self.document.format == "workbook"):
            return {}, set()
        from dedup.files import xlsx

        with xlsx.opened(self.document.data, self.document.name) as book:
            return book.notes_and_links(), book.pinned_rows()

    def beside(self, kind: str) -> Path:
        """Where a list that goes with the output is written."""
        ending = self.ending if self.ending in ENDINGS and self.ending != ".txt" else ".csv"
        ending = ".xlsx" if len(self.tables) > 1 or self.ending == ".xlsm" else ending
        return self.output.with_name(f"{self.output.stem}.{kind}{ending}")

    def writer(self, edits: Sequence[Edits]) -> Callable[[Path], object]:
        """`edits` are of each table in turn."""
        edited = [(t, _with_names(t, own)) for t, own in zip(self.tables, edits, strict=True)]
        document, (table, own) = self.document, edited[0]
        if not self.in_place:
            return table_writer(self.output, self._converted(edited))
        if document.format == "workbook":
            return lambda path: self._edit_workbook(edited, path)
        if document.format == "parquet":
            from dedup.files.parquet import edit_parquet

            return lambda path: edit_parquet(document.data, table, _unnested(table, own), path)
        if document.format in _OWN_ENDINGS and (own.changed or own.inserted):
            raise InputError(
                f"{document.name} has no place for more phrasings. Write an .xlsx file."
            )
        return lambda path: path.write_bytes(splice.edited_bytes(document, table, own))

    def _edit_workbook(self, edited: Sequence[tuple[Table, Edits]], path: Path) -> None:
        from dedup.files import xlsx

        with xlsx.opened(self.document.data, self.document.name) as book:
            book.save([(table, _unnested(table, own)) for table, own in edited], path)

    def _converted(self, edited: Sequence[tuple[Table, Edits]]) -> list[Sheet]:
        sheets = {table.grid.sheet: _values(table, own) for table, own in edited}
        grids = [g for g in self.document.grids if self.ending == ".xlsx" or g.sheet in sheets]
        return [sheets.get(grid.sheet) or _untouched(grid) for grid in grids]


def _with_names(table: Table, edits: Edits) -> Edits:
    """The names of new columns, as changes of the header's line."""
    if not (table.header and edits.new_columns):
        return edits
    names = dict(enumerate(edits.new_columns, table.width))
    return replace(edits, changed=edits.changed | {table.header.number: names})


def _unnested(table: Table, edits: Edits) -> Edits:
    if not table.nested:
        return edits
    lines = {line.number: line for line in table.grid.lines}
    changed = {n: splice.top_level(lines[n], cells, table) for n, cells in edits.changed.items()}
    inserted = {
        number: [splice.top_level(NEW_LINE, cells, table) for cells in rows]
        for number, rows in edits.inserted.items()
    }
    return replace(edits, changed=changed, inserted=inserted)


def stored_lines(table: Table) -> list[Line]:
    """The table's rows as the file holds them."""
    numbers = {row.number for row in table.rows}
    return [line for line in table.grid.lines if line.number in numbers]


def stored_names(table: Table) -> list[str]:
    return [name for column, name in enumerate(table.names) if column not in table.nested]


def _values(table: Table, edits: Edits) -> Sheet:
    rows = []
    for line in stored_lines(table):
        if line.number not in edits.removed:
            rows.append(splice.as_row(line, edits.changed.get(line.number, {}), table, edits))
        added = edits.inserted.get(line.number, ())
        rows += [splice.as_row(NEW_LINE, cells, table, edits) for cells in added]
    if table.grid.sheet is not None:  # a blank cell of a workbook holds no text, not empty text
        rows = [[None if value == "" else value for value in row] for row in rows]
    names = stored_names(table) + edits.new_columns if table.names else edits.new_header
    return Sheet(table.grid.sheet, names, rows, [line.values for line in table.titles])


def _untouched(grid: Grid) -> Sheet:
    rows: list[list[Any]] = [[] for _ in range(grid.lines[-1].number if grid.lines else 0)]
    for line in grid.lines:
        rows[line.number - 1] = line.values
    return Sheet(grid.sheet, [], rows, hidden=grid.hidden)

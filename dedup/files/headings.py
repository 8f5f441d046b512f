"""Cells that stand for the rows under them: merged cells, and headings over blanks."""

from collections.abc import Collection, Iterator
from typing import Any

from dedup.files.table import Edits, Line, Table
from dedup.text import is_blank


def merged_runs(table: Table, column: int) -> Iterator[list[Line]]:
    """The rows of each cell of the column that is merged over several."""
    run: list[Line] = []
    for line in table.rows:
        if column not in line.merged:
            yield from [run] * (len(run) > 1)
            run = []
        run.append(line)
    yield from [run] * (len(run) > 1)


def keep_headings(table: Table, headings: Collection[int], edits: Edits) -> None:
    """Writes such a cell into the next row under it, where its own row goes."""
    for column in {column for line in table.rows for column in line.merged}.union(headings):
        homeless: Any = None
        for line in table.rows:
            is_own = column not in line.merged and not is_blank(line.text(column))
            is_gone = line.number in edits.removed
            if is_own or not (column in line.merged or column in headings):
                homeless = line.value(column) if is_own and is_gone else None
            elif homeless is not None and not is_gone:
                edits.changed.setdefault(line.number, {}).setdefault(column, homeless)
                homeless = None

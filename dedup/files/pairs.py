"""Files of text pairs, with or without labels."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from dedup.errors import InputError
from dedup.files import names
from dedup.files.formats import File
from dedup.files.grid import Line
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.sheets import read_tables
from dedup.files.table import Table
from dedup.pairs import LabelledPair
from dedup.text import accept

log = logging.getLogger("dedup")

_LABELS = dict.fromkeys("true yes same 是 相同 重复".split(), True)
_LABELS |= dict.fromkeys("false no different 否 不同 不重复".split(), False)


class _Columns(NamedTuple):
    a: int
    b: int
    label: int | None


def read_pairs(file: File, layout: Layout = AUTOMATIC) -> list[tuple[str, str]]:
    """As the file has them."""
    pairs = []
    for table in read_tables(file, layout, needs_columns=True)[0]:
        columns = _announce(table, layout, labelled=False)
        for row in table.rows:
            _accept(table, columns, row)
            pairs.append((row.text(columns.a), row.text(columns.b)))
    return pairs


def labelled_pairs(table: Table, layout: Layout) -> Iterator[tuple[LabelledPair, str, str]]:
    """Each pair normalised, and its two texts as the table has them."""
    columns = _announce(table, layout, labelled=True)
    for row in table.rows:
        same = _label(row.text(columns.label))
        if same is None:
            raise InputError(
                f"{table.place(row.number)} has the label {row.text(columns.label)[:20]!r}. "
                "Use 1 or 0, 是 or 否, true or false, or same or different."
            )
        pair = LabelledPair(*_accept(table, columns, row), same)
        yield pair, row.text(columns.a), row.text(columns.b)


def _announce(table: Table, layout: Layout, labelled: bool) -> _Columns:
    columns = _choose(table, layout, labelled)
    if table.width > 2 + labelled:
        used = ", ".join(table.label(column) for column in columns if column is not None)
        log.info(f"{table.title}: pairs from columns {used}.")
    return columns


def _accept(table: Table, columns: _Columns, row: Line) -> tuple[str, str]:
    def side(column: int) -> str:
        return accept(row.text(column), f"{table.place(row.number)}, column {table.label(column)}")

    return side(columns.a), side(columns.b)


def _choose(table: Table, layout: Layout, labelled: bool) -> _Columns:
    named = list(map(table.column, layout.columns))
    labels = names.matching(table.names, names.LABEL)
    if not labels:
        labels = [column for column in range(table.width) if _holds_labels(table, column)]
    sides = names.matching(table.names, names.SIDE)
    sides = named[:2] or sorted(sides, key=lambda column: names.fold(table.names[column])[-1])
    if not named and len(sides) != 2:
        sides = [column for column in table.text_columns() if column not in labels]
        sides = [0, 1] if len(sides) < 2 and table.width - len(labels) == 2 else sides
        # Where the labels are words that we do not know, the error should be about them.
        sides = sides[:2] if labelled and not labels and len(sides) == 3 == table.width else sides
    if len(sides) != 2 or len(named) > 3:
        raise table.unclear("needs two columns of text. Name them with `Layout.columns`")
    if not labelled:
        return _Columns(sides[0], sides[1], None)
    after = range(max(sides) + 1, table.width)
    labels = named[2:] or [column for column in labels if column not in sides] or list(after)
    if len(labels) != 1:
        raise table.unclear("needs one column of labels. Name it third in `Layout.columns`")
    return _Columns(sides[0], sides[1], labels[0])


def _holds_labels(table: Table, column: int) -> bool:
    cells = set(table.cells(column))
    return bool(cells) and all(_label(cell) is not None for cell in cells)


def _label(cell: str) -> bool | None:
    try:
        return {1.0: True, 0.0: False}.get(float(cell))
    except ValueError:
        return _LABELS.get(cell.strip().lower())

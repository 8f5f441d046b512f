"""Parquet: reading it, writing a new table, and editing one under its own schema."""

import datetime
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dedup.errors import InputError, needs_extra
from dedup.files.limits import check_shape, check_size
from dedup.files.table import Edits, Grid, Line, Table, as_text

with needs_extra("parquet"):
    import pyarrow
    import pyarrow.parquet


def read_parquet(data: bytes, file: str) -> Grid:
    try:
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns, file)
        rows: list[Any] = []
        size = 0
        for batch in parquet.iter_batches(256):
            check_size(size := size + batch.nbytes, f"{file}, once unpacked,")
            rows += zip(*map(_values, batch.columns), strict=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is a damaged Parquet file ({error}). Save it again.") from error
    lines = (Line(number, list(row)) for number, row in enumerate(rows, 1))
    return Grid([line for line in lines if not line.is_empty()], keys=parquet.schema_arrow.names)


def _values(column: Any) -> list[Any]:
    """A time that Python cannot hold, such as one in nanoseconds, stands as its text."""
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        if pyarrow.types.is_nested(column.type):
            return [str(column[row : row + 1]) for row in range(len(column))]
        return list(column.cast(pyarrow.string()).to_pylist())


def write_parquet(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    arrays = {name: _array(values) for name, values in columns.items()}
    pyarrow.parquet.write_table(pyarrow.table(arrays), path)


def _array(values: Sequence[Any]) -> Any:
    """Of the narrowest type that keeps every value. A spreadsheet's column may mix types."""
    kinds = {type(value) for value in values if value is not None and value != ""}
    if str not in kinds:
        values = [None if value == "" else value for value in values]
    if kinds == {datetime.date, datetime.datetime}:
        values = [value and datetime.datetime.fromisoformat(str(value)) for value in values]
    for kind in (None, pyarrow.uint64()) if kinds == {int} else (None,):
        try:
            array = pyarrow.array(values, kind)
            # Parquet lacks some of Arrow's types, such as an object with no fields.
            pyarrow.parquet.write_table(pyarrow.table({"": array[:0]}), io.BytesIO())
            return array
        except (pyarrow.ArrowException, OverflowError, TypeError, ValueError):
            continue
    texts = (None if value is None else as_text(value) for value in values)
    return pyarrow.array(
        [text and text.encode(errors="backslashreplace").decode() for text in texts]
    )


def _with_values(table: Any, column: int, changes: list[dict[int, Any]]) -> Any:
    field, old = table.field(column), table[column].to_pylist()
    values = [cells.get(column, value) for cells, value in zip(changes, old, strict=True)]
    # pandas types a column that is all empty as numbers or nulls, which cannot hold text.
    is_untyped = not any(map(as_text, old)) and any(map(as_text, values))
    array = _array(values) if is_untyped else pyarrow.array(values, field.type)
    return table.set_column(column, field.with_type(array.type), array)


def edit_parquet(data: bytes, table: Table, edits: Edits, path: Path) -> None:
    parquet = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    old = parquet.read()
    rows: list[int] = []
    changes: list[dict[int, Any]] = []
    for number in range(1, len(old) + 1):
        kept = [] if number in edits.removed else [edits.changed.get(number, {})]
        added = [dict.fromkeys(range(old.num_columns)) | c for c in edits.inserted.get(number, ())]
        changes += kept + added
        rows += [number - 1] * len(kept + added)
    new = old.take(pyarrow.array(rows, pyarrow.int64()))
    try:
        for column in {column for cells in changes for column in cells if column < old.num_columns}:
            new = _with_values(new, column, changes)
        for column, name in enumerate(edits.new_columns, table.width):
            new = new.append_column(name, _array([cells.get(column) for cells in changes]))
        codec = parquet.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        pyarrow.parquet.write_table(new, path, compression=codec)
    except (pyarrow.ArrowException, ValueError, TypeError) as error:
        raise InputError(
            f"The changes do not fit the schema of {table.file} ({error}). Write an .xlsx file."
        ) from error

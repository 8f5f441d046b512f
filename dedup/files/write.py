"""Tables as files that open properly in a spreadsheet, and appear whole or not at all."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dedup.errors import InputError
from dedup.files.atomic import atomic_write, check_place
from dedup.files.delimited import guard
from dedup.files.formats import File
from dedup.files.objects import dumps
from dedup.files.table import ABSENT, Sheet, as_text


def check_output(
    path: File, *, overwrite: bool = False, inputs: Iterable[File] = (), endings: Sequence[str] = ()
) -> None:
    """Raise now if `path` could not be written after the work."""
    path, endings = Path(path), endings or ENDINGS
    if path.suffix.lower() not in endings:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(endings)}.")
    check_place(path, overwrite, inputs)


def table_writer(path: Path, sheets: Sequence[Sheet]) -> Callable[[Path], object]:
    """Writes to any path, in the format that the ending of `path` names."""
    return lambda partial: _WRITERS[path.suffix.lower()](partial, sheets)


def write_files(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """All of them, or none."""
    with atomic_write(list(writers)) as partials:
        for partial, write in zip(partials, writers.values(), strict=True):
            write(partial)


def write_objects(path: Path, objects: Iterable[Any]) -> None:
    with atomic_write([path]) as (partial,):
        _dump(partial, objects, as_array=path.suffix.lower() == ".json")


def _single(sheets: Sequence[Sheet]) -> Sheet:
    if len(sheets) > 1:
        raise InputError("Several sheets need an .xlsx output. Or choose one with `Layout.sheets`.")
    return sheets[0]


def _write_delimited(path: Path, sheets: Sequence[Sheet], delimiter: str) -> None:
    rows = _single(sheets).all_rows()
    # Without the byte order mark, Excel does not take the file for UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            map(guard, map(as_text, row)) for row in rows
        )


def _write_lines(path: Path, sheets: Sequence[Sheet]) -> None:
    rows = _single(sheets).all_rows()
    lines = [as_text(row[0]) for row in rows]
    if any(len(row) > 1 for row in rows) or any("\n" in line or "\r" in line for line in lines):
        _write_delimited(path, sheets, "\t")
    else:
        path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))


def _objects(sheet: Sheet) -> Iterator[Any]:
    keys = _keys(sheet)
    for row in sheet.rows:
        if sheet.header:
            yield {key: value for key, value in zip(keys, row, strict=False) if value is not ABSENT}
        else:
            yield row[0] if len(row) == 1 else row


def _keys(sheet: Sheet) -> list[str]:
    """A distinct name for every column, since an object cannot repeat one."""
    keys: list[str] = []
    for column in range(max([len(sheet.header), *map(len, sheet.rows)])):
        key = "".join(sheet.header[column : column + 1]) or str(column + 1)
        while key in keys:
            key += "_"
        keys.append(key)
    return keys


def _dump(path: Path, objects: Iterable[Any], as_array: bool) -> None:
    lines = map(dumps, objects)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if as_array:
            file.write("[\n" + ",\n".join(lines) + "\n]\n")
        else:
            file.writelines(f"{line}\n" for line in lines)


def _write_parquet(path: Path, sheets: Sequence[Sheet]) -> None:
    from dedup.files.parquet import write_parquet

    sheet, columns = _single(sheets), {}
    for i, key in enumerate(_keys(sheet)):
        cells = (row[i] if i < len(row) else None for row in sheet.rows)
        columns[key] = [None if value is ABSENT else value for value in cells]
    write_parquet(path, columns)


def _write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    from dedup.files.excel import write_workbook

    write_workbook(path, sheets)


_WRITERS: dict[str, Callable[[Path, Sequence[Sheet]], None]] = {
    ".xlsx": _write_workbook,
    ".csv": lambda path, sheets: _write_delimited(path, sheets, ","),
    ".tsv": lambda path, sheets: _write_delimited(path, sheets, "\t"),
    ".jsonl": lambda path, sheets: _dump(path, _objects(_single(sheets)), as_array=False),
    ".json": lambda path, sheets: _dump(path, _objects(_single(sheets)), as_array=True),
    ".txt": _write_lines,
    ".parquet": _write_parquet,
}
ENDINGS = list(_WRITERS)

"""Brings the index in line with files, and takes records out of it.

A file of one question a line has a bookmark: the length of the text that was read, and a digest
of it. While the file still starts with that text, only the rest is parsed.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from dedup import __version__
from dedup.errors import DatabaseError, InputError
from dedup.files.delimited import numbered_lines
from dedup.files.detect import choose_tables, find_header
from dedup.files.formats import File, as_grids, name_of, read_content
from dedup.files.layout import Layout
from dedup.files.limits import STANDARD_INPUT
from dedup.files.questions import questions_in, read_sheet
from dedup.files.table import Grid, Line
from dedup.store import Store
from dedup.text import check_unicode, is_blank
from dedup_indexer.records import Row
from dedup_indexer.writer import Encode, Revision, Writer

FROM_STANDARD_INPUT = "<stdin>"
FROM_API = "<api>"


class Source(NamedTuple):
    name: str
    file: File
    layout: Layout
    appends: bool
    since: str | None  # the source's bookmark, when the file was read
    rows: list[Row]
    bookmark: str | None
    resumed: bool  # the rows are only those past `since`


def read_sources(
    store: Store, files: Sequence[File], layout: Layout, name: str | None
) -> list[Source]:
    if name is not None:
        check_source_name(name)
        if len(files) != 1:
            raise InputError("`source=` names one file. Index the files one at a time.")
    sources = {}
    for file in files:
        # A pipe has no name that would mean the same questions next time.
        piped = (
            file == STANDARD_INPUT or not Path(file).is_file() or str(file).startswith("/dev/std")
        )
        own = FROM_STANDARD_INPUT if piped else store.source_name(Path(file))
        since = None if piped else _bookmark(store, name or own)
        source = Source(name or own, file, layout, piped, since, *read_on(file, layout, since))
        sources[file if piped else own] = source
    return list(sources.values())


def read_on(file: File, layout: Layout, since: str | None) -> tuple[list[Row], str | None, bool]:
    """The rows past a bookmark if it still holds, or else all; the new bookmark; and which."""
    name, text = name_of(file), read_content(file, layout)
    if not isinstance(text, str):
        return questions_in(choose_tables(name, text, layout), layout), None, False
    # A bookmark stands before a line's break, since the last line may get one only later.
    end = len(text.rstrip("\r\n"))
    start = min(int(since.partition(":")[0]), end) if since else 0
    # Other options, or another version's rules, may find other questions in the same text.
    digest = sha256(f"{__version__} {layout!a}".encode())
    digest.update(text[:start].encode("utf-16-le", "surrogatepass"))
    resumed = since == f"{start}:{digest.hexdigest()}" and text[start : start + 1] in "\r\n"
    digest.update(text[start:end].encode("utf-16-le", "surrogatepass"))
    if resumed:
        sheet = read_sheet(find_header(name, _lines_after(text, start), layout), layout)
        rows = [row for each in sheet.rows if each.line.number for row in sheet.accept(each)]
    else:
        rows = questions_in(choose_tables(name, as_grids(text), layout), layout)
    return rows, f"{end}:{digest.hexdigest()}", resumed


def _lines_after(text: str, start: int) -> Grid:
    """The file's first line, which may be a header, stands before them as line 0."""
    breaks = text.count("\n", 0, start) + text.count("\r", 0, start) - text.count("\r\n", 0, start)
    first = next(line[0] for line in re.finditer(r"[^\r\n]+", text) if not is_blank(line[0]))
    lines = (Line(breaks + number, [line]) for number, line in numbered_lines(text[start:]))
    return Grid([Line(0, [first]), *lines], plain=True)


def check_source_name(name: str) -> None:
    check_unicode(name, "The source's name")
    if is_blank(name):
        raise InputError("The source's name is empty.")


def write_source(writer: Writer, source: Source, encode: Encode, replace: bool) -> None:
    name, file, layout, appends, since, rows, bookmark, resumed = source
    if appends:
        writer.append(name, rows, encode)
        return
    if resumed and writer.bookmark(name) != since:  # another program wrote meanwhile
        rows, bookmark, resumed = read_on(file, layout, None)
    if resumed:
        writer.extend(name, rows, encode)
    else:
        sheets = {row.sheet for row in rows if row.sheet is not None and layout.sheets}
        revision = writer.revise(name, rows, sheets)
        if not replace:
            _refuse_large_removal(revision)
        writer.apply(revision, encode)
    writer.set_bookmark(name, bookmark)


def remove(writer: Writer, ids: Iterable[int | str], source: str | None, store: Store) -> None:
    if source is not None:
        check_source_name(source)
        known = writer.records_per_source()
        source = source if source in known else store.source_name(Path(source))
        if source not in known:
            raise InputError(f"The index has no source {source}. `Index.status()` lists them.")
    wanted = list(dict.fromkeys(map(str, ids)))
    if not wanted:
        if source is None:
            raise InputError("Name the ids of the records to remove, or a `source=`.")
        writer.remove_source(source)
        return
    check_unicode("".join(wanted), "An id")
    found = writer.find_records(wanted, source)
    for id in wanted:
        if id not in found:
            raise InputError(f"There is no record with the id {id}, so nothing was removed.")
        if len(names := sorted({record.name for record in found[id]})) > 1:
            raise InputError(f"The id {id} is in {' and '.join(names)}. Choose one with `source=`.")
    writer.remove_records(record for id in wanted for record in found[id])


def _bookmark(store: Store, name: str) -> str | None:
    # There may be no index yet. Any other fault shows when it is written to.
    with suppress(DatabaseError):
        return store.read(lambda view: view.reader.bookmark(name))
    return None


def _refuse_large_removal(revision: Revision) -> None:
    """Such a file is more often the wrong one, or cut short, than meant."""
    dropped = Counter(record.sheet for record in revision.dropped)
    kept = Counter(record.sheet for record in revision.kept.values())
    for sheet, count in dropped.items():
        if count > kept[sheet]:
            where = revision.source if sheet is None else f"{revision.source}, sheet {sheet}"
            raise InputError(
                f"This would remove {count:,} of the {count + kept[sheet]:,} records of {where}. "
                "If that is meant, add `replace=True`. To keep both, name this one with `source=`."
            )

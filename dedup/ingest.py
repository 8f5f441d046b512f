"""Brings the index in line with files.

A source remembers the options that it was read with. A file of one question a line also has a
bookmark: the length of the text that was read, and a digest of it. While the file still starts with
that text, only the rest is parsed.
"""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from dedup import __version__
from dedup.amendments import ADDED, retire_written
from dedup.config import MAX_UPLOAD_BYTES, silent
from dedup.errors import DatabaseError, InputError
from dedup.files.delimited import numbered_lines
from dedup.files.detect import choose_tables, find_header
from dedup.files.formats import Document, File, Upload, read_document
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.limits import STANDARD_INPUT
from dedup.files.questions import Questions, question_sheets, questions_in, read_sheet
from dedup.files.table import Grid, Line, Table
from dedup.store import Store, View
from dedup.text import check_unicode, is_blank
from dedup_indexer.records import Row
from dedup_indexer.writer import Encode, Revision, Writer

log = logging.getLogger("dedup")

FROM_STANDARD_INPUT = "<stdin>"
FROM_API = "<api>"
SAMPLE = 500  # rows, by which a copy of another source is noticed

Options = dict[str, Layout]  # of a source: under "" for the whole file, and by sheet


class Source(NamedTuple):
    name: str
    questions: Questions
    options: Options
    sheets: Sequence[str] = ()  # all of the workbook's, where only some were read
    bookmark: str | None = None
    since: str | None = None  # the source's earlier bookmark, where the rows are only those past it
    file: File | None = None  # None for a pipe, whose rows are appended
    data: bytes = b""  # the file, where it is small enough to stand for an upload of its name


def read_sources(
    store: Store, files: Sequence[File], layout: Layout, name: str | None
) -> list[Source]:
    if name is not None:
        check_source_name(name)
        if len(files) != 1:
            raise InputError("`source=` names one file. Index the files one at a time.")
    if not all(isinstance(file, str | PathLike) for file in files):
        raise InputError("Give each file as an argument of its own, and not in a list.")
    sources: dict[File, Source] = {}
    for file in files:
        # A pipe has no name that would mean the same questions next time.
        if file == STANDARD_INPUT or not Path(file).is_file() or str(file).startswith("/dev/std"):
            document = read_document(file, layout)
            sources[file] = read_source(name or FROM_STANDARD_INPUT, document, layout, {})
            continue
        own = store.source_name(Path(file))
        since, options = None, Options()
        # There may be no index yet. Any other fault shows when it is written to.
        with suppress(DatabaseError):
            since, options = store.read(partial(_remembered, source=name or own))
        document = read_document(file, layout.over(options.get("", AUTOMATIC)))
        sources[own] = read_source(name or own, document, layout, options, since)._replace(
            file=file
        )
    return list(sources.values())


def _remembered(view: View, source: str) -> tuple[str | None, Options]:
    return view.reader.bookmark(source), options_from_json(view.reader.source_options(source))


def remembered_options(db: File | Store | None, file: File | Upload) -> Options:
    """Those with which an index has read this file, if it has."""
    if db is None or isinstance(db, Store) or isinstance(file, Upload):
        return {}
    with closing(Store(db, None, "cpu", silent)) as store:
        return store.read(lambda view: _remembered(view, store.source_name(Path(file))))[1]


def options_from_json(stored: str | None) -> Options:
    return {sheet: Layout(**fields) for sheet, fields in json.loads(stored or "{}").items()}


def options_to_json(options: Options) -> str:
    """Not the encoding, which is that of one saving of the file."""
    lasting = {sheet: replace(each, sheets=(), encoding=None) for sheet, each in options.items()}
    return json.dumps({sheet: asdict(each) for sheet, each in lasting.items()})


def tables_of(document: Document, layout: Layout, options: Options) -> list[Table]:
    """Read with the given options, over those that were remembered."""
    by_sheet = {sheet: layout.over(own) for sheet, own in options.items() if sheet}
    return choose_tables(document, layout.over(options.get("", AUTOMATIC)), by_sheet)


def read_source(
    name: str, document: Document, layout: Layout, options: Options, since: str | None = None
) -> Source:
    whole = layout.over(options.get("", AUTOMATIC))
    bookmark, start = (
        _bookmark(document.text, whole, since) if document.parsed is None else (None, None)
    )
    if start is not None:
        table = find_header(document.name, _lines_after(document.text, start), whole)
        sheet = read_sheet(table)
        questions = questions_in([replace(sheet, rows=[r for r in sheet.rows if r.line.number])])
    else:
        tables, since = tables_of(document, layout, options), None
        questions = questions_in(question_sheets(tables))
        own = (t for t in tables if t.grid.sheet and (layout.sheets or t.grid.sheet in options))
        options = options | {table.grid.sheet or "": table.layout for table in own}
    options = options if layout.sheets else options | {"": whole}
    sheets = [grid.sheet or "" for grid in document.grids] if layout.sheets else ()
    # A row that was skipped is reported again each time.
    bookmark = None if questions.too_long else bookmark
    data = document.data if len(document.data) <= MAX_UPLOAD_BYTES else b""
    return Source(name, questions, options, sheets, bookmark, since, data=data)


def _bookmark(text: str, layout: Layout, since: str | None) -> tuple[str, int | None]:
    """The new bookmark, and the place of the earlier one if that still holds."""
    # A bookmark stands before a line's break, since the last line may get one only later.
    end = len(text.rstrip("\r\n"))
    start = min(int(since.partition(":")[0]), end) if since else 0
    # Other options, or another version's rules, may find other questions in the same text.
    digest = sha256(f"{__version__} {layout!a}".encode())
    digest.update(text[:start].encode("utf-16-le", "surrogatepass"))
    holds = since == f"{start}:{digest.hexdigest()}" and text[start : start + 1] in "\r\n"
    digest.update(text[start:end].encode("utf-16-le", "surrogatepass"))
    return f"{end}:{digest.hexdigest()}", start if holds else None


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
    if name == ADDED:
        raise InputError(
            f"{ADDED} holds the phrasings that were added on the page. Undo them there."
        )


def write_source(writer: Writer, source: Source, encode: Encode, replace: bool) -> None:
    name = source.name
    if source.file is None:
        writer.append(name, source.questions.rows, encode)
        return
    if source.since and writer.bookmark(name) != source.since:  # another program wrote meanwhile
        layout = source.options[""]
        source = read_source(name, read_document(source.file, layout), layout, source.options)
    if source.since:
        writer.extend(name, source.questions.rows, encode)
    else:
        revision = writer.revise(name, source.questions.rows, source.sheets)
        if not replace:
            _refuse_large_removal(revision)
            _refuse_lost_column(revision)
        if not revision.kept and not revision.dropped:
            _warn_of_original(writer, name, source.questions.rows)
        writer.apply(revision, encode)
        new = (row for place, row in enumerate(revision.rows) if place not in revision.kept)
        retire_written(writer, {row.normalised for row in new if row.entry or row.answer})
    writer.set_bookmark(name, source.bookmark)
    writer.set_options(name, options_to_json(source.options))
    if source.data and "" in source.options and _is_uploaded(writer, name):
        writer.set_upload("faq", name, options_to_json(source.options), source.data)
    else:
        forget_upload(writer, name)


def _is_uploaded(writer: Writer, source: str) -> bool:
    return (upload := writer.uploads().get("faq")) is not None and upload.name == source


def forget_upload(writer: Writer, source: str) -> None:
    """The workbook that was given on the page no longer is what the source holds."""
    if _is_uploaded(writer, source):
        writer.remove_upload("faq")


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


def _refuse_lost_column(revision: Revision) -> None:
    """Its header was renamed, or an older dedup did not remember the options."""
    roles = {"own_id": "id", "answer": "answer", "scope": "scope", "entry": "entry"}
    for field, role in roles.items():
        had = any(getattr(record, field) for record in (*revision.kept.values(), *revision.dropped))
        if had and not any(getattr(row, field) for row in revision.rows):
            raise InputError(
                f"The records of {revision.source} would each lose their {role}. Name its column "
                f"with `Layout.{role}_column`. If that is meant, add `replace=True`."
            )


def _warn_of_original(writer: Writer, name: str, rows: Sequence[Row]) -> None:
    sample = {(row.normalised, row.scope) for row in rows[:: 1 + len(rows) // SAMPLE]}
    ids = writer.text_ids(text for text, _ in sample)
    if len(ids) <= len({text for text, _ in sample}) / 2:
        return
    holders: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
    records = writer.records_of(ids.values(), 5)
    for text, id in ids.items():
        for record in records[id]:
            holders[record.source] |= {(text, record.scope)} & sample
    sizes = writer.records_per_source()
    for other, shared in holders.items():
        if len(shared) > len(sample) / 2 and sizes[other] <= 2 * len(rows) and other[0] != "<":
            log.warning(
                f"{name} looks like a copy of {other}, which is in the index too, so old answers "
                f"may come first. If it replaces that file, run `Index.remove(source={other!r})`."
            )

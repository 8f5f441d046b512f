"""The files that an FAQ keeper gives on the page. They are kept in the index, not on a path."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from dedup import ingest
from dedup.config import MAX_UPLOAD_BYTES, THRESHOLD
from dedup.errors import DedupError, InputError
from dedup.faq.log import log_sheets
from dedup.faq.merge import merge
from dedup.files.detect import choose_tables
from dedup.files.formats import Document, Upload, read_document
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import QuestionSheet, question_sheets, questions_in
from dedup.files.table import ColumnError, Table
from dedup.files.write import ENDINGS
from dedup.results import Language, Merging
from dedup.store import Store, View
from dedup.text import check_unicode
from dedup_indexer.records import Row

Role = Literal["faq", "log"]


@dataclass(frozen=True)
class Column:
    name: str  # by which a layout can give it
    sample: str
    role: str | None = None  # question, similar, entry, answer, id, scope, count or ignored


@dataclass(frozen=True)
class SheetColumns:
    sheet: str | None
    columns: list[Column]
    rows: int
    has_header: bool


@dataclass(frozen=True)
class Understood:
    """How a file was read. With a `problem`, its columns must be named, and nothing was stored."""

    name: str
    sheets: list[SheetColumns]
    questions: int = 0
    entries: int = 0
    skipped: list[str] | None = None  # the places of rows that are too long
    problem: str | None = None
    split: str | None = None  # what parts two phrasings in a cell, where the user has said


class Workspace:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._understood: dict[str, Understood] = {}  # by the upload's token

    def files(self) -> dict[str, Understood]:
        """By role."""

        def read(view: View) -> dict[str, Understood]:
            tokens = {role: upload.token for role, upload in view.reader.uploads().items()}
            self._understood = known = {
                token: self._understood.get(token)
                or _understood(_sheets(role, *stored_file(view, role)))
                for role, token in tokens.items()
            }
            return {role: known[token] for role, token in tokens.items()}

        return self._store.read(read)

    def put(self, role: Role, file: Upload | None, layout: Layout = AUTOMATIC) -> Understood:
        """Take this file in place of the earlier one, or with none, read that one another way."""
        _check_role(role)
        if file and layout == AUTOMATIC:
            layout = self._earlier_layout(role, _accept(file))
        file = _accept(file) if file else self._store.read(lambda view: stored_file(view, role))[0]
        try:
            sheets = _sheets(role, file, layout)
        except ColumnError as error:
            tables = _tables_anyhow(read_document(file, layout), layout)
            problem = str(error).partition(" Its columns are:")[0]
            return Understood(file.name, [_columns(table, {}) for table in tables], problem=problem)
        questions, options = questions_in(sheets), {"": layout}
        with self._store.write(create=True) as writer:
            encode, earlier = self._store.encoder(writer), writer.uploads().get(role)
            if role == "faq":
                if earlier and earlier.name != file.name:
                    writer.remove_source(earlier.name)
                source = ingest.Source(file.name, questions, options, file=file.name)
                # It may replace our own upload, but not wipe out a file that was indexed by path.
                ingest.write_source(
                    writer, source, encode, bool(earlier and earlier.name == file.name)
                )
            writer.set_upload(role, file.name, ingest.options_to_json(options), file.data)
        return replace(_understood(sheets), skipped=questions.places or None)

    def _earlier_layout(self, role: Role, file: Upload) -> Layout:
        """Columns that were corrected stay so for a newer file with the same header."""
        with suppress(DedupError):
            earlier, layout = self._store.read(lambda view: stored_file(view, role))
            if layout != AUTOMATIC:
                old, new = (_sheets(role, each, layout)[0].table.names for each in (earlier, file))
                return layout if old and old == new else AUTOMATIC
        with suppress(DedupError):  # the commands may have indexed it, with options of theirs
            options = self._store.read(lambda view: view.reader.source_options(file.name))
            layout = ingest.options_from_json(options).get("", AUTOMATIC)
            return layout if role == "faq" and _sheets(role, file, layout) else AUTOMATIC
        return AUTOMATIC

    def remove(self, role: Role) -> None:
        """With an FAQ go its records. Decisions stay."""
        _check_role(role)
        with self._store.write() as writer:
            if role == "faq" and (upload := writer.uploads().get(role)):
                writer.remove_source(upload.name)
            writer.remove_upload(role)

    def merge(
        self, folder: Path, threshold: float = THRESHOLD, language: Language = "en"
    ) -> Merging:
        """Write the merged FAQ and its change list into a folder."""
        file, layout = self._store.read(lambda view: stored_file(view, "faq"))
        ending = Path(file.name).suffix.lower()
        editable = ending in (*ENDINGS, ".xlsm") and ending != ".txt"
        output = folder / f"merged{ending if editable else '.xlsx'}"
        return merge(file, output, threshold, layout=layout, db=self._store, language=language)


def stored_file(view: View, role: str) -> tuple[Upload, Layout]:
    if (upload := view.reader.uploads().get(role)) is None:
        raise InputError("No such file has been given yet. Drop it on the page first.")
    layout = ingest.options_from_json(upload.options)[""]
    return Upload(upload.name, view.reader.upload_content(role)), layout


def log_rows(view: View) -> list[Row]:
    """Empty where no log was given."""
    has_log = "log" in view.reader.uploads()
    return questions_in(_sheets("log", *stored_file(view, "log"))).rows if has_log else []


def _check_role(role: str) -> None:
    if role not in get_args(Role):
        raise InputError(f"A file is the faq or the log, not {role!r}.")


def _accept(file: Upload) -> Upload:
    if len(file.data) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"A file may have {MAX_UPLOAD_BYTES >> 20} MB here. Use the commands for more."
        )
    check_unicode(file.name, "The file's name")
    name = re.sub(r"[\x00-\x1f<>]", "", re.split(r"[/\\]", file.name)[-1]).strip()[-200:]
    return file._replace(name=name or "upload")


def _sheets(role: str, file: Upload, layout: Layout) -> list[QuestionSheet]:
    document = read_document(file, layout)
    return (
        log_sheets(document, layout)
        if role == "log"
        else question_sheets(choose_tables(document, layout))
    )


def _tables_anyhow(document: Document, layout: Layout) -> list[Table]:
    for tried in (layout, Layout(header=layout.header)):
        with suppress(ColumnError):
            return choose_tables(document, tried)
    return choose_tables(document, Layout(header=True))


def _understood(sheets: list[QuestionSheet]) -> Understood:
    rows = [row for sheet in sheets for row in sheet.rows if row.phrasings]
    entries = {(r.entry or r.phrasings[0], r.answer, r.scope) for r in rows if r.entry or r.answer}
    described = [_columns(sheet.table, _roles(sheet)) for sheet in sheets]
    first, questions = sheets[0].table, sum(len(row.phrasings) for row in rows)
    split = next(iter(first.layout.split), None)
    return Understood(first.file, described, questions, len(entries), split=split)


def _roles(sheet: QuestionSheet) -> dict[int | None, str]:
    columns = sheet.columns
    roles: dict[int | None, str] = dict.fromkeys(columns.ignored, "ignored")
    roles |= {getattr(columns, role): role for role in ("entry", "answer", "id", "scope", "count")}
    return roles | dict.fromkeys(columns.questions, "similar") | {columns.questions[0]: "question"}


def _columns(table: Table, roles: dict[int | None, str]) -> SheetColumns:
    labels = [table.label(column) for column in range(table.width)]
    columns = [
        Column(
            label if labels.count(label) == 1 else str(i + 1),
            "".join(table.cells(i, 1))[:80],
            roles.get(i),
        )
        for i, label in enumerate(labels[:100])
        if i not in table.objects
    ]
    return SheetColumns(table.grid.sheet, columns, len(table.rows), bool(table.names))

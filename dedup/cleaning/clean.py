"""`clean`: a file without its duplicates, and beside it the rows that went or nearly went."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dedup.cleaning.judge import Judge, model_and_decisions
from dedup.cleaning.leaks import find_leaks
from dedup.cleaning.rows import Original, Phrasings, RowCleaner
from dedup.config import MAX_LENGTH, THRESHOLD, Keep, Progress, check_keep, check_threshold, silent
from dedup.devices import Device
from dedup.files.atomic import check_place
from dedup.files.detect import choose_tables
from dedup.files.formats import File, read_document
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import QuestionSheet, question_sheets
from dedup.files.rewrite import Rewriter, RowKey, stored_lines, stored_names
from dedup.files.table import ABSENT, Edits, Sheet, Table
from dedup.files.write import table_writer, write_files
from dedup.languages import check_language, heading, translate
from dedup.model.loading import ModelName
from dedup.results import Cleaning, Language


def clean(
    file: File,
    output: File,
    threshold: float = THRESHOLD,
    *,
    keep: Keep = "frequent",
    against: File | None = None,
    layout: Layout = AUTOMATIC,
    db: File | None = None,
    model: ModelName = None,
    device: Device = "auto",
    language: Language = "en",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Cleaning:
    """Write the file without its duplicates, or without the rows that `against` has too.

    `against` is another file or an index. `db` brings in an index's verdicts and its model.
    """
    check_threshold(threshold)
    check_keep(keep)
    check_language(language)
    output, inputs = Path(output), [each for each in (file, db, against) if each]
    check_place(output, overwrite, inputs)
    document = read_document(file, layout)
    tables = choose_tables(document, layout)
    rewriter = Rewriter(document, tables, output)
    removed_file, conflicts_file = map(rewriter.beside, ("removed", "conflicts"))
    for path in (removed_file, conflicts_file):
        check_place(path, overwrite, inputs)

    sheets, (notes, pinned) = question_sheets(tables), rewriter.attachments()
    loaded, decisions = model_and_decisions(db, model, device)
    judge = Judge(loaded, decisions.verdicts, threshold, keep, progress)
    phrasings = Phrasings(sheets, pinned, joined=against is not None)
    if against is None:
        outcome = RowCleaner(phrasings, judge).run()
    else:
        outcome = find_leaks(phrasings, against, layout, judge)
    removed, conflicts = outcome.removed, outcome.conflicts

    writers = {
        path: table_writer(path, [_listing(table, own, notes, language) for table in tables])
        for path, own in ((removed_file, removed), (conflicts_file, conflicts))
        if own or path == removed_file
    }
    edits = [Edits({line for sheet, line in removed if sheet == t.grid.sheet}) for t in tables]
    write_files(writers | {output: rewriter.writer(edits)})
    if not conflicts:
        conflicts_file.unlink(missing_ok=True)  # an earlier run's would mislead
    total = sum(len(sheet.rows) for sheet in sheets)
    unjudged = sum(_count_unjudged(sheet, removed) for sheet in sheets)
    reasons = Counter(name for original in conflicts.values() for name in original.kept_by)
    return Cleaning(
        *(total, total - len(removed), len(removed), len(conflicts), unjudged),
        *(str(output), str(removed_file), str(conflicts_file) if conflicts else None),
        kept_by=dict(reasons.most_common()) or None,
        contained=None if against is None else sum(bool(o.contained) for o in removed.values()),
    )


def _count_unjudged(sheet: QuestionSheet, removed: Mapping[RowKey, Original]) -> int:
    """Rows that stay with no question, or with none that is short enough for the model."""
    staying = (r for r in sheet.rows if (sheet.table.grid.sheet, r.line.number) not in removed)
    return sum(all(len(text.strip()) > MAX_LENGTH for text in row.phrasings) for row in staying)


def _contained(which: str | None, language: Language) -> str | None:
    return heading(f"inside_{which}", language) if which and language != "en" else which


def _listing(
    table: Table,
    originals: Mapping[RowKey, Original],
    notes: Mapping[RowKey, list[str]],
    language: Language,
) -> Sheet:
    """Whole rows, each followed by its place and by what it duplicates."""
    name, width, rows = table.grid.sheet, table.width - len(table.nested), []
    for line in stored_lines(table):
        if original := originals.get((name, line.number)):
            cited = {
                "row": line.number,
                "duplicate_of_source": original.source,
                "duplicate_of_sheet": original.sheet,
                "duplicate_of_row": original.line,
                "duplicate_of": original.text,
                "score": original.score,
                "contained": _contained(original.contained, language),
                "differs_in": ", ".join(translate(r, language) for r in original.kept_by) or None,
                "notes_and_links": "\n".join(notes.get((name, line.number), ())) or None,
            }
            rows.append(([*line.values, *[ABSENT] * (width - len(line.values))], cited))
    always = "row", "duplicate_of_row", "duplicate_of", "score"
    fields: Any = rows[0][1] if rows else always
    shown = [f for f in fields if f in always or any(cited[f] for _, cited in rows)]
    own = [*stored_names(table), *[""] * width][:width]
    header = [given.strip() or f"column_{number}" for number, given in enumerate(own, 1)]
    header += [heading(field, language) for field in shown]
    return Sheet(name, header, [[*values, *map(cited.get, shown)] for values, cited in rows])

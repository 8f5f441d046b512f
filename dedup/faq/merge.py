"""`merge`: an FAQ's file with its duplicate entries made one, and with the user's decisions."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path

from dedup.checking import duplicates_of, nearest_entries
from dedup.cleaning.contents import Contents
from dedup.cleaning.judge import model_and_decisions
from dedup.config import THRESHOLD, Progress, check_threshold, silent
from dedup.devices import Device
from dedup.entries import Entry, entry_of
from dedup.errors import InputError
from dedup.faq.changes import Change, change_list
from dedup.faq.conflicts import find_clashes
from dedup.faq.log import log_sheets, most_asked, without_dismissed
from dedup.faq.placing import Placer
from dedup.faq.plan import Phrasing, Plan
from dedup.files.atomic import check_place
from dedup.files.formats import File, Upload, read_document
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import question_sheets, questions_in
from dedup.files.rewrite import Rewriter
from dedup.files.write import table_writer, write_files
from dedup.ingest import remembered_options, tables_of
from dedup.languages import check_language
from dedup.model.loading import ModelName
from dedup.results import Language, Merging
from dedup.store import Store, View
from dedup.text import normalise
from dedup_indexer.records import Row

MOST_ADDED = 200  # phrasings from a log, for one entry
MOST_TO_WRITE = 200


def merge(
    file: File | Upload,
    output: File,
    threshold: float = THRESHOLD,
    *,
    add: File | None = None,
    layout: Layout = AUTOMATIC,
    add_layout: Layout = AUTOMATIC,
    db: File | Store | None = None,
    model: ModelName = None,
    device: Device = "auto",
    language: Language = "en",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Merging:
    """Write the FAQ with its duplicate entries merged, and beside it a list of the changes.

    `add` is a log, whose duplicates become phrasings. `db` brings in an index's decisions and
    model, and the options with which it read this file.
    """
    check_threshold(threshold)
    check_language(language)
    output, inputs = Path(output), [f for f in (file, add, db) if isinstance(f, str | PathLike)]
    check_place(output, overwrite, inputs)
    document = read_document(file, layout)
    tables = tables_of(document, layout, remembered_options(db, file))
    rewriter = Rewriter(document, tables, output)
    check_place(changes_file := rewriter.beside("changes"), overwrite, inputs)
    sheets, (notes, pinned) = question_sheets(tables), rewriter.attachments()
    placers = [Placer(Contents(sheet), pinned, rewriter.holds_lists) for sheet in sheets]
    blocks = [block for placer in placers for block in placer.blocks()]
    if not blocks:
        raise InputError(
            f"{document.name} has no entries or answers, so there is nothing to merge. Name them "
            "with `Layout.entry_column` or `Layout.answer_column`, or use `clean()`."
        )
    asked = questions_in(log_sheets(read_document(add, add_layout), add_layout)).rows if add else []

    loaded, decisions = model_and_decisions(db, model, device)
    plan, verdicts = Plan(blocks, decisions), decisions.verdicts
    deleted = {normalise(each.text) for each in plan.phrasings if each.entry is None}
    asked = _distinct([row for row in asked if row.normalised not in deleted])
    asked = without_dismissed(asked, decisions, loaded, threshold, progress)

    def search(view: View) -> list[Change]:
        apart = plan.merge_duplicates(find_clashes(view, threshold, progress))
        return apart + _add_log(plan, view, asked, threshold, progress)

    with closing(Store.in_memory("faq", plan.rows(), loaded, verdicts, progress)) as store:
        left_to_do = store.read(search)
    changes = plan.place(placers[0]) + left_to_do
    listing = table_writer(changes_file, [change_list(changes, notes, language)])
    write_files({changes_file: listing, output: rewriter.writer([p.finish() for p in placers])})
    counts = Counter(change.kind for change in changes)
    merged = {change.source for change in changes if change.kind == "merged"}
    return Merging(
        *(len(plan.entries()), len(merged), counts["added"], counts["kept apart"]),
        *(counts["to write"], str(output), str(changes_file)),
    )


def _distinct(asked: Sequence[Row]) -> list[Row]:
    """Each wording once, with its count, most asked first."""
    firsts: dict[tuple[str, str | None], Row] = {}
    times: Counter[Row] = Counter()
    for row in asked:
        first = firsts.setdefault((row.normalised, row.scope), row)
        times[first] += 1 if row.times is None else row.times
    return [row._replace(times=count) for row, count in times.most_common()]


def _add_log(
    plan: Plan, view: View, asked: Sequence[Row], threshold: float, progress: Progress
) -> list[Change]:
    """Gives each entry the wordings that duplicate it and no other. Returns what is left to do."""
    added: Counter[Entry] = Counter()
    changes, uncovered = [], []
    for row, matches in zip(asked, duplicates_of(view, asked, threshold, progress), strict=True):
        entries = {plan.final(entry_of(match)) for match in matches}
        text = " ".join(row.text.split())
        if not entries:
            uncovered.append(row)
        elif matches[0].score == 1:
            continue
        elif len(entries) > 1:
            changes.append(Change("fits several", text, None, None, times=row.times))
        elif (entry := entries.pop()) and added[entry] < MOST_ADDED:
            added[entry] += 1
            plan.phrasings.append(Phrasing(text, None, entry, row.times))
    topics = most_asked(uncovered, view.model, view.verdicts, threshold, progress)[:MOST_TO_WRITE]
    checks = nearest_entries(view, [topic.row for topic in topics], threshold, progress)
    for (row, times, _), check in zip(topics, checks, strict=True):
        near = check.matches[0] if check.verdict == "review" else None
        name, score = (near.entry, near.score) if near else (None, None)
        changes.append(Change("to write", row.text, None, None, name, times, score))
    return changes

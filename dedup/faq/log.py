"""A log of what customers asked, most asked first."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from dedup.checking import duplicates_of
from dedup.config import Progress
from dedup.files import column_names
from dedup.files.detect import choose_tables
from dedup.files.formats import Document
from dedup.files.layout import Layout
from dedup.files.questions import QuestionSheet, question_sheets
from dedup.files.table import Table
from dedup.grouping.groups import Corpus, Grouper, rank_groups
from dedup.model.model import Model
from dedup.store import Decisions, Store
from dedup.verdicts import Verdicts
from dedup_indexer.records import Row, StoredDecision


class Topic(NamedTuple):
    row: Row  # its most frequent wording
    times: int
    others: list[str]


def log_sheets(document: Document, layout: Layout) -> list[QuestionSheet]:
    return question_sheets(list(map(_counted, choose_tables(document, layout))))


def _counted(table: Table) -> Table:
    """A log that is already counted says so in a column such as 次数."""
    named = table.named(column_names.COUNT)
    if table.layout.count_column is not None or len(named) != 1:
        return table
    if not all(cell.strip().replace(",", "").isdecimal() for cell in table.cells(named[0])):
        return table
    return replace(table, layout=replace(table.layout, count_column=table.label(named[0])))


def most_asked(
    rows: Sequence[Row], model: Model, verdicts: Verdicts, threshold: float, progress: Progress
) -> list[Topic]:
    corpus = Corpus.of_rows(rows, model, verdicts, progress)
    members = Grouper(corpus, model, verdicts, threshold).group(progress).members
    topics = []
    for group in rank_groups(corpus, members, threshold, singles=True):
        others = dict.fromkeys(match.text.strip() for match in group.duplicates)
        others.pop(group.keep.text.strip(), None)
        topics.append(Topic(rows[int(group.keep.id)], group.size, list(others)))
    return topics


def dismissed(decisions: Sequence[StoredDecision], verdicts: Verdicts) -> set[str]:
    """Normalised."""
    return {verdicts.key_of(each.a).normalised for each in decisions if each.kind == "dismiss"}


def without_dismissed(
    asked: list[Row], decisions: Decisions, model: Model, threshold: float, progress: Progress
) -> list[Row]:
    """A dismissed question takes its other wordings with it."""
    unwanted = [Row(text, text, 0) for text in dismissed(decisions.stored, decisions.verdicts)]
    if not (asked and unwanted):
        return asked
    queries = [row._replace(scope=None) for row in asked]
    with closing(Store.in_memory("dismissed", unwanted, model, Verdicts(), progress)) as store:
        found = store.read(lambda view: duplicates_of(view, queries, threshold, progress))
    return [row for row, duplicates in zip(asked, found, strict=True) if not duplicates]

"""`Index`, the public facade. Each method is a short call into the module of its topic."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

from dedup import ingest
from dedup.checking import check_rows, place_of
from dedup.config import (
    DATABASE,
    MATCHES,
    THRESHOLD,
    Keep,
    Progress,
    check_keep,
    check_texts,
    check_threshold,
    silent,
)
from dedup.devices import Device, choose_device
from dedup.distributed.workers import workers_at
from dedup.entries import entry_of
from dedup.errors import InputError, NoIndexError
from dedup.faq.conflicts import find_conflicts
from dedup.faq.history import History
from dedup.faq.review import Review
from dedup.files.detect import read_tables
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import question_sheets, questions_in
from dedup.grouping.groups import Corpus, Grouper, rank_groups
from dedup.model.loading import ModelName
from dedup.records import accept_records, find_records, known_source, remove_records
from dedup.results import Answer, Check, Conflict, Decision, Group, Match, Score, Status, Verdict
from dedup.search import Request, score_with, search
from dedup.store import Store, View
from dedup.text import accept, accept_list, check_scope
from dedup.verdicts import set_verdicts, undo_verdicts, verdicts_in
from dedup_indexer.ann import kind_of_search
from dedup_indexer.records import Changes, Record, Row
from dedup_indexer.schema import FORMAT_VERSION

T = TypeVar("T")


class Index:
    """Questions in a SQLite file, at a PostgreSQL URL, or in ":memory:". Threads may share it.

    The first write creates it. Until then a query finds nothing, or with `must_exist`, is an error.
    `model` is a folder or a hub model. By default it is the index's own, or else the bundled one.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] = DATABASE,
        *,
        model: ModelName = None,
        device: Device = "auto",
        must_exist: bool = False,
        progress: Progress = silent,
    ) -> None:
        self._store = Store(db, model, device, progress)
        self._must_exist = must_exist
        self._progress = progress
        if self._store.cache is None:  # in memory, where no name can be wrong
            self.add([])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def name(self) -> str:
        """Its path, or its URL without the password."""
        return self._store.name

    def close(self) -> None:
        self._store.close()

    # Changing it. Each call is one transaction.

    def add(self, texts: Iterable[str], *, source: str = ingest.FROM_API) -> Changes:
        """Append texts. Blank ones are ignored."""
        ingest.check_source_name(source)
        given = accept_list(check_texts(texts))
        with self._store.write(create=True) as writer:
            encode = self._store.encoder(writer)
            last = writer.last_line(source)
            rows = [Row(row.text, row.normalised, last + row.line) for row in given]
            writer.append(source, rows, encode)
            return dataclasses.replace(writer.tally(), ids=writer.newest_ids(len(rows)))

    def upsert(
        self, records: Iterable[Mapping[str, Any]], *, source: str = ingest.FROM_API
    ) -> Changes:
        """Add records, or replace those that have their ids. Doing it again changes nothing.

        Each has an "id" and a "text", and may have an "answer", a "scope" and JSON "metadata".
        """
        ingest.check_source_name(source)
        rows = accept_records(records)
        with self._store.write(create=True) as writer:
            writer.upsert(source, rows, self._store.encoder(writer))
            return writer.tally()

    def index_files(
        self,
        *files: File,
        layout: Layout = AUTOMATIC,
        source: str | None = None,
        replace: bool = False,
        ray: str | None = None,
    ) -> Changes:
        """Bring the index in line with the files, and with the model if another was named.

        "-" is standard input, which only appends. Without `replace`, it refuses to remove
        more than half of a source's records. `ray` is the address of a cluster to encode on.
        """
        read = ingest.read_sources(self._store, files, layout, source)
        with (
            workers_at(ray) as workers,
            self._store.write(create=bool(files), on_cluster=ray is not None) as writer,
        ):
            encode = self._store.encoder(writer, may_move=True, workers=workers)
            for each in read:
                ingest.write_source(writer, each, encode, replace)
            skipped = [place for each in read for place in each.questions.places]
            return dataclasses.replace(writer.tally(), skipped=skipped or None)

    def remove(self, *ids: int | str, source: str | None = None, paths: bool = True) -> Changes:
        """Remove records by id, or with no ids, a whole source.

        `source` is a file's path or a source's name. Without `paths` it is only ever a name.
        """
        with self._store.write() as writer:
            if source is not None:
                source = known_source(writer, source, self._store if paths else None)
            remove_records(writer, ids, source)
            return writer.tally()

    # Asking it

    def get(self, *ids: int | str, source: str | None = None) -> list[Record]:
        """The records that have these ids, in their order. An unknown id gives none."""

        def fetch(view: View) -> list[Record]:
            found = find_records(view.reader, ids, source).values()
            return [each.record for own in found for each in view.amended(own)]

        return self._read_or(fetch, [])

    def query(
        self,
        text: str,
        k: int = MATCHES,
        threshold: float = THRESHOLD,
        *,
        scope: str | None = None,
        rerank: bool = True,
    ) -> list[Match]:
        """The k best records, or in an index of entries, the k best entries.

        With a `scope`, only records of that scope. "" is the scope of those that have none.
        """
        check_scope(scope, "The query")
        query = Row(text, accept(text, "The query"), 1, scope=scope)
        return self._search([query], Request(k, threshold, rerank))[0]

    def query_many(
        self,
        texts: Iterable[str],
        k: int = MATCHES,
        threshold: float = THRESHOLD,
        *,
        scope: str | None = None,
        rerank: bool = True,
    ) -> list[Answer]:
        queries = _queries(texts, scope)
        found = self._search(queries, Request(k, threshold, rerank))
        return [Answer(query.text, matches) for query, matches in zip(queries, found, strict=True)]

    def score_pairs(self, pairs: Iterable[tuple[str, str]], *, rerank: bool = True) -> list[Score]:
        """With this index's model and verdicts. The texts need not be in it."""
        model, verdicts = self._store.read(lambda view: (view.model, view.verdicts))
        return score_with(model, verdicts, pairs, rerank, self._progress)

    def find_duplicates(
        self,
        threshold: float = THRESHOLD,
        *,
        keep: Keep = "frequent",
        singles: bool = False,
        against: "Index | None" = None,
        ray: str | None = None,
    ) -> list[Group]:
        """Groups within each scope, most asked first.

        `singles` also lists the questions that have no duplicate. `against` adds its nearest entry.
        """
        check_threshold(threshold)
        check_keep(keep)
        if against is not None:
            if not isinstance(against, Index):
                raise InputError("`against` is an open index, as `dedup.Index(path)` gives.")
            against.status()  # fail before the long work
        with workers_at(ray) as workers:

            def group(view: View) -> list[Group]:
                model, corpus = view.model, Corpus.of_index(view)
                grouper = Grouper(corpus, model, view.verdicts, threshold, keep, workers)
                return rank_groups(
                    corpus, grouper.group(self._progress).members, threshold, singles
                )

            groups = self._store.read(group)
        if against is None:
            return groups
        kept = [Row(g.keep.text, accept(g.keep.text, ""), 0, scope=g.keep.scope) for g in groups]
        return [
            dataclasses.replace(group, nearest=next(iter(matches), None))
            for group, matches in zip(
                groups, against._search(kept, Request(1, threshold)), strict=True
            )
        ]

    def check(
        self, texts: Iterable[str], threshold: float = THRESHOLD, *, scope: str | None = None
    ) -> list[Check]:
        """Whether each text is in the index already, with its three nearest entries."""
        return self._check(_queries(texts, scope), threshold)

    def check_file(
        self, file: File, threshold: float = THRESHOLD, *, layout: Layout = AUTOMATIC
    ) -> list[Check]:
        """A row that is too long gets the verdict "skipped"."""
        tables = read_tables(file, layout)
        rows, too_long, _ = questions_in(question_sheets(tables))
        if layout.scope_column:
            rows = [row._replace(scope=row.scope or "") for row in rows]
        checks = self._check(rows, threshold)
        checks += [Check(row.text, "skipped", [], *place_of(row)) for row in too_long]
        sheets = [table.grid.sheet for table in tables]
        return sorted(checks, key=lambda check: (sheets.index(check.sheet), check.line))

    def conflicts(self, threshold: float = THRESHOLD) -> list[Conflict]:
        """Pairs of different entries whose phrasings ask the same thing, worst first."""
        check_threshold(threshold)
        return self._store.read(lambda view: find_conflicts(view, threshold, self._progress))

    def status(self) -> Status:
        return self._store.read(self._status)

    def backup(self, to: File, *, overwrite: bool = False) -> Status:
        """Copy one consistent state to a file or an empty server, and describe the copy."""
        self._store.copy_to(to, overwrite)
        with Index(to, device=self._store.device) as copy:
            return copy.status()

    # Verdicts

    def set_verdict(self, a: str, b: str, verdict: Decision) -> Verdict:
        """Record that two texts are the same question, or are not. It replaces an earlier one."""
        self.set_verdicts([Verdict(a, b, verdict)])
        return Verdict(a, b, verdict)

    def set_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        with self._store.write() as writer:
            set_verdicts(writer, verdicts)

    def undo_verdict(self, a: str, b: str) -> Verdict:
        """Forget the verdict on two texts, and return it."""
        return self.undo_verdicts([(a, b)])[0]

    def undo_verdicts(self, pairs: Iterable[tuple[str, str]]) -> list[Verdict]:
        with self._store.write() as writer:
            return undo_verdicts(writer, verdicts_in(writer.decisions()), list(pairs))

    def choose_wording(self, text: str, *, instead_of: Iterable[str] = ()) -> None:
        """Have this wording kept in its group, in place of an earlier choice there."""
        History(self._store).keep(text, instead_of=instead_of)

    def review(self) -> Review:
        """All that the page does: lists found in the background, and decisions. Close it."""
        return Review(self._store)

    def verdicts(self) -> list[Verdict]:
        """Oldest first."""
        return self._store.read(lambda view: list(view.verdicts.all))

    def _search(self, queries: Sequence[Row], request: Request) -> list[list[Match]]:
        return self._read_or(
            lambda view: [
                found.matches for found in search(view, queries, request, self._progress)
            ],
            [[] for _ in queries],
        )

    def _read_or(self, work: Callable[[View], T], nothing: T) -> T:
        try:
            return self._store.read(work)
        except NoIndexError:
            if self._must_exist:
                raise
            return nothing

    def _check(self, rows: Sequence[Row], threshold: float) -> list[Check]:
        return self._store.read(lambda view: check_rows(view, rows, threshold, self._progress))

    def _status(self, view: View) -> Status:
        reader, device = view.reader, choose_device(self._store.device)
        stamp, texts = reader.model(), reader.count_texts()
        return Status(
            database=self._store.name,
            records=reader.count_records(),
            texts=texts,
            entries=len({entry_of(each.record) for _, each in view.entry_records()}),
            verdicts=len(view.verdicts.all),
            sources=reader.records_per_source(),
            model=stamp.location if stamp else "",
            format=FORMAT_VERSION,
            device=device,
            search=kind_of_search(texts, self._store.search_device),
        )


def _queries(texts: Iterable[str], scope: str | None) -> list[Row]:
    check_scope(scope, "The query")
    return [
        Row(text, accept(text, f"Query {n}"), n, scope=scope)
        for n, text in enumerate(check_texts(texts), 1)
    ]

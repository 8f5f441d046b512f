"""`Index`, the public facade. Each method is a short call into the module of its topic."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Self

from dedup import ingest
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
from dedup.devices import Device
from dedup.distributed.workers import workers_at
from dedup.entries import entry_of
from dedup.faq.conflicts import find_conflicts
from dedup.faq.review import Review
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.questions import read_questions
from dedup.grouping.groups import group_index, rank_groups
from dedup.model.loading import ModelName
from dedup.results import Answer, Check, Conflict, Decision, Group, Match, Score, Status, Verdict
from dedup.search import Request, check_rows, score_with, search
from dedup.store import Store
from dedup.text import accept, accept_list
from dedup.verdicts import choose_wording, set_verdicts, undo_verdicts
from dedup_indexer.ann import kind_of_search
from dedup_indexer.reader import Reader
from dedup_indexer.records import Changes, Row
from dedup_indexer.schema import FORMAT_VERSION


class Index:
    """Questions in a SQLite file or at a PostgreSQL URL.

    The first `add` or `index_files` creates it. Threads may share it.
    `model` is a folder or a hub model. By default it is the index's own, or else the bundled one.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] = DATABASE,
        *,
        model: ModelName = None,
        device: Device = "auto",
        progress: Progress = silent,
    ) -> None:
        self._store = Store(db, model, device, progress)
        self._progress = progress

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
            return writer.tally()

    def remove(self, *ids: int | str, source: str | None = None) -> Changes:
        """Remove records by id, or with no ids, a whole source."""
        with self._store.write() as writer:
            ingest.remove(writer, ids, source, self._store)
            return writer.tally()

    # Asking it

    def query(
        self, text: str, k: int = MATCHES, threshold: float = THRESHOLD, *, rerank: bool = True
    ) -> list[Match]:
        """The k best records, or in an index of entries, the k best entries."""
        query = Row(text, accept(text, "The query"), 1)
        return self._search([query], Request(k, threshold, rerank))[0]

    def query_many(
        self,
        texts: Iterable[str],
        k: int = MATCHES,
        threshold: float = THRESHOLD,
        *,
        rerank: bool = True,
    ) -> list[Answer]:
        queries = _queries(texts)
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
        against: "Index | None" = None,
        ray: str | None = None,
    ) -> list[Group]:
        """Groups, largest first. `against` adds its nearest entry to each."""
        check_threshold(threshold)
        check_keep(keep)
        if against is not None:
            against.status()  # fail before the long work
        with workers_at(ray) as workers:
            unique, found = self._store.read(
                lambda view: group_index(view, threshold, keep, self._progress, workers)
            )
        groups = rank_groups(unique, found.members, threshold)
        if against is None:
            return groups
        answers = against.query_many([group.keep.text for group in groups], 1, threshold)
        return [
            dataclasses.replace(group, nearest=next(iter(answer.matches), None))
            for group, answer in zip(groups, answers, strict=True)
        ]

    def check(self, texts: Iterable[str], threshold: float = THRESHOLD) -> list[Check]:
        """Whether each text is in the index already, with its three nearest entries."""
        return self._check(_queries(texts), threshold)

    def check_file(
        self, file: File, threshold: float = THRESHOLD, *, layout: Layout = AUTOMATIC
    ) -> list[Check]:
        return self._check(read_questions(file, layout), threshold)

    def conflicts(self, threshold: float = THRESHOLD) -> list[Conflict]:
        """Pairs of different entries whose phrasings ask the same thing, worst first."""
        check_threshold(threshold)
        return self._store.read(lambda view: find_conflicts(view, threshold, self._progress))

    def status(self) -> Status:
        return self._store.read(lambda view: self._status(view.reader))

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
            set_verdicts(writer, self._store.verdicts(writer), verdicts)

    def undo_verdict(self, a: str, b: str) -> Verdict:
        """Forget the verdict on two texts, and return it."""
        return self.undo_verdicts([(a, b)])[0]

    def undo_verdicts(self, pairs: Iterable[tuple[str, str]]) -> list[Verdict]:
        with self._store.write() as writer:
            return undo_verdicts(writer, self._store.verdicts(writer), list(pairs))

    def choose_wording(self, text: str, *, instead_of: Iterable[str] = ()) -> None:
        """Have this wording kept in its group, and withdraw an earlier choice among the others."""
        with self._store.write() as writer:
            self._store.encoder(writer)  # so that the stored texts follow today's normalisation
            choose_wording(writer, text, check_texts(instead_of))

    def review(self) -> Review:
        """Groups and conflicts by page, found in the background. Close it when done."""
        return Review(self._store)

    def verdicts(self) -> list[Verdict]:
        """Oldest first."""
        return self._store.read(lambda view: list(view.verdicts.all))

    def _search(self, queries: Sequence[Row], request: Request) -> list[list[Match]]:
        return self._store.read(lambda view: search(view, queries, request, self._progress))

    def _check(self, rows: Sequence[Row], threshold: float) -> list[Check]:
        return self._store.read(lambda view: check_rows(view, rows, threshold, self._progress))

    def _status(self, reader: Reader) -> Status:
        stamp, texts = reader.model(), reader.count_texts()
        return Status(
            database=self._store.name,
            records=reader.count_records(),
            texts=texts,
            entries=len(set(map(entry_of, reader.entry_records()))),
            verdicts=len(reader.verdicts()),
            sources=reader.records_per_source(),
            model=stamp.location if stamp else "",
            format=FORMAT_VERSION,
            device=self._store.device,
            search=kind_of_search(texts, self._store.device),
        )


def _queries(texts: Iterable[str]) -> list[Row]:
    return [
        Row(text, accept(text, f"Query {n}"), n) for n, text in enumerate(check_texts(texts), 1)
    ]

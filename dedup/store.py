"""The database, its FAISS cache and the model that made its vectors, kept in step.

`Store.read` runs work on one snapshot, and `Store.write` gives one transaction.
"""

import logging
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from dedup.amendments import Amendments, amendments_in
from dedup.config import Progress
from dedup.devices import Device, choose_device, pipelined
from dedup.distributed.workers import HERE, Workers
from dedup.errors import DatabaseError, ModelError, NoIndexError, needs_extra
from dedup.files.atomic import atomic_write, check_place
from dedup.files.formats import File
from dedup.model.loading import BUNDLED_NAME, ModelName, load_model
from dedup.model.model import Model
from dedup.text import normalisation_version, normalise
from dedup.verdicts import Verdicts, verdicts_in
from dedup_indexer.database import Database, MissingError, StoreError
from dedup_indexer.reader import Change, Reader, Stored, chunks
from dedup_indexer.records import ModelStamp, Record, Row, StoredDecision, Vectors
from dedup_indexer.scopes import Scopes
from dedup_indexer.sqlite import IN_MEMORY, MemoryDatabase, SqliteDatabase
from dedup_indexer.vector_index import BehindError, Snapshot, VectorIndex
from dedup_indexer.writer import Encode, Writer

log = logging.getLogger("dedup")

T = TypeVar("T")

TEXTS_AT_ONCE = 16_384


class _OutdatedError(Exception):
    """The stored texts or vectors are an older version's."""


class Decisions(NamedTuple):
    version: str
    stored: list[StoredDecision]
    verdicts: Verdicts


class View:
    """The index at one moment. Each part is loaded on first use, so `status` needs no model."""

    def __init__(self, store: "Store", reader: Reader, may_retry: bool) -> None:
        self.reader = reader
        self._store = store
        self._may_retry = may_retry

    @cached_property
    def change(self) -> Change:
        return self.reader.last_change()

    @cached_property
    def decisions(self) -> Decisions:
        """Read again only when they have changed."""
        version, known = self.reader.last_decision(), self._store._decisions
        if known is None or known.version != version:
            stored = self.reader.decisions()
            known = self._store._decisions = Decisions(version, stored, verdicts_in(stored))
        return known

    @property
    def verdicts(self) -> Verdicts:
        return self.decisions.verdicts

    @cached_property
    def amendments(self) -> Amendments:
        known = self._store._amendments
        if known is None or known[0] != self.change:
            records = (each.record for _, each in self.reader.entry_records())
            found = Amendments(amendments_in(self.decisions.stored), records)
            known = self._store._amendments = self.change, found
        return known[1]

    def amended(self, stored: Iterable[Stored]) -> Iterator[Stored]:
        for each in stored:
            if record := self.amendments.apply(each.record):
                yield each if record is each.record else each._replace(record=record)

    def entry_records(self) -> list[tuple[str, Stored]]:
        """The FAQ as amended: each phrasing after its normalised text, earliest first."""
        stored = list(self.reader.entry_records())
        return [(text, now) for text, each in stored for now in self.amended([each])]

    def records_of(
        self, ids: Iterable[int], limit: int, scope: str | None
    ) -> dict[int, list[Record]]:
        found, apply = self.reader.records_of(ids, limit, scope), self.amendments.apply
        return {id: list(filter(None, map(apply, records))) for id, records in found.items()}

    def nearest(self, queries: Vectors, k: int, scope: str | None) -> list[list[int]]:
        """The ids of the nearest texts, of all or of one scope."""
        scopes = self._store._scopes
        among = None if scope is None else scopes.members(self.reader, scope, self.change)
        return self._vectors.nearest(self.reader, queries, k, among)

    @cached_property
    def model(self) -> Model:
        stamp = self.reader.model()
        model = self._store._model_for(stamp, may_move=False)
        if not stamp or stamp.hash != model.hash:
            log.info(f"The model has changed. Encoding {self._store.name} again.")
            raise _OutdatedError
        if self.reader.normalisation() != normalisation_version():
            raise _OutdatedError
        return model

    @cached_property
    def _vectors(self) -> Snapshot:
        stamp, store = _stamp(self.model), self._store
        return store._vector_index.snapshot(
            self.reader, stamp, store.search_device, self._may_retry
        )

    def compact_cache(self) -> None:
        if stamp := self.reader.model():
            self._store._vector_index.compact(self.reader, stamp, self._may_retry)


class Store:
    def __init__(
        self, db: str | os.PathLike[str], model: ModelName, device: Device, progress: Progress
    ) -> None:
        self.device: Device = device if device == "auto" else choose_device(device)
        # Looking for a GPU loads torch, which takes longer than many searches.
        self.search_device: Literal["cpu", "cuda"] = "cuda" if device == "cuda" else "cpu"
        self._database = open_database(db)
        self.name = self._database.name
        self.location = db  # with any password
        self._vector_index = VectorIndex(self._database.cache)
        self._scopes = Scopes()
        self._decisions: Decisions | None = None
        self._amendments: tuple[Change, Amendments] | None = None
        self._asked_for = model
        self._model: Model | None = None
        self._progress = progress

    @classmethod
    def in_memory(
        cls, source: str, rows: Sequence[Row], model: Model, verdicts: Verdicts, progress: Progress
    ) -> "Store":
        """For searching the rows of a file."""
        store = cls(IN_MEMORY, model.location, "cpu", progress)
        store._model, store._decisions = model, Decisions("", [], verdicts)
        with store.write(create=True) as writer:
            writer.append(source, rows, store.encoder(writer))
        return store

    @property
    def cache(self) -> Path | None:
        return self._database.cache

    @property
    def models_folder(self) -> Path | None:
        """Beside a database that is one machine's file, for the models that are taught on it."""
        is_local = self.cache and not self._database.is_shared
        return self.cache.with_suffix(".models") if self.cache and is_local else None

    def close(self) -> None:
        self._database.close()

    def copy_to(self, db: str | os.PathLike[str], overwrite: bool) -> None:
        copy_database(self._database, db, overwrite)

    def source_name(self, file: Path) -> str:
        """Relative to the database, so that a project's folder can move."""
        path, folder = file.resolve(), self._database.folder
        name = Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
        return name.as_posix().encode(errors="backslashreplace").decode()

    def is_file(self, source: str) -> bool:
        return (self._database.folder / source).is_file()

    def read(self, work: Callable[[View], T]) -> T:
        """Run `work` on one snapshot.

        It starts again if the index needs an upgrade first, or a write has overtaken the snapshot.
        """
        tried = None
        while True:
            try:
                with explained(), self._database.read() as reader:
                    view = View(self, reader, may_retry=True)
                    view._may_retry, tried = view.change != tried, view.change
                    return work(view)
            except BehindError:
                pass
            except _OutdatedError:
                with self.write() as writer:
                    self.encoder(writer)

    @contextmanager
    def write(self, *, create: bool = False, on_cluster: bool = False) -> Iterator[Writer]:
        """One transaction."""
        if create and self._asked_for is not None:
            self._load(self._asked_for)  # a wrong name must not leave an empty database behind
        with explained(), self._database.write(create=create) as writer:
            yield writer
        # What needs a cluster may be too much for one machine, which need never query it.
        if not on_cluster or (self.cache and self.cache.exists()):
            # Now, so that the next search need not. The write is safe, whatever fails here.
            with suppress(DatabaseError):
                self.read(View.compact_cache)

    def encoder(self, writer: Writer, *, may_move: bool = False, workers: Workers = HERE) -> Encode:
        """For a write that adds texts. It first brings the stored ones up to date.

        With `may_move`, that may be to another model than the index's.
        """
        stamp = writer.model()
        model = self._model_for(stamp, may_move)
        encode = partial(self._encode, workers.model(model))
        other_model = stamp is None or stamp.hash != model.hash
        if may_move or other_model:
            writer.set_model(_stamp(model), encode)
        # With another model, an older dedup may have written here and recorded no rules.
        if other_model or writer.normalisation() != normalisation_version():
            writer.set_normalisation(normalisation_version(), normalise, encode)
        return encode

    def view_in(self, writer: Writer) -> View:
        """The index as a write finds it. Its texts are brought up to date first."""
        self.encoder(writer)
        view = View(self, writer, may_retry=False)
        view.change = Change(0, secrets.token_hex(16))  # no state that others could meet
        return view

    def move_to(self, writer: Writer, name: ModelName) -> None:
        """Encode the index with another model, and use that from now on."""
        model = load_model(name, self.device)
        writer.set_model(_stamp(model), partial(self._encode, model))
        self._asked_for = None

    def _encode(self, model: Model, normalised: Sequence[str]) -> Iterator[Vectors]:
        """Each block is encoded while the one before it is written."""
        done = 0
        for vectors in pipelined(model.matcher.encode, chunks(normalised, TEXTS_AT_ONCE)):
            self._progress("Encoding", done := done + len(vectors), len(normalised))
            yield vectors

    def _model_for(self, stamp: ModelStamp | None, may_move: bool) -> Model:
        if self._asked_for is not None or stamp is None:
            model = self._load(self._asked_for)
        else:
            model = self._own_model(stamp)
        if stamp is None or may_move or stamp.hash in (model.hash, model.former_hash):
            return model
        if stamp.location != model.location:
            raise ModelError(
                f"{self.name} was made with the model {stamp.location}, not {model.location}. "
                "Leave out `model=`, or move the index with `Index(model=...).index_files()`."
            )
        if stamp.location != BUNDLED_NAME:
            raise ModelError(
                f"The model at {stamp.location} has changed since {self.name} was made. "
                f"Encode the index again with `Index(model='{stamp.location}').index_files()`."
            )
        if self._database.is_shared:  # where others may still run the older version
            raise ModelError(
                f"{self.name} was made with the bundled model of another version of dedup. Upgrade "
                "every machine that uses it, and then run "
                f"`Index(model={BUNDLED_NAME!r}).index_files()`."
            )
        return model

    def _own_model(self, stamp: ModelStamp) -> Model:
        model = self._model
        if model is None or _stamp(model) != stamp:
            try:
                model = self._model = load_model(stamp.location, self.device)
            except ModelError as error:
                raise ModelError(
                    f"{self.name} needs its model. {error} If it has moved, name it with `model=`. "
                    f"To go on without it, run `Index(model={BUNDLED_NAME!r}).index_files()`."
                ) from error
        return model

    def _load(self, name: ModelName) -> Model:
        self._model = self._model or load_model(name, self.device)
        return self._model


def _stamp(model: Model) -> ModelStamp:
    return ModelStamp(model.hash, model.location, model.matcher.dimensions)


def open_database(db: File) -> Database:
    if db in (IN_MEMORY, f"sqlite:///{IN_MEMORY}"):
        return MemoryDatabase()
    url = re.fullmatch(r"\s*([A-Za-z][\w+]+):(/.*)", os.fspath(db), re.DOTALL)
    if url is None:
        return SqliteDatabase(Path(db).expanduser())
    if url[1] == "sqlite" and url[2].startswith("///"):
        return SqliteDatabase(Path(url[2][3:]))
    if url[1].partition("+")[0] not in ("postgres", "postgresql"):
        # Only the scheme: the rest may hold a password.
        raise DatabaseError(
            f"Cannot open this {url[1]} URL. Name a file, such as dedup.db, or a postgresql:// URL."
        )
    with needs_extra("postgres"), explained():
        from dedup_indexer.postgres import PostgresDatabase

        return PostgresDatabase(url[0].strip())


def copy_database(source: Database, to: File, overwrite: bool) -> None:
    """On a server, the copy needs a database that has no index."""
    target = open_database(to)
    with explained(), closing(target):
        if target.cache is None:
            raise DatabaseError("A copy in memory would be lost at once. Name a file.")
        if not isinstance(target, SqliteDatabase):
            target.fill_from(source)
            return
        inputs = [source.path] if isinstance(source, SqliteDatabase) else []
        check_place(Path(target.name), overwrite, inputs)
        # SQLite would play the old file's log into the new one.
        if Path(f"{target.path}-wal").exists():
            raise DatabaseError(
                f"{target.name} is in use. Stop what uses it, or name another file."
            )
        with atomic_write([target.path]) as (partial,), closing(SqliteDatabase(partial)) as copy:
            copy.name = target.name
            copy.fill_from(source)
        target.cache.unlink(missing_ok=True)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        kind = NoIndexError if isinstance(error, MissingError) else DatabaseError
        raise kind(str(error)) from None

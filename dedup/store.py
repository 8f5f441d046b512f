"""The database, its FAISS cache and the model that made its vectors, kept in step.

`Store.read` runs work on one snapshot, and `Store.write` gives one transaction.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, TypeVar

from dedup.config import Progress
from dedup.devices import Device, choose_device
from dedup.distributed.workers import HERE, Workers
from dedup.errors import DatabaseError, ModelError, needs_extra
from dedup.files.atomic import atomic_write, check_place
from dedup.files.formats import File
from dedup.model.loading import BUNDLED_NAME, ModelName, load_model
from dedup.model.model import Model
from dedup.text import normalisation_version, normalise
from dedup.verdicts import Verdicts
from dedup_indexer.database import Database, StoreError
from dedup_indexer.reader import Change, Reader, chunks
from dedup_indexer.records import ModelStamp, Vectors
from dedup_indexer.sqlite import SqliteDatabase
from dedup_indexer.vector_index import BehindError, Snapshot, VectorIndex
from dedup_indexer.writer import Encode, Writer

log = logging.getLogger("dedup")

T = TypeVar("T")

TEXTS_AT_ONCE = 16_384


class _OutdatedError(Exception):
    """The stored texts or vectors are an older version's."""


class View:
    """The index at one moment. Each part is loaded on first use, so `status` needs no model."""

    def __init__(self, store: "Store", reader: Reader, may_retry: bool) -> None:
        self.reader = reader
        self._store = store
        self._may_retry = may_retry

    @cached_property
    def verdicts(self) -> Verdicts:
        return self._store.verdicts(self.reader)

    @cached_property
    def model(self) -> Model:
        stamp = self.reader.model()
        model = self._store._model_for(stamp, may_move=False)
        if not stamp or stamp.hash != model.hash:
            log.info(f"The bundled model has changed. Encoding {self._store.name} again.")
            raise _OutdatedError
        if self.reader.normalisation() != normalisation_version():
            raise _OutdatedError
        return model

    @cached_property
    def vectors(self) -> Snapshot:
        stamp, store = _stamp(self.model), self._store
        return store._vector_index.snapshot(self.reader, stamp, store.device, self._may_retry)

    def compact_cache(self) -> None:
        if stamp := self.reader.model():
            self._store._vector_index.compact(self.reader, stamp, self._may_retry)


class Store:
    def __init__(
        self, db: str | os.PathLike[str], model: ModelName, device: Device, progress: Progress
    ) -> None:
        self._device = device if device == "auto" else choose_device(device)
        self._database = open_database(db)
        self.name = self._database.name
        self._vector_index = VectorIndex(self._database.cache)
        self._verdicts: tuple[Change, tuple[int, ...], Verdicts] | None = None
        self._asked_for = model
        self._model: Model | None = None
        self._progress = progress

    @cached_property
    def device(self) -> Literal["cpu", "cuda"]:
        """Chosen late: looking for a GPU loads torch, and verdicts and removals need none."""
        return choose_device(self._device)

    def close(self) -> None:
        self._database.close()

    def copy_to(self, db: str | os.PathLike[str], overwrite: bool) -> None:
        copy_database(self._database, db, overwrite)

    def source_name(self, file: Path) -> str:
        """Relative to the database, so that a project's folder can move."""
        path, folder = file.resolve(), self._database.folder
        name = Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
        return name.as_posix().encode(errors="backslashreplace").decode()

    def read(self, work: Callable[[View], T]) -> T:
        """Run `work` on one snapshot.

        It starts again if the index needs an upgrade first, or a write has overtaken the snapshot.
        """
        tried = None
        while True:
            try:
                with explained(), self._database.read() as reader:
                    change = reader.last_change()
                    may_retry, tried = change != tried, change
                    return work(View(self, reader, may_retry))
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
        if not on_cluster or self._database.cache.exists():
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

    def verdicts(self, reader: Reader) -> Verdicts:
        """Read again only when they have changed."""
        change, known = reader.last_change(), self._verdicts
        if known and known[0] == change:
            return known[2]
        mark = reader.verdicts_version()
        still_hold = known and known[1] == mark and reader.has_change(known[0])
        verdicts = (
            known[2]
            if known and still_hold
            else Verdicts(reader.verdicts(), reader.chosen_wordings())
        )
        self._verdicts = change, mark, verdicts
        return verdicts

    def _encode(self, model: Model, normalised: Sequence[str]) -> Iterator[Vectors]:
        """Each block is encoded while the one before it is written."""
        with ThreadPoolExecutor(1) as pool:
            jobs = (pool.submit(model.matcher.encode, b) for b in chunks(normalised, TEXTS_AT_ONCE))
            done, job = 0, next(jobs, None)
            while job:
                vectors, job = job.result(), next(jobs, None)
                self._progress("Encoding", done := done + len(vectors), len(normalised))
                yield vectors

    def _model_for(self, stamp: ModelStamp | None, may_move: bool) -> Model:
        if self._asked_for is not None or stamp is None:
            model = self._load(self._asked_for)
        else:
            model = self._own_model(stamp)
        if stamp is None or may_move or model.hash == stamp.hash:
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
        if self._model is None or _stamp(self._model) != stamp:
            try:
                self._model = load_model(stamp.location, self.device)
            except ModelError as error:
                raise ModelError(
                    f"{self.name} needs its model. {error} If it has moved, name it with `model=`. "
                    f"To go on without it, run `Index(model={BUNDLED_NAME!r}).index_files()`."
                ) from error
        return self._model

    def _load(self, name: ModelName) -> Model:
        self._model = self._model or load_model(name, self.device)
        return self._model


def _stamp(model: Model) -> ModelStamp:
    return ModelStamp(model.hash, model.location, model.matcher.dimensions)


def open_database(db: File) -> Database:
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
        raise DatabaseError(str(error)) from None

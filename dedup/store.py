"""The database, its FAISS cache and the model that made its vectors, kept in step."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from dedup.errors import DatabaseError, ModelError
from dedup.model.folder import BUNDLED
from dedup.model.model import BUNDLED_NAME, Model, ModelName, load_model
from dedup.progress import Progress
from dedup.verdicts import Verdicts
from dedup_indexer.database import Database, StoreError
from dedup_indexer.reader import Reader
from dedup_indexer.recall import Recall, Snapshot
from dedup_indexer.records import ModelStamp
from dedup_indexer.writer import Encode, Writer

log = logging.getLogger("dedup")


@dataclass(frozen=True)
class View:
    """The index at one moment."""

    reader: Reader
    model: Model
    recall: Recall

    @cached_property
    def vectors(self) -> Snapshot:
        return self.recall.snapshot(self.reader, self.model.hash, self.model.matcher.dimensions)

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.reader.verdicts())


class Store:
    def __init__(self, db: str | os.PathLike[str], model: ModelName, progress: Progress) -> None:
        self.path = _sqlite_path(db)
        self._database = Database(self.path)
        self._recall = Recall(Path(f"{self.path.absolute()}.faiss"))
        self._asked_for = model
        self._model: Model | None = None
        self._progress = progress

    def close(self) -> None:
        self._database.close()

    def source_name(self, file: Path) -> str:
        """Relative to the database, so that a project's folder can move."""
        path, folder = file.resolve(), self.path.resolve().parent
        name = Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
        return name.as_posix().encode(errors="backslashreplace").decode()

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """For work that needs no model."""
        with _explained(), self._database.read() as reader:
            yield reader

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """For work that needs no model."""
        with _explained(), self._database.write() as writer:
            yield writer

    @contextmanager
    def searching(self) -> Iterator[View]:
        while True:
            with self.reading() as reader:
                stamp = reader.model()
                model = self._model_for(stamp, may_move=False)
                if stamp and model.hash == stamp.hash:
                    yield View(reader, model, self._recall)
                    return
            log.info(f"The bundled model has changed. Encoding {self.path} again.")
            with self.encoding(create=False):
                pass

    @contextmanager
    def encoding(
        self, *, create: bool = True, may_move: bool = False
    ) -> Iterator[tuple[Writer, Encode]]:
        """A write that may add texts. With `may_move`, it may also change the index's model."""
        if self._asked_for is not None:
            self._load(self._asked_for)  # a wrong name must not leave an empty database behind
        with _explained(), self._database.write(create=create) as writer:
            model = self._model_for(writer.model(), may_move)
            encode = partial(model.matcher.encode, progress=self._progress)
            writer.set_model(ModelStamp(model.hash, _location(model)), encode)
            yield writer, encode

    def prepare_search(self) -> Snapshot:
        """Write the FAISS file now, so that the next search need not."""
        with self.searching() as view:
            return view.vectors

    def _model_for(self, stamp: ModelStamp | None, may_move: bool) -> Model:
        if self._asked_for is not None or stamp is None:
            model = self._load(self._asked_for)
        else:
            model = self._own_model(stamp)
        if stamp is None or may_move or model.hash == stamp.hash:
            return model
        if stamp.location != _location(model):
            raise ModelError(
                f"{self.path} was made with the model {stamp.location}, not {_location(model)}. "
                "Leave out --model, or move the index with `dedup index --model`."
            )
        if stamp.location != BUNDLED_NAME:
            raise ModelError(
                f"The model at {stamp.location} has changed since {self.path} was made. "
                f"Encode the index again with `dedup index --model {stamp.location}`."
            )
        return model

    def _own_model(self, stamp: ModelStamp) -> Model:
        if self._model is None or self._model.hash != stamp.hash:
            try:
                self._model = load_model(stamp.location)
            except ModelError as error:
                raise ModelError(
                    f"{self.path} needs its model. {error} If it has moved, name it with --model. "
                    f"To go on without it, run `dedup index --model {BUNDLED_NAME}`."
                ) from error
        return self._model

    def _load(self, name: ModelName) -> Model:
        self._model = self._model or load_model(name)
        return self._model


def _location(model: Model) -> str:
    return BUNDLED_NAME if model.folder == BUNDLED.resolve() else str(model.folder)


def _sqlite_path(db: str | os.PathLike[str]) -> Path:
    url = re.fullmatch(r"([a-z][\w+]+)://(.*)", os.fspath(db))
    if url is None:
        return Path(db).expanduser()
    if url[1] != "sqlite" or not url[2].startswith("/"):
        # Only the scheme: the rest may hold a password.
        raise DatabaseError(f"Cannot open this {url[1]} URL. Name a SQLite file, such as dedup.db.")
    return Path(url[2][1:])


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise DatabaseError(str(error)) from error

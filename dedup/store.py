"""The database, its FAISS cache and the model that made its vectors, kept in step."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from dedup.databases import copy_database, explained, open_database
from dedup.devices import Device, choose_device
from dedup.errors import DatabaseError, ModelError
from dedup.model.loading import BUNDLED_NAME, ModelName, load_model
from dedup.model.model import Model
from dedup.progress import Progress
from dedup.text import normalisation_version, normalise
from dedup.verdicts import Verdicts
from dedup.workers import HERE, Workers
from dedup_indexer.reader import Change, Reader, chunks
from dedup_indexer.recall import BehindError, Recall, Snapshot
from dedup_indexer.records import ModelStamp, Vectors
from dedup_indexer.writer import Encode, Writer

log = logging.getLogger("dedup")

TEXTS_AT_ONCE = 16_384


@dataclass(frozen=True)
class View:
    """The index at one moment."""

    reader: Reader
    model: Model
    verdicts: Verdicts


@dataclass(frozen=True)
class SearchView(View):
    vectors: Snapshot


class Store:
    def __init__(
        self, db: str | os.PathLike[str], model: ModelName, device: Device, progress: Progress
    ) -> None:
        self._device = device if device == "auto" else choose_device(device)
        self._database = open_database(db)
        self.name = self._database.name
        self._recall = Recall(self._database.cache)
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

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """For work that needs no model."""
        with explained(), self._database.read() as reader:
            yield reader

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """For work that needs no model."""
        with explained(), self._database.write() as writer:
            yield writer
        self._renew_cache()

    @contextmanager
    def viewing(self) -> Iterator[View]:
        while True:
            with self.reading() as reader:
                stamp = reader.model()
                model = self._model_for(stamp, may_move=False)
                same_model = stamp and model.hash == stamp.hash
                if same_model and reader.normalisation() == normalisation_version():
                    yield View(reader, model, self.verdicts(reader))
                    return
            if not same_model:
                log.info(f"The bundled model has changed. Encoding {self.name} again.")
            with self.encoding(create=False):
                pass

    @contextmanager
    def searching(self) -> Iterator[SearchView]:
        tried = None
        while True:
            with self.viewing() as view:
                change, stamp = view.reader.last_change(), _stamp(view.model)
                try:
                    vectors = self._recall.snapshot(
                        view.reader, stamp, self.device, change != tried
                    )
                except BehindError:
                    tried = change
                    continue
                yield SearchView(view.reader, view.model, view.verdicts, vectors)
                return

    @contextmanager
    def encoding(
        self, *, create: bool = True, may_move: bool = False, workers: Workers = HERE
    ) -> Iterator[tuple[Writer, Encode]]:
        """A write that may add texts. With `may_move`, it may also change the index's model."""
        if self._asked_for is not None:
            self._load(self._asked_for)  # a wrong name must not leave an empty database behind
        with explained(), self._database.write(create=create) as writer:
            stamp = writer.model()
            model = self._model_for(stamp, may_move)
            encode = partial(self._encode, workers.model(model))
            other_model = stamp is None or stamp.hash != model.hash
            if may_move or other_model:
                writer.set_model(_stamp(model), encode)
            # With another model, an older dedup may have written here and recorded no rules.
            if other_model or writer.normalisation() != normalisation_version():
                writer.set_normalisation(normalisation_version(), normalise, encode)
            yield writer, encode
        # What needs a cluster may be too much for one machine, which need never query it.
        if workers == HERE or self._database.cache.exists():
            self._renew_cache()

    def verdicts(self, reader: Reader) -> Verdicts:
        """Read again only when they have changed."""
        change, known = reader.last_change(), self._verdicts
        if known and known[0] == change:
            return known[2]
        mark = reader.verdicts_mark()
        still_hold = known and known[1] == mark and reader.has_change(known[0])
        verdicts = (
            known[2]
            if known and still_hold
            else Verdicts(reader.verdicts(), reader.chosen_wordings())
        )
        self._verdicts = change, mark, verdicts
        return verdicts

    def _encode(self, model: Model, normals: Sequence[str]) -> Iterator[Vectors]:
        """Each block is encoded while the one before it is written."""
        with ThreadPoolExecutor(1) as pool:
            jobs = (pool.submit(model.matcher.encode, b) for b in chunks(normals, TEXTS_AT_ONCE))
            done, job = 0, next(jobs, None)
            while job:
                vectors, job = job.result(), next(jobs, None)
                self._progress("Encoding", done := done + len(vectors), len(normals))
                yield vectors

    def _renew_cache(self) -> None:
        """Now, so that the next search need not. The write is safe, whatever fails here."""
        tried = None
        with suppress(DatabaseError):
            while True:
                with self.reading() as reader, suppress(BehindError):
                    change = reader.last_change()
                    may_retry, tried = change != tried, change
                    if stamp := reader.model():
                        self._recall.renew(reader, stamp, may_retry)
                    return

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
                "Leave out --model, or move the index with `dedup index --model`."
            )
        if stamp.location != BUNDLED_NAME:
            raise ModelError(
                f"The model at {stamp.location} has changed since {self.name} was made. "
                f"Encode the index again with `dedup index --model {stamp.location}`."
            )
        if self._database.is_shared:  # where others may still run the older version
            raise ModelError(
                f"{self.name} was made with the bundled model of another version of dedup. Upgrade "
                f"every machine that uses it, and then run `dedup index --model {BUNDLED_NAME}`."
            )
        return model

    def _own_model(self, stamp: ModelStamp) -> Model:
        if self._model is None or _stamp(self._model) != stamp:
            try:
                self._model = load_model(stamp.location, self.device)
            except ModelError as error:
                raise ModelError(
                    f"{self.name} needs its model. {error} If it has moved, name it with --model. "
                    f"To go on without it, run `dedup index --model {BUNDLED_NAME}`."
                ) from error
        return self._model

    def _load(self, name: ModelName) -> Model:
        self._model = self._model or load_model(name, self.device)
        return self._model


def _stamp(model: Model) -> ModelStamp:
    return ModelStamp(model.hash, model.location, model.matcher.dimensions)

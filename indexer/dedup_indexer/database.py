"""Checks that a database is ours, and hands out transactions."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Table, insert, select
from sqlalchemy.exc import DBAPIError

from dedup_indexer import migrations, schema
from dedup_indexer.reader import Reader
from dedup_indexer.writer import Writer

log = logging.getLogger("dedup")

MANY_RECORDS = 10_000


class StoreError(Exception):
    """The database cannot be used. The message is for the user."""


class MissingError(StoreError):
    """There is no index yet."""


class Database(ABC):
    name: str  # for messages, so it holds no password
    folder: Path  # from which sources are named
    cache: Path | None  # the FAISS file
    is_shared = False  # between machines
    _engine: Engine
    _has_traces = False  # of removed text, which the next write tries again to wipe

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """One snapshot, whatever others write meanwhile."""
        with self._connect(create=False) as connection:
            self._begin_reading(connection)
            if (format := self._format(connection)) is None:
                raise self._missing()
            if format < schema.FORMAT_VERSION:
                connection.rollback()
                self._prepare_for_writing(connection)
                connection.commit()
                self._begin_reading(connection)
            yield Reader(connection)

    @contextmanager
    def write(self, *, create: bool = False) -> Iterator[Writer]:
        """One transaction, which appends one row to the change log. Writers take turns."""
        with self._connect(create) as connection:
            if self._format(connection) is None and not create:
                raise self._missing()
            self._prepare_for_writing(connection)
            writer = Writer(connection, self._insert_rows)
            yield writer
            writer.finish()
            if writer.added >= MANY_RECORDS:
                self._note_growth(connection)
            connection.commit()
            if writer.has_erased or self._has_traces:
                self._has_traces = not self._wipe(connection)

    def fill_from(self, source: "Database") -> None:
        """Become a copy of one snapshot of the source, whatever others write to it meanwhile."""
        with source.read() as reader, self._connect(create=True) as connection:
            self._lock_for_writing(connection)
            if self._format(connection) is not None:
                raise StoreError(f"{self.name} holds an index already. Name an empty database.")
            schema.metadata.create_all(connection)
            for table in schema.metadata.sorted_tables:
                for rows in source._explaining(reader.in_blocks(select(table))):
                    self._insert_rows(connection, table, table.c.keys(), list(map(tuple, rows)))
            self._set_last_ids(connection, source._last_ids(reader.connection))
            self._note_growth(connection)
            connection.commit()

    def _explaining(self, blocks: Iterator[Any]) -> Iterator[Any]:
        """So that a fault of the source is not blamed on the copy."""
        try:
            yield from blocks
        except DBAPIError as error:
            raise self._explain(error) from None

    def _prepare_for_writing(self, connection: Connection) -> None:
        """Takes the lock, and then makes the tables, or brings them to the present format."""
        self._lock_for_writing(connection)
        if (format := self._format(connection)) is None:
            schema.metadata.create_all(connection)
            version = {"key": "format", "value": str(schema.FORMAT_VERSION)}
            connection.execute(insert(schema.settings), version)
        elif format < schema.FORMAT_VERSION:
            log.info(f"Upgrading {self.name} to format {schema.FORMAT_VERSION}.")
            migrations.upgrade(connection, format)

    def _lock_for_writing(self, connection: Connection) -> None:
        if not self._begin_writing(connection):
            log.info(f"Waiting for another program that is writing to {self.name}.")
            while not self._begin_writing(connection):
                pass

    @contextmanager
    def _connect(self, create: bool) -> Iterator[Connection]:
        self._check_place(create)
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from None  # the driver's own may quote a URL or a text

    def _format(self, connection: Connection) -> int | None:
        """None for an empty database. Any other that we cannot use is an error."""
        tables = self._tables(connection)
        if not tables:
            return None
        if schema.settings.name not in tables:
            raise self._not_ours()
        version = Reader(connection).settings().get("format", "")
        if not version.isdecimal():
            raise self._not_ours()
        if int(version) > schema.FORMAT_VERSION:
            raise StoreError(
                f"{self.name} has format {version}, from a newer dedup, and this one reads "
                f"format {schema.FORMAT_VERSION}. Upgrade dedup."
            )
        return int(version)

    def _missing(self) -> StoreError:
        return MissingError(
            f"There is no index at {self.name}. Make one with `Index.index_files()`."
        )

    def _not_ours(self) -> StoreError:
        return StoreError(f"{self.name} is not a dedup index. Name another with `db=`.")

    # What each kind of database does in its own way.

    @abstractmethod
    def _check_place(self, create: bool) -> None: ...

    @abstractmethod
    def _tables(self, connection: Connection) -> Sequence[str]:
        """Those that are ours, or in our way."""

    @abstractmethod
    def _begin_reading(self, connection: Connection) -> None: ...

    @abstractmethod
    def _begin_writing(self, connection: Connection) -> bool:
        """False if another writer has kept its turn for a second or so."""

    @abstractmethod
    def _insert_rows(
        self, connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Any]
    ) -> None: ...

    @abstractmethod
    def _last_ids(self, connection: Connection) -> dict[str, int]:
        """The last key that each table has given out, be its row there or not."""

    @abstractmethod
    def _set_last_ids(self, connection: Connection, last_ids: Mapping[str, int]) -> None: ...

    @abstractmethod
    def _note_growth(self, connection: Connection) -> None: ...

    @abstractmethod
    def _wipe(self, connection: Connection) -> bool:
        """After a commit, clear what is left of removed text. False if a reader is in the way."""

    @abstractmethod
    def _explain(self, error: DBAPIError) -> StoreError: ...

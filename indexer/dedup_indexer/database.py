"""Opens the database, checks that it is ours, and hands out transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from dedup_indexer import schema
from dedup_indexer.reader import Reader
from dedup_indexer.writer import Writer

WAIT_SECONDS = 60


class StoreError(Exception):
    """The database cannot be used. The message is for the user."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        # We send BEGIN ourselves: Python's sqlite3 leaves reads and CREATE outside transactions.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path.absolute())),
            connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """One snapshot, whatever others write meanwhile."""
        with self._connect(create=False) as connection:
            connection.exec_driver_sql("BEGIN")
            yield Reader(connection)

    @contextmanager
    def write(self, *, create: bool = False) -> Iterator[Writer]:
        """One transaction, which appends one row to the change log."""
        with self._connect(create) as connection:
            if not self._has_index(connection):
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # readers need not wait
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            if not self._has_index(connection):
                schema.metadata.create_all(connection)
                version = {"key": "format", "value": str(schema.FORMAT_VERSION)}
                connection.execute(insert(schema.settings), version)
            writer = Writer(connection)
            yield writer
            writer.finish()
            connection.commit()

    @contextmanager
    def _connect(self, create: bool) -> Iterator[Connection]:
        missing = StoreError(f"There is no index at {self.path}. Make one with `dedup index FILE`.")
        if self.path.is_dir():
            raise StoreError(f"{self.path} is a folder. Name a file, such as dedup.db.")
        if not create and not self.path.exists():
            raise missing
        if not self.path.parent.is_dir():
            raise StoreError(f"The folder {self.path.parent} does not exist. Create it first.")
        try:
            with self._engine.connect() as connection:
                if not create and not self._has_index(connection):
                    raise missing
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from error

    def _has_index(self, connection: Connection) -> bool:
        """False for an empty database. Any other that we cannot use is an error."""
        tables = inspect(connection).get_table_names()
        if not tables:
            return False
        if schema.settings.name not in tables:
            raise self._not_ours()
        query = select(schema.settings.c.value).where(schema.settings.c.key == "format")
        version = connection.scalar(query) or ""
        if not version.isdecimal():
            raise self._not_ours()
        if int(version) > schema.FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, from a newer dedup, and this one reads "
                f"format {schema.FORMAT_VERSION}. Upgrade dedup."
            )
        return True

    def _not_ours(self) -> StoreError:
        return StoreError(f"{self.path} is not a dedup index. Name another file with --db.")

    def _explain(self, error: DBAPIError) -> StoreError:
        code = getattr(error.orig, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return self._not_ours()
        if code.startswith("SQLITE_BUSY"):
            return StoreError(f"Another program is writing to {self.path}. Try again later.")
        if code.startswith("SQLITE_CORRUPT"):
            return StoreError(f"{self.path} is damaged. Restore a copy, or index into a new file.")
        return StoreError(f"Cannot use {self.path}: {error.orig}.")

"""The store in a SQLite file, or in memory."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, StaticPool, Table, create_engine
from sqlalchemy.exc import DBAPIError

from dedup_indexer.database import Database, StoreError
from dedup_indexer.reader import chunks

IN_MEMORY = ":memory:"
LOCK_SECONDS = 60  # a reader waits only while another program recovers or closes the file
RETRY_SECONDS = 1  # Ctrl-C cannot end SQLite's wait, so a writer waits in short turns
WIPE_SECONDS = 0.2

_BEGIN_WRITING = (
    "PRAGMA page_size = 16384",  # of a new file: less is wasted around the vectors
    "PRAGMA journal_mode = WAL",  # readers need not wait
    "PRAGMA cache_size = -100000",  # in kB
    "PRAGMA secure_delete = ON",
    "BEGIN IMMEDIATE",
)


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.path = path.absolute()
        self.folder = path.resolve().parent
        self.cache = Path(f"{path.resolve()}.faiss")
        # We send BEGIN ourselves: Python's sqlite3 leaves reads and CREATE outside transactions.
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": LOCK_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )

    def _check_place(self, create: bool) -> None:
        if self.path.is_file():
            return
        if self.path.is_dir():
            raise StoreError(f"{self.name} is a folder. Name a file, such as dedup.db.")
        if not create:
            raise self._missing()
        if not self.path.parent.is_dir():
            raise StoreError(
                f"The folder {Path(self.name).parent} does not exist. Create it first."
            )

    def _tables(self, connection: Connection) -> Sequence[str]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table'"
        return connection.exec_driver_sql(query).scalars().all()

    def _begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_writing(self, connection: Connection) -> bool:
        try:
            with _waiting_at_most(connection, RETRY_SECONDS):
                for statement in _BEGIN_WRITING:
                    connection.exec_driver_sql(statement).close()
        except DBAPIError as error:
            if _code(error).startswith("SQLITE_BUSY"):
                time.sleep(0.01)  # a change of journal does not wait by itself
                return False
            raise
        return True

    def _insert_rows(
        self, connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Any]
    ) -> None:
        # Straight to the driver: SQLAlchemy's work on each row would double the time. And many
        # rows to a statement, since each statement takes the GIL from the threads that encode.
        names, marks = ", ".join(columns), f"({', '.join('?' * len(columns))})"
        for part in chunks(rows):
            connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({names}) VALUES {', '.join([marks] * len(part))}",
                tuple(chain.from_iterable(part)),
            )

    def _last_ids(self, connection: Connection) -> dict[str, int]:
        return {
            row.name: row.seq for row in connection.exec_driver_sql("SELECT * FROM sqlite_sequence")
        }

    def _set_last_ids(self, connection: Connection, last_ids: Mapping[str, int]) -> None:
        connection.exec_driver_sql("DELETE FROM sqlite_sequence")
        connection.exec_driver_sql(
            "INSERT INTO sqlite_sequence VALUES (?, ?)", list(last_ids.items())
        )

    def _note_growth(self, connection: Connection) -> None:
        """SQLite takes the indexes without statistics."""

    def _wipe(self, connection: Connection) -> bool:
        # The write is safe already, whatever fails here.
        with suppress(DBAPIError), _waiting_at_most(connection, WIPE_SECONDS):
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
        return False

    def _explain(self, error: DBAPIError) -> StoreError:
        code = _code(error)
        if code == "SQLITE_NOTADB":
            return self._not_ours()
        if code.startswith("SQLITE_BUSY"):
            return StoreError(f"Another program has locked {self.name}. Try again later.")
        if code.startswith("SQLITE_CORRUPT"):
            return StoreError(
                f"{self.name} is damaged. Restore a backup, or index into a new file."
            )
        if code.startswith("SQLITE_READONLY") or not os.access(self.folder, os.W_OK):
            return StoreError(
                f"{self.name} or its folder is read-only, and SQLite writes there even to read. "
                "Change the permissions, or copy the index to another folder."
            )
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StoreError(
                f"The disk of {self.name} is full or failing ({error.orig}). "
                "The index is as it was. Make room, and try again."
            )
        return StoreError(f"Cannot use {self.name}: {error.orig}.")


class MemoryDatabase(SqliteDatabase):
    """It has one connection, so its transactions take turns."""

    def __init__(self) -> None:
        self.name, self.path, self.folder, self.cache = (
            IN_MEMORY,
            Path(),
            Path.cwd().resolve(),
            None,
        )
        self._turn = threading.Lock()
        self._engine = create_engine(
            "sqlite://",
            connect_args={"isolation_level": None, "check_same_thread": False},
            poolclass=StaticPool,
            hide_parameters=True,
        )

    def _check_place(self, create: bool) -> None:
        """It needs none."""

    @contextmanager
    def _connect(self, create: bool) -> Iterator[Connection]:
        with self._turn, super()._connect(create) as connection:
            yield connection


@contextmanager
def _waiting_at_most(connection: Connection, seconds: float) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * seconds:.0f}").close()
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * LOCK_SECONDS}").close()


def _code(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlite_errorname", "")

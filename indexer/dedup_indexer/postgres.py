"""The store on a PostgreSQL server, which several machines can share."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import platformdirs
from sqlalchemy import Connection, Table, create_engine, func, insert, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from dedup_indexer import schema
from dedup_indexer.database import Database, StoreError

WRITERS_LOCK = 0x6465647570  # "dedup"
CONNECT_SECONDS = 10
_LOCK_NOT_AVAILABLE, _DISK_FULL = "55P03", "53100"


class PostgresDatabase(Database):
    is_shared = True

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address).set(drivername="postgresql+psycopg")
            # With a second @, part of the password would pass for the host, and be shown.
            if address.partition("?")[0].count("@") > 1:
                raise ValueError
        except (ArgumentError, ValueError):
            raise StoreError(
                "Cannot read this URL. Write postgresql://user:password@host:port/database, "
                "with %40 for an @ in the password."
            ) from None
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.folder = Path.cwd().resolve()
        place = repr((url.username, url.host, url.port, url.database, url.query.get("options")))
        self.cache = (
            platformdirs.user_cache_path("dedup")
            / f"{sha256(place.encode()).hexdigest()[:24]}.faiss"
        )
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8"}
        self._engine = create_engine(
            url.set(query={**defaults, **url.query}),
            pool_pre_ping=True,  # so that it goes on after the server restarts
            max_overflow=-1,
            hide_parameters=True,
        )

    def _check_place(self, create: bool) -> None:
        """Only connecting can tell."""

    def _tables(self, connection: Connection) -> Sequence[str]:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return [name for name in connection.scalars(text(query)) if name in schema.metadata.tables]

    def _begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def _begin_writing(self, connection: Connection) -> bool:
        connection.rollback()
        # Whatever the server's default: it must see what the writer before it committed.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql("SET LOCAL lock_timeout = '1s'")
        try:
            connection.execute(select(func.pg_advisory_xact_lock(WRITERS_LOCK)))
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
                return False
            raise
        connection.exec_driver_sql("SET LOCAL lock_timeout = DEFAULT")
        return True

    def _insert_rows(
        self, connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Any]
    ) -> None:
        connection.execute(insert(table), [dict(zip(columns, row, strict=True)) for row in rows])

    def _last_ids(self, connection: Connection) -> dict[str, int]:
        query = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, :key)::regclass)")
        return {
            name: connection.scalar(query, {"name": name, "key": key}) or 0
            for name, key in schema.COUNTED.items()
        }

    def _set_last_ids(self, connection: Connection, last_ids: Mapping[str, int]) -> None:
        for name, last in last_ids.items():
            sequence = func.pg_get_serial_sequence(name, schema.COUNTED[name])
            connection.execute(select(func.setval(sequence, max(last, 1), last > 0)))

    def _note_growth(self, connection: Connection) -> None:
        # Until it has counted the new rows, a query reads whole tables.
        connection.exec_driver_sql(f"ANALYZE {schema.texts.name}, {schema.records.name}")

    def _wipe(self, connection: Connection) -> bool:
        return True  # the server's own vacuum reuses the space in time

    def _explain(self, error: DBAPIError) -> StoreError:
        cause = re.sub(r"\s+", " ", str(error.orig).partition("\n")[0]).rstrip(".")
        code = getattr(error.orig, "sqlstate", None)
        if code == _DISK_FULL:
            return StoreError(f"The disk of {self.name} is full. Make room, and try again.")
        remedy = "" if code else " Check that the server runs, and the URL."
        return StoreError(f"Cannot use {self.name}: {cause}.{remedy}")

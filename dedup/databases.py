"""From a path or a URL to the database, and from one database to a copy."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dedup.errors import DatabaseError, needs_extra
from dedup.files.formats import File
from dedup.files.whole import check_place, whole_files
from dedup_indexer.database import Database, StoreError
from dedup_indexer.sqlite import SqliteDatabase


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
        with whole_files([target.path]) as (partial,), closing(SqliteDatabase(partial)) as copy:
            copy.name = target.name
            copy.fill_from(source)
        target.cache.unlink(missing_ok=True)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise DatabaseError(str(error)) from None

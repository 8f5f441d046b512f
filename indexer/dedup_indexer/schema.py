"""The tables, in SQL that SQLite and PostgreSQL share."""

from hashlib import blake2b
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

FORMAT_VERSION = 2


class _TextWithNul(TypeDecorator[str]):
    """PostgreSQL refuses NUL, so it is spelled with U+FFFF, which is no character."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\uffff", "\uffff1").replace("\0", "\uffff0")

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


metadata = MetaData()
_Given = Text().with_variant(_TextWithNul, "postgresql")  # text as a user gave it
_Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite only counts up an INTEGER key

# The keys are "format", "model_hash", "model_location", "dimensions", "normalisation", and two
# tokens: "last_removal" changes when a record goes, and "last_decision" when the history does.
settings = Table(
    "dedup_settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Ids only grow, so the texts that a FAISS file lacks are those past its last id.
texts = Table(
    "dedup_texts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("normal", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),  # little-endian float16
    sqlite_autoincrement=True,
)

sources = Table(
    "dedup_sources",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("name", _Given, nullable=False, unique=True),
    Column("bookmark", Text),  # how far its file was read, while its records are just those rows
    Column("options", Text),  # how its file was read, as JSON
    sqlite_autoincrement=True,
)

records = Table(
    "dedup_records",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("text_id", ForeignKey(texts.c.id), nullable=False, index=True),
    Column("source_id", ForeignKey(sources.c.id), nullable=False, index=True),
    Column("position", Integer, nullable=False),  # the order within the source
    Column("text", _Given, nullable=False),
    Column("line", Integer, nullable=False),
    Column("sheet", _Given),
    Column("entry", _Given),
    Column("answer", _Given),
    Column("own_id", _Given),  # "" for a row without one, where the source has ids
    Column("scope", _Given),
    Column("metadata", Text),  # JSON
    Column("times", Integer),  # that it was asked, in a log that is counted
    sqlite_autoincrement=True,
)
# Partial, so that plain lines cost nothing. A hash, since PostgreSQL cannot sort a long id.
_HAS_SCOPE, _HAS_ID = records.c.scope.is_not(None), records.c.own_id.is_not(None)
Index("dedup_by_scope", *records.c["scope", "text_id"], sqlite_where=_HAS_SCOPE)
Index("dedup_by_own_id", records.c.own_id, sqlite_where=_HAS_ID, postgresql_using="hash")

# What users did, in order. To undo a step is to delete it, with its decisions.
steps = Table(
    "dedup_steps",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("action", Text, nullable=False),
    Column("time", Text),  # ISO 8601; unknown for what format 1 held
    sqlite_autoincrement=True,
)

# Of several decisions on the same texts, the latest holds.
decisions = Table(
    "dedup_decisions",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("step", ForeignKey(steps.c.id), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("a", _Given, nullable=False),
    Column("b", _Given),
    Column("text_id", BigInteger),  # where it lasts only as long as this text does
    Column("details", Text),  # JSON
    sqlite_autoincrement=True,
)

# The files that were given on the page, one for each role.
uploads = Table(
    "dedup_uploads",
    metadata,
    Column("role", Text, primary_key=True),
    Column("name", _Given, nullable=False),
    Column("options", Text, nullable=False),
    Column("token", Text, nullable=False),  # new for each upload
    Column("content", LargeBinary, nullable=False),
)

# One row for each write. After a restore the numbers repeat, and the tokens do not.
changes = Table(
    "dedup_changes",
    metadata,
    Column("sequence", _Id, primary_key=True),
    Column("token", Text, nullable=False),
    Column("removed_text_ids", LargeBinary, nullable=False),  # little-endian int64
    sqlite_autoincrement=True,
)


# The tables whose keys are counted up, and never used twice.
COUNTED = {
    table.name: table.autoincrement_column.name
    for table in metadata.sorted_tables
    if table.autoincrement_column is not None
}


def digest(text: str) -> bytes:
    """A short key for a text: PostgreSQL cannot index a long one."""
    return blake2b(text.encode(), digest_size=16).digest()

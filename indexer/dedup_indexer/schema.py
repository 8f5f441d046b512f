"""The tables, in SQL that SQLite and PostgreSQL share."""

from hashlib import blake2b
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

FORMAT_VERSION = 1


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

# The keys are "format", "model_hash", "model_location", "dimensions" and "normalisation".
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
    Column("own_id", _Given),
    sqlite_autoincrement=True,
)

verdicts = Table(
    "dedup_verdicts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("a", _Given, nullable=False),
    Column("b", _Given, nullable=False),
    Column("same", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

# The wordings that a user chose to stand for their groups.
chosen = Table(
    "dedup_chosen",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("text_id", ForeignKey(texts.c.id), nullable=False, unique=True),
    Column("text", _Given, nullable=False),
    sqlite_autoincrement=True,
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

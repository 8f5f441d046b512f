"""The tables, in SQL that SQLite and PostgreSQL share."""

from hashlib import blake2b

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
)

FORMAT_VERSION = 1

metadata = MetaData()
_Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite only counts up an INTEGER key

# The keys are "format", "model_hash", "model_location" and "dimensions".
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
    Column("name", Text, nullable=False, unique=True),
    sqlite_autoincrement=True,
)

records = Table(
    "dedup_records",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("text_id", ForeignKey(texts.c.id), nullable=False, index=True),
    Column("source_id", ForeignKey(sources.c.id), nullable=False, index=True),
    Column("position", Integer, nullable=False),  # the order within the source
    Column("text", Text, nullable=False),
    Column("line", Integer, nullable=False),
    Column("sheet", Text),
    Column("entry", Text),
    Column("answer", Text),
    Column("own_id", Text),
    sqlite_autoincrement=True,
)

verdicts = Table(
    "dedup_verdicts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("a", Text, nullable=False),
    Column("b", Text, nullable=False),
    Column("same", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

# The wordings that a user chose to stand for their groups.
chosen = Table(
    "dedup_chosen",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("text", Text, nullable=False),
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


def digest(text: str) -> bytes:
    """A short key for a text: PostgreSQL cannot index a long one."""
    return blake2b(text.encode(), digest_size=16).digest()

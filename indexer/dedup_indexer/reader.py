"""Every question that the store answers, within one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import Connection, FromClause, Select, bindparam, func, select

from dedup_indexer.records import Ids, ModelStamp, Record, Vectors
from dedup_indexer.schema import (
    changes,
    chosen,
    digest,
    records,
    settings,
    sources,
    texts,
    verdicts,
)

T = TypeVar("T")

_RECORDS = select(
    *records.c["text_id", "id", "own_id", "text"],
    sources.c.name,
    *records.c["line", "sheet", "entry", "answer"],
).join(sources)
_EARLIEST_FIRST = (records.c.source_id, records.c.position, records.c.id)

# Every query runs these, and building a statement takes longer than running it.
_KEYS: Any = bindparam("keys", expanding=True)
_SETTINGS = select(settings)
_IDS_BY_DIGEST = select(*texts.c["normal", "id"]).where(texts.c.digest.in_(_KEYS))
_TEXTS = select(*texts.c["id", "normal", "vector"]).where(texts.c.id.in_(_KEYS))
_VECTORS = select(*texts.c["id", "vector"]).where(texts.c.id.in_(_KEYS))
_NEWEST_CHANGE = (
    select(*changes.c["sequence", "token"]).order_by(changes.c.sequence.desc()).limit(1)
)
_RANK = func.row_number().over(
    partition_by=tuple(records.c["text_id", "entry", "answer"]), order_by=_EARLIEST_FIRST
)
_RANKED = select(records.c.id, _RANK.label("rank")).where(records.c.text_id.in_(_KEYS)).subquery()
_FIRST_RECORDS = (
    _RECORDS.join(_RANKED, _RANKED.c.id == records.c.id)
    .where(_RANKED.c.rank <= bindparam("limit"))
    .order_by(*_EARLIEST_FIRST)
)


class Change(NamedTuple):
    sequence: int
    token: str


def chunks(values: Iterable[T], size: int = 10_000) -> Iterator[Sequence[T]]:
    """Parts small enough for one statement's parameters."""
    remaining = iter(values)
    while part := list(islice(remaining, size)):
        yield part


class Reader:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def settings(self) -> dict[str, str]:
        return {row.key: row.value for row in self.connection.execute(_SETTINGS)}

    def model(self) -> ModelStamp | None:
        """None only inside the transaction that creates the index."""
        values = self.settings()
        if "model_hash" not in values:
            return None
        return ModelStamp(values["model_hash"], values["model_location"], int(values["dimensions"]))

    def normalisation(self) -> str | None:
        """The version of the rules that made the normalised texts, if it is known."""
        return self.settings().get("normalisation")

    def count_records(self) -> int:
        return self._count(records)

    def count_texts(self) -> int:
        return self._count(texts)

    def entry_records(self) -> Iterator[Any]:
        """The text, entry and answer of each record that has an entry or an answer."""
        filed = records.c.entry.is_not(None) | records.c.answer.is_not(None)
        for rows in self.in_blocks(select(*records.c["text", "entry", "answer"]).where(filed)):
            yield from rows

    def records_per_source(self) -> dict[str, int]:
        query = select(sources.c.name, func.count().label("size")).join(records)
        rows = self.connection.execute(query.group_by(sources.c.id).order_by(sources.c.id))
        return {row.name: row.size for row in rows}

    def bookmark(self, source: str) -> str | None:
        query = select(sources.c.bookmark).where(sources.c.name == source)
        bookmark: str | None = self.connection.scalar(query)
        return bookmark

    def all_records(self) -> Iterator[tuple[int, str, Record]]:
        """Each record, after the id and the normalised form of its text. Earliest first."""
        query = _RECORDS.add_columns(texts.c.normal).join(texts).order_by(*_EARLIEST_FIRST)
        for rows in self.in_blocks(query):
            yield from ((id, normalised, _record(*fields)) for id, *fields, normalised in rows)

    def records_of(self, text_ids: Iterable[int], limit: int) -> dict[int, list[Record]]:
        """For each text, its earliest records: at most `limit` for one entry and answer."""
        found = defaultdict(list)
        for id, *fields in self._for_keys(_FIRST_RECORDS, text_ids, limit=limit):
            found[id].append(_record(*fields))
        return found

    def text_ids(self, normalised: Iterable[str]) -> dict[str, int]:
        """The ids of those texts that are stored."""
        return dict(self._for_keys(_IDS_BY_DIGEST, map(digest, normalised)))

    def all_text_ids(self) -> Ids:
        # Through the records' index, which is far smaller than the table of texts.
        query = select(records.c.text_id).distinct().order_by(records.c.text_id)
        return np.fromiter(self.connection.scalars(query), np.int64)

    def texts(self, ids: Iterable[int]) -> dict[int, tuple[str, Vectors]]:
        """The normalised text and the vector for each id."""
        rows = self._for_keys(_TEXTS, ids)
        return {id: (normalised, np.frombuffer(vector, "<f2")) for id, normalised, vector in rows}

    def vectors(self, ids: Ids) -> Vectors:
        wanted = ids.tolist()
        found = dict(self._for_keys(_VECTORS, wanted))
        return _stack([found[id] for id in wanted])

    def vectors_after(self, last_id: int) -> Iterator[tuple[Ids, Vectors]]:
        """In blocks, in the order of their ids."""
        query = select(*texts.c["id", "vector"]).where(texts.c.id > last_id).order_by(texts.c.id)
        for rows in self.in_blocks(query):
            ids, blobs = zip(*rows, strict=True)
            yield np.array(ids), _stack(blobs)

    def count_texts_after(self, last_id: int) -> int:
        return self._count(texts, texts.c.id > last_id)

    def verdicts(self) -> list[tuple[str, str, bool]]:
        """Oldest first."""
        query = select(*verdicts.c["a", "b", "same"]).order_by(verdicts.c.id)
        return [(a, b, same) for a, b, same in self.connection.execute(query)]

    def chosen_wordings(self) -> list[str]:
        return list(self.connection.scalars(select(chosen.c.text).order_by(chosen.c.id)))

    def verdicts_version(self) -> tuple[int, ...]:
        """Within one history it changes when they or the chosen wordings do: ids never recur."""
        queries = (select(func.count(), func.max(table.c.id)) for table in (verdicts, chosen))
        return tuple(value for query in queries for value in self.connection.execute(query).one())

    def last_change(self) -> Change:
        return Change(*self.connection.execute(_NEWEST_CHANGE).one())

    def has_change(self, change: Change) -> bool:
        wanted = (changes.c.sequence == change.sequence) & (changes.c.token == change.token)
        return self._count(changes, wanted) == 1

    def texts_removed_after(self, change: Change) -> Ids:
        query = select(changes.c.removed_text_ids).where(changes.c.sequence > change.sequence)
        return np.frombuffer(b"".join(self.connection.scalars(query)), "<i8")

    def _for_keys(self, query: Select[Any], keys: Iterable[Any], **values: Any) -> Iterator[Any]:
        for part in chunks(keys):
            yield from self.connection.execute(query, {"keys": part, **values}).all()

    def in_blocks(self, query: Any) -> Iterator[Sequence[Any]]:
        with self.connection.execute(query.execution_options(yield_per=10_000)) as result:
            yield from result.partitions()

    def _count(self, table: FromClause, *conditions: Any) -> int:
        query = select(func.count()).select_from(table).where(*conditions)
        return self.connection.execute(query).scalar_one()


def _stack(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1)


def _record(id: int, own_id: str | None, *fields: Any) -> Record:
    return Record(id if own_id is None else own_id, *fields)

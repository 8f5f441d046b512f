"""Every question that the store answers, within one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, FromClause, func, select

from dedup_indexer.records import ModelStamp, Record
from dedup_indexer.schema import changes, digest, records, settings, sources, texts, verdicts

T = TypeVar("T")
Ids = NDArray[np.int64]
Vectors = NDArray[np.float16]

_RECORDS = select(
    *records.c["text_id", "id", "own_id", "text"],
    sources.c.name,
    *records.c["line", "sheet", "entry", "answer"],
).join(sources)
_EARLIEST_FIRST = (records.c.source_id, records.c.position, records.c.id)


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
        self._connection = connection

    def model(self) -> ModelStamp | None:
        """None only inside the transaction that creates the index."""
        values = {row.key: row.value for row in self._connection.execute(select(settings))}
        if "model_hash" not in values:
            return None
        return ModelStamp(values["model_hash"], values["model_location"])

    def count_records(self) -> int:
        return self._count(records)

    def count_texts(self) -> int:
        return self._count(texts)

    def count_entries(self) -> int:
        named = select(*records.c["entry", "answer"]).where(records.c.entry.is_not(None))
        return self._count(named.distinct().subquery())

    def records_per_source(self) -> dict[str, int]:
        query = select(sources.c.name, func.count().label("size")).join(records)
        rows = self._connection.execute(query.group_by(sources.c.id).order_by(sources.c.id))
        return {row.name: row.size for row in rows}

    def all_records(self) -> list[tuple[int, Record]]:
        """Each record with the id of its text, earliest first."""
        rows = self._connection.execute(_RECORDS.order_by(*_EARLIEST_FIRST))
        return [(row[0], _record(*row[1:])) for row in rows]

    def records_of(self, text_ids: Iterable[int], limit: int) -> dict[int, list[Record]]:
        """For each text, its earliest records: at most `limit` for one entry and answer."""
        found = defaultdict(list)
        partition = (records.c.text_id, records.c.entry, records.c.answer)
        rank = func.row_number().over(partition_by=partition, order_by=_EARLIEST_FIRST)
        for part in chunks(text_ids):
            ranked = select(records.c.id, rank.label("rank")).where(records.c.text_id.in_(part))
            first = ranked.subquery()
            query = _RECORDS.join(first, first.c.id == records.c.id).where(first.c.rank <= limit)
            for row in self._connection.execute(query.order_by(*_EARLIEST_FIRST)):
                found[row[0]].append(_record(*row[1:]))
        return found

    def text_ids(self, normals: Iterable[str]) -> dict[str, int]:
        """The ids of those texts that are stored."""
        found: dict[str, int] = {}
        for part in chunks(map(digest, normals)):
            query = select(*texts.c["normal", "id"]).where(texts.c.digest.in_(part))
            found.update((normal, id) for normal, id in self._connection.execute(query))
        return found

    def texts(self, ids: Iterable[int]) -> dict[int, tuple[str, Vectors]]:
        """The normalised text and the vector for each id."""
        found = {}
        for part in chunks(ids):
            query = select(*texts.c["id", "normal", "vector"]).where(texts.c.id.in_(part))
            for id, normal, vector in self._connection.execute(query):
                found[id] = normal, np.frombuffer(vector, "<f2")
        return found

    def vectors_after(self, last_id: int) -> Iterator[tuple[Ids, Vectors]]:
        """In blocks, in the order of their ids."""
        query = select(*texts.c["id", "vector"]).where(texts.c.id > last_id).order_by(texts.c.id)
        for rows in self._connection.execute(query).partitions(10_000):
            ids, blobs = zip(*rows, strict=True)
            yield np.array(ids), np.frombuffer(b"".join(blobs), "<f2").reshape(len(ids), -1)

    def count_texts_after(self, last_id: int) -> int:
        return self._count(texts, texts.c.id > last_id)

    def verdicts(self) -> list[tuple[str, str, bool]]:
        """Oldest first."""
        query = select(*verdicts.c["a", "b", "same"]).order_by(verdicts.c.id)
        return [(a, b, same) for a, b, same in self._connection.execute(query)]

    def last_change(self) -> Change:
        query = select(*changes.c["sequence", "token"]).order_by(changes.c.sequence.desc())
        return Change(*self._connection.execute(query.limit(1)).one())

    def has_change(self, change: Change) -> bool:
        wanted = (changes.c.sequence == change.sequence) & (changes.c.token == change.token)
        return self._count(changes, wanted) == 1

    def texts_removed_after(self, change: Change) -> Ids:
        query = select(changes.c.removed_text_ids).where(changes.c.sequence > change.sequence)
        return np.frombuffer(b"".join(self._connection.scalars(query)), "<i8")

    def _count(self, table: FromClause, *conditions: Any) -> int:
        query = select(func.count()).select_from(table).where(*conditions)
        return self._connection.execute(query).scalar_one()


def _record(id: int, own_id: str | None, *fields: Any) -> Record:
    return Record(id if own_id is None else own_id, *fields)

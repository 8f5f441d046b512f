"""Every question that the store answers, within one transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Connection, FromClause, Select, bindparam, func, select

from dedup_indexer.records import Ids, ModelStamp, Record, StoredDecision, StoredUpload, Vectors
from dedup_indexer.schema import (
    changes,
    decisions,
    digest,
    records,
    settings,
    sources,
    steps,
    texts,
    uploads,
)

T = TypeVar("T")

_RECORDS = select(
    *records.c["text_id", "id", "own_id", "text"],
    sources.c.name,
    *records.c["line", "sheet", "entry", "answer", "scope", "times", "metadata"],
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
_IN_SCOPE, _UNSCOPED = records.c.scope == bindparam("scope"), records.c.scope.is_(None)


def _first_records(*conditions: ColumnElement[bool]) -> Select[Any]:
    ranks = select(records.c.id, _RANK.label("rank"))
    ranked = ranks.where(records.c.text_id.in_(_KEYS), *conditions).subquery()
    firsts = _RECORDS.join(ranked, ranked.c.id == records.c.id)
    return firsts.where(ranked.c.rank <= bindparam("limit")).order_by(*_EARLIEST_FIRST)


_FIRST_RECORDS = {None: _first_records(), "": _first_records(_UNSCOPED)}
_FIRST_IN_SCOPE = _first_records(_IN_SCOPE)


class Stored(NamedTuple):
    """A record, with the numbers by which the store knows it and its text."""

    text_id: int
    id: int
    record: Record


class Change(NamedTuple):
    sequence: int
    token: str


def chunks(values: Iterable[T], size: int = 1000) -> Iterator[Sequence[T]]:
    """Parts for one statement's parameters. Few, since SQLite keeps a statement of each size."""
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

    def entry_records(self) -> Iterator[tuple[str, Stored]]:
        """Each record that has an entry or an answer, after its normalised text. Earliest first."""
        filed = records.c.entry.is_not(None) | records.c.answer.is_not(None)
        query = _RECORDS.add_columns(texts.c.normal).join(texts).where(filed)
        for rows in self.in_blocks(query.order_by(*_EARLIEST_FIRST)):
            yield from ((normalised, _stored(*fields)) for *fields, normalised in rows)

    def records_per_source(self) -> dict[str, int]:
        query = select(sources.c.name, func.count().label("size")).join(records)
        rows = self.connection.execute(query.group_by(sources.c.id).order_by(sources.c.id))
        return {row.name: row.size for row in rows}

    def bookmark(self, source: str) -> str | None:
        query = select(sources.c.bookmark).where(sources.c.name == source)
        bookmark: str | None = self.connection.scalar(query)
        return bookmark

    def source_options(self, source: str) -> str | None:
        options: str | None = self.connection.scalar(
            select(sources.c.options).where(sources.c.name == source)
        )
        return options

    def has_own_ids(self, source: str) -> bool:
        query = select(records.c.id).join(sources).where(sources.c.name == source)
        return bool(self.connection.scalar(query.where(records.c.own_id.is_not(None)).limit(1)))

    def all_texts(self) -> Iterator[Sequence[Any]]:
        """In blocks: each record's id, text id, text, normalised text, scope and count.

        Earliest first. It is all that grouping needs, in a third of the memory of whole records.
        """
        own = records.c["id", "text_id", "text"]
        query = select(*own, texts.c.normal, *records.c["scope", "times"]).join(texts)
        return self.in_blocks(query.order_by(*_EARLIEST_FIRST))

    def records(self, ids: Iterable[int]) -> Iterator[Stored]:
        rows = self._for_keys(_RECORDS.where(records.c.id.in_(_KEYS)), ids)
        return (_stored(*fields) for fields in rows)

    def records_with_own_ids(self, own_ids: Iterable[str]) -> Iterator[Stored]:
        query = _RECORDS.where(records.c.own_id.in_(_KEYS)).order_by(*_EARLIEST_FIRST)
        return (_stored(*fields) for fields in self._for_keys(query, own_ids))

    def records_of(
        self, text_ids: Iterable[int], limit: int, scope: str | None = None
    ) -> dict[int, list[Record]]:
        """For each text, its earliest records: at most `limit` for one entry and answer.

        Here and below, the scope None is every record, and "" those that have no scope.
        """
        found, query = defaultdict(list), _FIRST_RECORDS.get(scope, _FIRST_IN_SCOPE)
        for fields in self._for_keys(query, text_ids, limit=limit, scope=scope):
            found[fields[0]].append(_stored(*fields).record)
        return found

    def text_ids_in(self, scope: str, after: int | None = None) -> Ids:
        """In order. With `after`, only of the records past that id."""
        if after is None:
            query = select(records.c.text_id).where(_IN_SCOPE if scope else _UNSCOPED)
            ids: Iterable[int] = self.connection.scalars(query, {"scope": scope}).all()
        else:  # by the key alone, or the planner would walk the whole scope
            newer = select(*records.c["text_id", "scope"]).where(records.c.id > after)
            ids = (id for id, own in self.connection.execute(newer) if (own or "") == scope)
        return np.unique(np.fromiter(ids, np.int64))

    def last_record_id(self) -> int:
        return self.connection.scalar(select(func.max(records.c.id))) or 0

    def last_removal(self) -> str:
        return self.settings().get("last_removal", "")

    def normalised_texts(self) -> Iterator[Sequence[Any]]:
        """In blocks: each text's id and its normalised form."""
        return self.in_blocks(select(*texts.c["id", "normal"]))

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

    def decisions(self, step: int | None = None) -> list[StoredDecision]:
        """Oldest first."""
        query = select(*decisions.c[StoredDecision._fields]).order_by(decisions.c.id)
        query = query if step is None else query.where(decisions.c.step == step)
        return list(map(StoredDecision._make, self.connection.execute(query)))

    def steps(self) -> list[Any]:
        """The id, action and time of each, oldest first."""
        return list(self.connection.execute(select(steps).order_by(steps.c.id)))

    def last_decision(self) -> str:
        """A token that changes whenever the history does."""
        return self.settings().get("last_decision", "")

    def uploads(self) -> dict[str, StoredUpload]:
        rows = self.connection.execute(select(*uploads.c["role", *StoredUpload._fields]))
        return {role: StoredUpload(*fields) for role, *fields in rows}

    def upload_content(self, role: str) -> bytes:
        query = select(uploads.c.content).where(uploads.c.role == role)
        return bytes(self.connection.execute(query).scalar_one())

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


def _stored(text_id: int, id: int, own_id: str | None, *fields: Any) -> Stored:
    *plain, metadata = fields
    return Stored(text_id, id, Record(own_id or id, *[*plain, metadata and json.loads(metadata)]))

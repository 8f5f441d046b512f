"""Every change that the store makes, within one transaction."""

import json
import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, exists, func, insert, select, update

from dedup_indexer.reader import Reader, chunks
from dedup_indexer.records import Changes, ModelStamp, Row, Vectors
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

Encode = Callable[[Sequence[str]], Iterable[Vectors]]  # in blocks, so that few are held at once
InsertRows = Callable[[Connection, Table, Sequence[str], Sequence[tuple[Any, ...]]], None]

_ROW_FIELDS = ("text", "line", "sheet", "entry", "answer", "own_id")
_row_values = attrgetter(*_ROW_FIELDS)
_likeness = attrgetter("text", "sheet", "entry", "answer")


class Revision(NamedTuple):
    """How a source's records line up with its new rows. Nothing is written yet."""

    source: str
    rows: Sequence[Row]
    kept: dict[int, Any]  # a row's position → the stored record that it continues
    dropped: list[Any]


class Writer(Reader):
    def __init__(self, connection: Connection, insert_rows: InsertRows) -> None:
        super().__init__(connection)
        self._insert_rows = insert_rows
        self.added = self._removed = self._unchanged = self._encoded = 0
        self._maybe_unused: set[int] = set()
        self.has_erased = False  # a user's text, of which no trace should stay

    def tally(self) -> Changes:
        counts = self.added, self._removed, self._unchanged, self._encoded
        return Changes(*counts, self.count_records())

    def set_model(self, model: ModelStamp, encode: Encode) -> None:
        """Record the model. If it is another one, encode every text again."""
        old = self.model()
        if old == model:
            return
        values = {
            "model_hash": model.hash,
            "model_location": model.location,
            "dimensions": str(model.dimensions),
        }
        self._set(values)
        if old and old.hash != model.hash:
            stored = self.connection.execute(select(*texts.c["id", "normal"])).all()
            vectors = self._encode([text.normal for text in stored], encode)
            statement = update(texts).where(texts.c.id == bindparam("key"))
            pairs = zip(stored, vectors, strict=True)
            self._each(statement, ({"key": text.id, "vector": vector} for text, vector in pairs))

    def set_normalisation(
        self, version: str, normalise: Callable[[str], str], encode: Encode
    ) -> None:
        """Record the rules, and move each record that they spell otherwise to its new text."""
        self._set({"normalisation": version})
        moved = [
            (record, normalised)
            for rows in self.in_blocks(
                select(*records.c["id", "text", "text_id"], texts.c.normal).join(texts)
            )
            for record in rows
            if (normalised := normalise(record.text)) != record.normal
        ]
        if not moved:
            return
        ids = self._store_texts((normalised for _, normalised in moved), encode)
        targets = ({"key": record.id, "text_id": ids[normalised]} for record, normalised in moved)
        self._each(update(records).where(records.c.id == bindparam("key")), targets)
        self._maybe_unused.update(record.text_id for record, _ in moved)
        choices = [(normalise(text), text) for text in self.chosen_wordings()]
        ids = self.text_ids(normalised for normalised, _ in choices)
        self.connection.execute(delete(chosen))
        for normalised, text in choices:
            if normalised in ids:
                self.choose_wording(ids[normalised], text, ())

    def append(self, source: str, rows: Sequence[Row], encode: Encode) -> None:
        start = self._last(records.c.position, source) + 1
        self._insert(source, dict(enumerate(rows, start)), encode)
        self.set_bookmark(source, None)

    def extend(self, source: str, rows: Sequence[Row], encode: Encode) -> None:
        """Add the rows past a source's bookmark. Its records count as unchanged."""
        count = self._count(records, records.c.source_id == self._source_id(source))
        self._unchanged += count
        self._insert(source, dict(enumerate(rows, count)), encode)

    def set_bookmark(self, source: str, bookmark: str | None) -> None:
        statement = update(sources).where(sources.c.name == source)
        self.connection.execute(statement.values(bookmark=bookmark))

    def newest_ids(self, count: int) -> list[int]:
        """Of the records that came last, in their order."""
        query = select(records.c.id).order_by(records.c.id.desc()).limit(count)
        return list(self.connection.scalars(query))[::-1]

    def last_line(self, source: str) -> int:
        return self._last(records.c.line, source)

    def revise(self, source: str, rows: Sequence[Row], sheets: Collection[str] = ()) -> Revision:
        """Line up a source, or only the given sheets of it, with its new rows."""
        query = select(records, texts.c.normal.label("normalised")).join(texts).join(sources)
        query = query.where(sources.c.name == source).order_by(records.c.position)
        if sheets:
            query = query.where(records.c.sheet.in_(sheets))
        kept: dict[int, Any] = {}
        unclaimed = {}
        in_step = True
        for position, record in enumerate(r for rows in self.in_blocks(query) for r in rows):
            in_step = (
                in_step and position < len(rows) and _likeness(record) == _likeness(rows[position])
            )
            if in_step:
                kept[position] = record
            else:
                unclaimed[record.id] = record
        # Closest likeness first, so that equal lines and respelled ones keep their own ids.
        for key in (_likeness, attrgetter("text"), attrgetter("normalised")):
            waiting: dict[Any, deque[int]] = defaultdict(deque)
            for id, record in unclaimed.items():
                waiting[key(record)].append(id)
            for position, row in enumerate(rows if waiting else ()):
                if position not in kept and (ids := waiting.get(key(row))):
                    kept[position] = unclaimed.pop(ids.popleft())
        return Revision(source, rows, kept, list(unclaimed.values()))

    def apply(self, revision: Revision, encode: Encode) -> None:
        source, rows, kept, dropped = revision
        self._delete(dropped)
        altered = (
            dict(zip(_ROW_FIELDS, values, strict=True), key=record.id, position=position)
            for position, record in kept.items()
            if (values := _row_values(rows[position])) != _row_values(record)
            or record.position != position
        )
        self._each(update(records).where(records.c.id == bindparam("key")), altered)
        self._unchanged += len(kept)
        self._insert(source, {i: row for i, row in enumerate(rows) if i not in kept}, encode)

    def find_records(self, ids: Iterable[str], source: str | None) -> dict[str, list[Any]]:
        """The records that show each id. Users' own ids may recur across sources."""
        query = select(*records.c["id", "text_id", "own_id"], sources.c.name).join(sources)
        if source is not None:
            query = query.where(sources.c.name == source)
        found = defaultdict(list)
        for part in chunks(ids):
            numbers = [int(id) for id in part if id.isdecimal() and len(id) < 19]
            ours = records.c.own_id.is_(None) & records.c.id.in_(numbers)
            for record in self.connection.execute(query.where(ours | records.c.own_id.in_(part))):
                found[record.own_id or str(record.id)].append(record)
        return found

    def remove_records(self, found: Iterable[Any]) -> None:
        unwanted = list(found)
        self._delete(unwanted)
        for source in {record.name for record in unwanted}:
            self.set_bookmark(source, None)

    def remove_source(self, source: str) -> None:
        query = select(*records.c["id", "text_id"]).join(sources).where(sources.c.name == source)
        self._delete(self.connection.execute(query).all())
        self.connection.execute(delete(sources).where(sources.c.name == source))

    def set_verdict(self, a: str, b: str, same: bool) -> None:
        self.remove_verdict(a, b)
        values = {"digest": _pair_digest(a, b), "a": a, "b": b, "same": same}
        self.connection.execute(insert(verdicts), values)

    def remove_verdict(self, a: str, b: str) -> None:
        statement = delete(verdicts).where(verdicts.c.digest == _pair_digest(a, b))
        self.has_erased |= bool(self.connection.execute(statement).rowcount)

    def choose_wording(self, text_id: int, text: str, instead_of: Iterable[int]) -> None:
        for part in chunks([text_id, *instead_of]):
            self.connection.execute(delete(chosen).where(chosen.c.text_id.in_(part)))
        self.connection.execute(insert(chosen), {"text_id": text_id, "text": text})

    def finish(self) -> None:
        """Drop the texts that no record uses any more, and log the write."""
        unused = ~exists().where(records.c.text_id == texts.c.id)
        removed: list[int] = []
        if self._maybe_unused:
            self._forget_choices_without_records()
        for part in chunks(self._maybe_unused):
            unwanted = texts.c.id.in_(part) & unused
            removed += self.connection.scalars(select(texts.c.id).where(unwanted))
            self.connection.execute(delete(texts).where(unwanted))
        ids = np.array(removed, "<i8").tobytes()
        change = {"token": secrets.token_hex(16), "removed_text_ids": ids}
        self.connection.execute(insert(changes), change)

    def _forget_choices_without_records(self) -> None:
        used = exists().where(records.c.text_id == chosen.c.text_id)
        self.connection.execute(delete(chosen).where(~used))

    def _set(self, values: dict[str, str]) -> None:
        self.connection.execute(delete(settings).where(settings.c.key.in_(values)))
        self.connection.execute(insert(settings).values(list(values.items())))

    def _insert(self, source: str, rows: dict[int, Row], encode: Encode) -> None:
        ids = self._store_texts((row.normalised for row in rows.values()), encode)
        source_id = self._source_id(source)
        values = ((ids[row.normalised], source_id, i, *_row_values(row)) for i, row in rows.items())
        self._insert_all(records, ("text_id", "source_id", "position", *_ROW_FIELDS), values)
        self.added += len(rows)

    def _store_texts(self, normalised: Iterable[str], encode: Encode) -> dict[str, int]:
        """The id of each text. Only those that are new are encoded."""
        distinct = dict.fromkeys(normalised)
        last_id = self.connection.scalar(select(func.max(texts.c.id))) or 0
        ids = self.text_ids(distinct) if last_id else {}
        new = [text for text in distinct if text not in ids]
        encoded = zip(map(digest, new), new, self._encode(new, encode), strict=True)
        self._insert_all(texts, ("digest", "normal", "vector"), encoded)
        # There is one writer at a time, so the new ids are in the order of the new texts.
        given = select(texts.c.id).where(texts.c.id > last_id).order_by(texts.c.id)
        ids.update(zip(new, self.connection.scalars(given).all(), strict=True))
        return ids

    def _delete(self, unwanted: Sequence[Any]) -> None:
        for part in chunks(record.id for record in unwanted):
            self.connection.execute(delete(records).where(records.c.id.in_(part)))
        self._maybe_unused.update(record.text_id for record in unwanted)
        self._removed += len(unwanted)
        self.has_erased |= bool(unwanted)

    def _encode(self, normalised: Sequence[str], encode: Encode) -> Iterator[bytes]:
        self._encoded += len(normalised)
        for block in encode(normalised):
            yield from (vector.tobytes() for vector in block.astype("<f2", copy=False))

    def _source_id(self, name: str) -> int:
        query = select(sources.c.id).where(sources.c.name == name)
        if self.connection.scalar(query) is None:
            self.connection.execute(insert(sources), {"name": name})
        return int(self.connection.execute(query).scalar_one())

    def _last(self, column: Any, source: str) -> int:
        query = select(func.max(column)).join(sources).where(sources.c.name == source)
        return self.connection.scalar(query) or 0

    def _insert_all(self, table: Table, columns: Sequence[str], rows: Iterable[Any]) -> None:
        for part in chunks(rows, 2000):
            self._insert_rows(self.connection, table, columns, part)

    def _each(self, statement: Any, values: Iterable[dict[str, Any]]) -> None:
        for part in chunks(values):
            self.connection.execute(statement, part)


def _pair_digest(a: str, b: str) -> bytes:
    return digest(json.dumps(sorted([a, b])))

"""Every change that the store makes, within one transaction."""

import datetime
import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, exists, func, insert, select, update

from dedup_indexer.reader import Reader, Stored, chunks
from dedup_indexer.records import Changes, ModelStamp, Row, StoredDecision, Vectors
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

Encode = Callable[[Sequence[str]], Iterable[Vectors]]  # in blocks, so that few are held at once
InsertRows = Callable[[Connection, Table, Sequence[str], Sequence[tuple[Any, ...]]], None]

_ROW_FIELDS = ("text", "line", "sheet", "entry", "answer", "own_id", "scope", "times", "metadata")
_content = attrgetter("text", "entry", "answer", "own_id", "scope", "times", "metadata")
_row_values = attrgetter(*_ROW_FIELDS)
_likeness = attrgetter("text", "sheet", "entry", "answer", "scope")


class Revision(NamedTuple):
    """How a source's records line up with its new rows. Nothing is written yet."""

    source: str
    rows: Sequence[Row]
    kept: dict[int, Any]  # a row's position → the stored record that it continues
    dropped: list[Any]
    unread: int  # of the kept records, those of sheets that were not read


class Writer(Reader):
    def __init__(self, connection: Connection, insert_rows: InsertRows) -> None:
        super().__init__(connection)
        self._insert_rows = insert_rows
        self.added = self._removed = self._unchanged = self._changed = self._encoded = 0
        self._maybe_unused: set[int] = set()
        self.has_erased = False  # a user's text, of which no trace should stay

    def tally(self) -> Changes:
        counts = self.added, self._removed, self._unchanged, self._encoded
        return Changes(*counts, self.count_records(), changed=self._changed)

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
        self._set({"last_removal": _token()})
        choices = [(each.id, normalise(each.a)) for each in self.decisions() if each.text_id]
        ids = self.text_ids(normalised for _, normalised in choices)
        targets = ({"key": id, "text_id": ids[text]} for id, text in choices if text in ids)
        self._each(update(decisions).where(decisions.c.id == bindparam("key")), targets)

    def append(self, source: str, rows: Sequence[Row], encode: Encode) -> None:
        start = self._last(records.c.position, source) + 1
        self._insert(source, dict(enumerate(rows, start)), encode)
        self.set_bookmark(source, None)

    def upsert(self, source: str, rows: Sequence[Row], encode: Encode) -> None:
        """Rows with distinct ids of their own. One that replaces a record comes last too."""
        query = select(records).join(sources).where(sources.c.name == source)
        query = query.where(records.c.own_id.in_(bindparam("keys", expanding=True)))
        old = defaultdict(list)
        for record in self._for_keys(query, (row.own_id for row in rows)):
            old[record.own_id].append(record)
        new = [row for row in rows if list(map(_content, old[row.own_id])) != [_content(row)]]
        replaced = [record for row in new for record in old[row.own_id]]
        last = self.last_line(source)
        self._delete(replaced)
        self.append(source, [row._replace(line=n) for n, row in enumerate(new, last + 1)], encode)
        changed = sum(bool(old[row.own_id]) for row in new)
        self._changed, self._unchanged = self._changed + changed, len(rows) - len(new)
        self.added, self._removed = self.added - changed, self._removed - changed

    def extend(self, source: str, rows: Sequence[Row], encode: Encode) -> None:
        """Add the rows past a source's bookmark. Its records count as unchanged."""
        count = self._count(records, records.c.source_id == self._source_id(source))
        self._unchanged += count
        self._insert(source, dict(enumerate(rows, count)), encode)

    def set_bookmark(self, source: str, bookmark: str | None) -> None:
        statement = update(sources).where(sources.c.name == source)
        self.connection.execute(statement.values(bookmark=bookmark))

    def set_options(self, source: str, options: str) -> None:
        self.connection.execute(
            update(sources).where(sources.c.name == source), {"options": options}
        )

    def newest_ids(self, count: int) -> list[int]:
        """Of the records that came last, in their order."""
        query = select(records.c.id).order_by(records.c.id.desc()).limit(count)
        return list(self.connection.scalars(query))[::-1]

    def last_line(self, source: str) -> int:
        return self._last(records.c.line, source)

    def revise(self, source: str, rows: Sequence[Row], order: Sequence[str] = ()) -> Revision:
        """Line up a source with its new rows.

        Given the `order` of a workbook's sheets, those that have no rows stay as they are.
        """
        query = select(records, texts.c.normal.label("normalised")).join(texts).join(sources)
        query = query.where(sources.c.name == source).order_by(records.c.position)
        stored: Iterable[Any] = (record for block in self.in_blocks(query) for record in block)
        unread = []
        if order:
            stored, read = list(stored), {row.sheet for row in rows}
            unread = [Row(*attrgetter(*Row._fields)(r)) for r in stored if r.sheet not in read]
            places: dict[str | None, int] = {sheet: place for place, sheet in enumerate(order)}
            rows = sorted([*unread, *rows], key=lambda row: places.get(row.sheet, len(places)))
        kept: dict[int, Any] = {}
        unclaimed = {}
        in_step = True
        for position, record in enumerate(stored):
            in_step = (
                in_step and position < len(rows) and _likeness(record) == _likeness(rows[position])
            )
            if in_step:
                kept[position] = record
            else:
                unclaimed[record.id] = record
        # Closest likeness first, so that equal lines and respelled ones keep their own ids.
        for key in (_likeness, attrgetter("text", "scope"), attrgetter("normalised", "scope")):
            waiting: dict[Any, deque[int]] = defaultdict(deque)
            for id, record in unclaimed.items():
                waiting[key(record)].append(id)
            for position, row in enumerate(rows if waiting else ()):
                if position not in kept and (ids := waiting.get(key(row))):
                    kept[position] = unclaimed.pop(ids.popleft())
        return Revision(source, rows, kept, list(unclaimed.values()), len(unread))

    def apply(self, revision: Revision, encode: Encode) -> None:
        source, rows, kept, dropped, unread = revision
        self._delete(dropped)
        altered = (
            dict(zip(_ROW_FIELDS, values, strict=True), key=record.id, position=position)
            for position, record in kept.items()
            if (values := _row_values(rows[position])) != _row_values(record)
            or record.position != position
        )
        self._each(update(records).where(records.c.id == bindparam("key")), altered)
        changed = sum(_content(rows[position]) != _content(old) for position, old in kept.items())
        self._changed += changed
        self._unchanged += len(kept) - changed - unread
        self._insert(source, {i: row for i, row in enumerate(rows) if i not in kept}, encode)

    def remove_records(self, unwanted: Sequence[Stored]) -> None:
        self._delete(unwanted)
        for source in {each.record.source for each in unwanted}:
            self.set_bookmark(source, None)

    def remove_lines(self, source: str, line: int | None = None) -> None:
        """The records of a source: all, or those of one line."""
        query = select(*records.c["id", "text_id"]).join(sources).where(sources.c.name == source)
        query = query if line is None else query.where(records.c.line == line)
        self._delete(self.connection.execute(query).all())

    def remove_source(self, source: str) -> None:
        self.remove_lines(source)
        self.connection.execute(delete(sources).where(sources.c.name == source))

    def add_step(self, action: str, made: Iterable[StoredDecision]) -> int:
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        added = insert(steps).values(action=action, time=now).returning(steps.c.id)
        step: int = self.connection.execute(added).scalar_one()
        rows = (each._replace(step=step)[:-1] for each in made)
        self._insert_all(decisions, StoredDecision._fields[:-1], rows)
        self._set({"last_decision": _token()})
        return step

    def set_kind(self, step: int, kind: str) -> None:
        self.connection.execute(update(decisions).where(decisions.c.step == step), {"kind": kind})
        self._set({"last_decision": _token()})

    def remove_decisions(self, ids: Iterable[int]) -> None:
        """With the steps that they leave empty."""
        for part in chunks(ids):
            self.connection.execute(delete(decisions).where(decisions.c.id.in_(part)))
        self.connection.execute(
            delete(steps).where(~exists().where(decisions.c.step == steps.c.id))
        )
        self._set({"last_decision": _token()})
        self.has_erased = True

    def set_upload(self, role: str, name: str, options: str, content: bytes) -> None:
        self.remove_upload(role)
        values = {"role": role, "name": name, "options": options, "content": content}
        self.connection.execute(insert(uploads), values | {"token": _token()})

    def remove_upload(self, role: str) -> None:
        removed = self.connection.execute(delete(uploads).where(uploads.c.role == role))
        self.has_erased |= bool(removed.rowcount)
        self._set({"last_decision": _token()})

    def finish(self) -> None:
        """Drop the texts that no record uses any more, and log the write."""
        unused = ~exists().where(records.c.text_id == texts.c.id)
        removed: list[int] = []
        for part in chunks(self._maybe_unused):
            unwanted = texts.c.id.in_(part) & unused
            removed += self.connection.scalars(select(texts.c.id).where(unwanted))
            self.connection.execute(delete(texts).where(unwanted))
        tied = select(decisions.c.id).where(
            decisions.c.text_id.in_(bindparam("keys", expanding=True))
        )
        if lapsed := [row.id for row in self._for_keys(tied, removed)]:
            self.remove_decisions(lapsed)
        change = {"token": _token(), "removed_text_ids": np.array(removed, "<i8").tobytes()}
        self.connection.execute(insert(changes), change)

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
        if unwanted:
            self.has_erased = True
            self._set({"last_removal": _token()})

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
        """Of the source's newest record, since the greatest would take a walk over all."""
        source_id = select(sources.c.id).where(sources.c.name == source).scalar_subquery()
        query = select(column).where(records.c.source_id == source_id)
        return self.connection.scalar(query.order_by(records.c.id.desc()).limit(1)) or 0

    def _insert_all(self, table: Table, columns: Sequence[str], rows: Iterable[Any]) -> None:
        for part in chunks(rows):
            self._insert_rows(self.connection, table, columns, part)

    def _each(self, statement: Any, values: Iterable[dict[str, Any]]) -> None:
        for part in chunks(values):
            self.connection.execute(statement, part)


def _token() -> str:
    return secrets.token_hex(16)

"""Records by id: an application's own, which it upserts, and the fetching and removing of any."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dedup.amendments import ADDED
from dedup.config import MAX_ANSWER, MAX_METADATA_BYTES, MAX_NAME
from dedup.errors import InputError
from dedup.files.objects import is_too_deep
from dedup.ingest import check_source_name, forget_upload
from dedup.store import Store
from dedup.text import accept, check_scope, check_unicode, is_blank
from dedup_indexer.reader import Reader, Stored
from dedup_indexer.records import Row
from dedup_indexer.writer import Writer

Id = int | str

_FIELDS = ("id", "text", "answer", "scope", "metadata")


def accept_records(records: Iterable[Mapping[str, Any]]) -> list[Row]:
    """Of several with one id, the last."""
    if isinstance(records, Mapping | str | bytes):
        raise InputError("Give a list of records, even for one.")
    rows = (_accept(record, f"Record {number}") for number, record in enumerate(records, 1))
    return list({row.own_id: row for row in rows}.values())


def _accept(record: Mapping[str, Any], place: str) -> Row:
    if not isinstance(record, Mapping) or not {"id", "text"} <= set(record) <= set(_FIELDS):
        raise InputError(f"{place} needs an id and a text, and may have: {', '.join(_FIELDS[2:])}.")
    id, text, answer, scope, metadata = map(record.get, _FIELDS)
    own_id = str(_checked_id(id))
    if is_blank(own_id) or len(own_id) > MAX_NAME:
        raise InputError(f"{place}: an id has from 1 to {MAX_NAME} characters.")
    if answer is not None and (not isinstance(answer, str) or len(answer) > MAX_ANSWER):
        raise InputError(f"{place}: an answer is text of at most {MAX_ANSWER:,} characters.")
    check_unicode(answer or "", place)
    check_scope(scope, place)
    normalised, stored = accept(text, place), _as_json(metadata, place)  # type: ignore[arg-type]
    return Row(str(text), normalised, 0, None, None, answer, own_id, scope or None, None, stored)


def _as_json(metadata: Any, place: str) -> str | None:
    if metadata is None:
        return None
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{place} has metadata that is not JSON ({error}).") from error
    if size > MAX_METADATA_BYTES or is_too_deep([metadata]):
        raise InputError(
            f"{place} has too much metadata. The limit is {MAX_METADATA_BYTES >> 10} kB of JSON, "
            "nested 50 deep."
        )
    return text


def _checked_id(id: Any) -> Id:
    if isinstance(id, bool) or not (isinstance(id, str) or hasattr(id, "__index__")):
        raise InputError(f"An id is text or a whole number, not {id!r:.40}.")
    check_unicode(str(id), "An id")
    return id if isinstance(id, str) else int(id)


def find_records(reader: Reader, ids: Iterable[Any], source: str | None) -> dict[Id, list[Stored]]:
    """The records that each id names, in every source that has it.

    Within a source that has ids of its own, text names those. Our numbers are then ints, or "#3".
    """
    wanted = list(dict.fromkeys(map(_checked_id, ids)))
    digits = {id: str(id).removeprefix("#") for id in wanted}
    numbers = {id: int(n) for id, n in digits.items() if n.isdecimal() and len(n) < 19}
    ours = {each.id: each for each in reader.records(numbers.values()) if each.record.id == each.id}
    own = defaultdict(list)
    for each in reader.records_with_own_ids(str(id) for id in wanted if id != ""):
        own[each.record.id].append(each)
    with_ids = set(filter(reader.has_own_ids, {each.record.source for each in ours.values()}))
    found = {}
    for id in wanted:
        records, numbered = own[str(id)], ours.get(numbers.get(id, 0))
        if numbered and not (id == digits[id] and numbered.record.source in with_ids):
            records = [numbered, *(r for r in records if r.record.source != numbered.record.source)]
        found[id] = [each for each in records if source in (None, each.record.source)]
    return found


def remove_records(writer: Writer, ids: Sequence[Any], source: str | None) -> None:
    if not ids:
        if source is None:
            raise InputError("Name the ids of the records to remove, or a `source=`.")
        writer.remove_source(source)
        forget_upload(writer, source)
        return
    found = find_records(writer, ids, source)
    for id, records in found.items():
        if not records:
            raise InputError(
                f"There is no record with the id {id}, so nothing was removed. Among ids of your "
                "own, a row that has none is named by # and its number."
            )
        if len(names := sorted({each.record.source for each in records})) > 1:
            raise InputError(f"The id {id} is in {' and '.join(names)}. Choose one with `source=`.")
        if names == [ADDED]:
            check_source_name(ADDED)
    writer.remove_records(list({each.id: each for own in found.values() for each in own}.values()))


def known_source(reader: Reader, name: str, store: Store | None) -> str:
    """Given a store, a path means what it means to `index`, and only else a source's name."""
    check_source_name(name)
    known = reader.records_per_source()
    if store and (as_indexed := store.source_name(Path(name))) in known:
        return as_indexed
    if name not in known:
        raise InputError(f"The index has no source {name}. `Index.status()` lists them.")
    if store and Path(name).is_file() and store.is_file(name):
        raise InputError(
            f"This {name} is not in the index, and the source of that name is another file. "
            "Give the path of the one that you mean."
        )
    return name

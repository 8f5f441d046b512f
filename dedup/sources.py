"""Brings the index in line with files, and takes records out of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dedup.errors import DatabaseError, InputError
from dedup.files.formats import File
from dedup.files.layout import Layout
from dedup.files.limits import STANDARD_INPUT
from dedup.files.questions import Reading, read_on
from dedup.store import Store
from dedup.text import check_unicode, is_blank
from dedup_indexer.writer import Encode, Revision, Writer

FROM_STANDARD_INPUT, FROM_API = "<stdin>", "<api>"


class Source(NamedTuple):
    name: str
    file: File
    layout: Layout
    appends: bool
    since: str | None  # the source's bookmark, when the file was read
    reading: Reading


def read_sources(
    store: Store, files: Sequence[File], layout: Layout, name: str | None
) -> list[Source]:
    if name is not None:
        check_source_name(name)
        if len(files) != 1:
            raise InputError("--source names one file. Index the files one at a time.")
    sources = {}
    for file in files:
        # A pipe has no name that would mean the same questions next time.
        piped = (
            file == STANDARD_INPUT or not Path(file).is_file() or str(file).startswith("/dev/std")
        )
        own = FROM_STANDARD_INPUT if piped else store.source_name(Path(file))
        since = None if piped else _bookmark(store, name or own)
        source = Source(name or own, file, layout, piped, since, read_on(file, layout, since))
        sources[file if piped else own] = source
    return list(sources.values())


def check_source_name(name: str) -> None:
    check_unicode(name, "The source's name")
    if is_blank(name):
        raise InputError("The source's name is empty.")


def write_source(writer: Writer, source: Source, encode: Encode, replace: bool) -> None:
    name, file, layout, appends, since, reading = source
    if appends:
        writer.append(name, reading.rows, encode)
        return
    if reading.resumed and writer.bookmark(name) != since:  # another program wrote meanwhile
        reading = read_on(file, layout, None)
    if reading.resumed:
        writer.extend(name, reading.rows, encode)
    else:
        sheets = {row.sheet for row in reading.rows if row.sheet is not None and layout.sheets}
        revision = writer.revise(name, reading.rows, sheets)
        if not replace:
            _refuse_large_removal(revision)
        writer.apply(revision, encode)
    writer.set_bookmark(name, reading.bookmark)


def remove(writer: Writer, ids: Iterable[int | str], source: str | None, store: Store) -> None:
    if source is not None:
        check_source_name(source)
        known = writer.records_per_source()
        source = source if source in known else store.source_name(Path(source))
        if source not in known:
            raise InputError(f"The index has no source {source}. `dedup status` lists them.")
    wanted = list(dict.fromkeys(map(str, ids)))
    if not wanted:
        if source is None:
            raise InputError("Name the ids of the records to remove, or a --source.")
        writer.remove_source(source)
        return
    check_unicode("".join(wanted), "An id")
    found = writer.find_records(wanted, source)
    for id in wanted:
        if id not in found:
            raise InputError(f"There is no record with the id {id}, so nothing was removed.")
        if len(names := sorted({record.name for record in found[id]})) > 1:
            raise InputError(f"The id {id} is in {' and '.join(names)}. Choose one with --source.")
    writer.remove_records(record for id in wanted for record in found[id])


def _bookmark(store: Store, name: str) -> str | None:
    # There may be no index yet. Any other fault shows when it is written to.
    with suppress(DatabaseError), store.reading() as reader:
        return reader.bookmark(name)
    return None


def _refuse_large_removal(revision: Revision) -> None:
    """Such a file is more often the wrong one, or cut short, than meant."""
    dropped = Counter(record.sheet for record in revision.dropped)
    kept = Counter(record.sheet for record in revision.kept.values())
    for sheet, count in dropped.items():
        if count > kept[sheet]:
            where = revision.source if sheet is None else f"{revision.source}, sheet {sheet}"
            raise InputError(
                f"This would remove {count:,} of the {count + kept[sheet]:,} records of {where}. "
                "If that is meant, add --replace. To keep both, name this one with --source."
            )

"""Commands that change an index or describe it."""

from typing import Annotated

from typer import Argument, Exit, Option

import dedup
from dedup import Changes, InputError, Layout, config
from dedup_cli.commands import options
from dedup_cli.console import cell, counted, open_index, out, print_json, print_table, tell


@options.reads_questions
def index(
    layout: Layout,
    files: Annotated[
        list[str] | None, Argument(help="Text, CSV, Excel or JSON files. - is standard input.")
    ] = None,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    source: Annotated[str | None, Option(help="A name to use in place of the file's path.")] = None,
    replace: Annotated[
        bool,
        Option(
            "--replace",
            help="Go on even if more than half of a file's records, or a column, would go.",
        ),
    ] = False,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Add files to the index, or bring it in line with files that have changed."""
    if not files and model is None:
        raise InputError("Name a file to index, or - for standard input.")
    with open_index(db, model, device) as opened:
        changes = opened.index_files(
            *options.expanded(files or []), layout=layout, source=source, replace=replace, ray=ray
        )
    changed = f"changed {changes.changed:,}, " if changes.changed else ""
    done = f"Added {changes.added:,}, removed {changes.removed:,}, {changed}"
    _show(changes, f"{done}unchanged {changes.unchanged:,}.", opened.name, as_json)
    if changes.skipped:
        tell(f"Rows that were too long to index: {len(changes.skipped):,}.", "yellow")
        raise Exit(options.SKIPPED_ROWS)


def remove(
    ids: Annotated[list[str] | None, Argument(help="Ids, as `query` shows them.")] = None,
    source: Annotated[
        str | None, Option(help="Remove this whole source, or with ids, look only in it.")
    ] = None,
    db: options.Database = config.DATABASE,
    as_json: options.Json = False,
) -> None:
    """Remove records from the index. Your files stay as they are."""
    with dedup.Index(db) as opened:
        changes = opened.remove(*ids or (), source=source)
    _show(changes, f"Removed {changes.removed:,}.", opened.name, as_json)


def status(
    db: options.Database = config.DATABASE,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Show what the index holds, and how it is searched."""
    with dedup.Index(db, device=device) as opened:
        found = opened.status()
    if as_json:
        print_json([found])
        return
    counts = (
        counted(found.records, "record"),
        counted(found.texts, "distinct text"),
        counted(found.entries, "entry", "entries"),
        counted(found.verdicts, "verdict"),
    )
    out.print(cell(f"{found.database}: {', '.join(counts)}"))
    out.print(cell(f"Model: {found.model}"))
    out.print(f"Device: {found.device}. Search is {found.search}.")
    print_table(
        ("Source", "Records"), [[cell(s), cell(f"{n:,}")] for s, n in found.sources.items()]
    )


def backup(
    to: Annotated[str, Argument(metavar="FILE", help="A new file, or an empty database's URL.")],
    db: options.Database = config.DATABASE,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Copy the index, even while others write to it. The copy is itself an index."""
    with dedup.Index(db, device="cpu") as opened:
        copy = opened.backup(to, overwrite=force)
    if as_json:
        print_json([copy])
    else:
        held = f"{counted(copy.records, 'record')} and {counted(copy.verdicts, 'verdict')}"
        out.print(cell(f"Copied {held} to {copy.database}."))


def _show(changes: Changes, done: str, db: str, as_json: bool) -> None:
    if as_json:
        print_json([changes])
    else:
        out.print(cell(f"{done} {db} holds {counted(changes.records, 'record')}."))

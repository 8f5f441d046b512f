"""An FAQ keeper's commands."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import dedup
from dedup import Check, Conflict, Layout, config
from dedup_cli import tables
from dedup_cli.commands import options
from dedup_cli.console import Output, counted, open_index, print_json, progress_bar, say, tell

FOUND_DUPLICATES = 3  # an exit status that no error has

File = Annotated[str, Argument(help="A text, CSV, Excel or JSON file. - is standard input.")]


@options.edits_questions
def clean(
    layout: Layout,
    file: File,
    output: Annotated[Path, Option("--output", "-o", help="Where to write the clean table.")],
    threshold: options.Threshold = config.THRESHOLD,
    keep: options.Keep = "frequent",
    against: Annotated[
        str | None,
        Option(metavar="OTHER", help="Remove only the rows that this other file or index has too."),
    ] = None,
    db: options.OptionalDatabase = None,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Write a file without its duplicates, and beside it the rows that were removed."""
    with progress_bar() as progress:
        done = dedup.clean(
            file,
            output,
            threshold,
            keep=keep,
            against=against,
            layout=layout,
            db=options.given_or_default(db),
            language=language,
            model=model,
            device=device,
            overwrite=force,
            progress=progress,
        )
    if as_json:
        print_json([done])
        return
    say(f"Kept {done.kept:,} of {counted(done.rows, 'row')}: {done.output}")
    say(f"Removed {done.removed:,}: {done.removed_file}")
    if done.contained:
        say(f"Of those, found by a question that stands inside a longer text: {done.contained:,}")
    if done.conflicts:
        kept = counted(done.conflicts, "duplicate")
        say(f"Kept {kept}, since something would be lost: {done.conflicts_file}")
        for name, count in (done.kept_by or {}).items():
            say(f"· {count:,} for {name}")
        if any(not name.startswith("(") for name in done.kept_by or ()):
            say("If a column does not matter, name it with --ignore-column.")
    if done.unjudged:
        say(f"Kept {counted(done.unjudged, 'row')} with no question that could be judged.")


@options.edits_questions
def merge(
    layout: Layout,
    file: Annotated[str, Argument(help="The FAQ: a workbook, or another table with entries.")],
    output: Annotated[Path, Option("--output", "-o", help="Where to write the merged FAQ.")],
    add: Annotated[
        str | None, Option(metavar="LOG", help="Add this log's duplicates to their entries.")
    ] = None,
    add_column: Annotated[
        str | None, Option(help="The log's column of questions, where that is not plain.")
    ] = None,
    threshold: options.Threshold = config.THRESHOLD,
    db: options.OptionalDatabase = None,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Write an FAQ with its duplicate entries merged, and beside it a list of the changes."""
    with progress_bar() as progress:
        done = dedup.merge(
            file,
            output,
            threshold,
            add=add,
            layout=layout,
            add_layout=Layout(add_column or ()),
            db=options.given_or_default(db),
            model=model,
            device=device,
            language=language,
            overwrite=force,
            progress=progress,
        )
    if as_json:
        print_json([done])
        return
    say(f"Wrote {counted(done.entries, 'entry', 'entries')}: {done.output}")
    say(
        f"Entries merged: {done.merged:,}. Phrasings added: {done.added:,}. See {done.changes_file}"
    )
    if done.kept_apart:
        say(f"Pairs of entries that only you can merge, with `dedup serve`: {done.kept_apart:,}")
    if done.to_write:
        say(f"Questions that no entry covers, listed there too: {done.to_write:,}")


@options.reads_questions
def check(
    layout: Layout,
    file: File,
    threshold: options.Threshold = config.THRESHOLD,
    fail_on_duplicate: Annotated[
        bool,
        Option(
            "--fail-on-duplicate", help=f"Exit with {FOUND_DUPLICATES} if there is a duplicate."
        ),
    ] = False,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Say whether each question of a file is in the index already. Changes nothing."""
    output = Output(as_json, report, force, [file, db], language, threshold)
    with open_index(db, model, device) as index:
        checks = index.check_file(file, threshold, layout=layout)
    output.deliver(Check, checks, tables.checks)
    counts = Counter(each.verdict for each in checks)
    duplicates = counted(counts["duplicate"], "duplicate")
    tell(f"{duplicates}, {counts['review']:,} to review, {counts['new']:,} new.")
    if fail_on_duplicate and counts["duplicate"]:
        raise Exit(FOUND_DUPLICATES)
    if counts["skipped"]:
        tell(f"Rows that were too long to check: {counts['skipped']:,}.", "yellow")
        raise Exit(options.SKIPPED_ROWS)


def conflicts(
    threshold: options.Threshold = config.THRESHOLD,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """List pairs of entries whose phrasings ask the same thing, worst first."""
    output = Output(as_json, report, force, [db], language, threshold)
    with open_index(db, model, device) as index:
        found = index.conflicts(threshold)
    output.deliver(Conflict, found, tables.conflicts)
    tell(f"{counted(len(found), 'conflict')}, at the threshold {threshold:g}.")

"""An FAQ keeper's commands."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import dedup
from dedup import Check, Conflict, Layout, config
from dedup_cli import tables
from dedup_cli.commands import options
from dedup_cli.console import Output, cell, counted, open_index, out, print_json, progress_bar, tell

FOUND_DUPLICATES = 3  # an exit status that no error has

File = Annotated[str, Argument(help="A text, CSV, Excel or JSON file. - is standard input.")]


@options.reads_questions
def clean(
    layout: Layout,
    file: File,
    output: Annotated[Path, Option("--output", "-o", help="Where to write the clean table.")],
    threshold: options.Threshold = config.THRESHOLD,
    keep: options.Keep = "frequent",
    db: options.OptionalDatabase = None,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Write a file without its duplicates, and beside it the rows that were removed."""
    with progress_bar() as progress:
        done = dedup.clean(
            file,
            output,
            threshold,
            keep=keep,
            layout=layout,
            db=db,
            model=model,
            device=device,
            overwrite=force,
            progress=progress,
        )
    if as_json:
        print_json([done])
        return
    out.print(cell(f"Kept {done.kept:,} of {counted(done.rows, 'row')}: {done.output}"))
    out.print(cell(f"Removed {done.removed:,}: {done.removed_file}"))
    if done.conflicts:
        kept = counted(done.conflicts, "duplicate")
        out.print(cell(f"Kept {kept} with another entry or answer: {done.conflicts_file}"))
    if done.unjudged:
        out.print(f"Kept {counted(done.unjudged, 'row')} with no question that could be judged.")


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
    force: options.Force = False,
) -> None:
    """Say whether each question of a file is in the index already. Changes nothing."""
    output = Output(as_json, report, force, [file, db])
    with open_index(db, model, device) as index:
        checks = index.check_file(file, threshold, layout=layout)
    output.deliver(Check, checks, tables.checks)
    counts = Counter(each.verdict for each in checks)
    duplicates = counted(counts["duplicate"], "duplicate")
    tell(f"{duplicates}, {counts['review']:,} to review, {counts['new']:,} new.")
    if fail_on_duplicate and counts["duplicate"]:
        raise Exit(FOUND_DUPLICATES)


def conflicts(
    threshold: options.Threshold = config.THRESHOLD,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    force: options.Force = False,
) -> None:
    """List pairs of entries whose phrasings ask the same thing, worst first."""
    output = Output(as_json, report, force, [db])
    with open_index(db, model, device) as index:
        found = index.conflicts(threshold)
    output.deliver(Conflict, found, tables.conflicts)
    tell(f"{counted(len(found), 'conflict')}, at the threshold {threshold:g}.")

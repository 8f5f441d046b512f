"""The `verdict` commands."""

import typer

import dedup
from dedup import Verdict, config
from dedup_cli import tables
from dedup_cli.commands import options
from dedup_cli.console import Output, cell, counted, out, print_json, tell

app = typer.Typer(no_args_is_help=True, help="Record your own decisions on pairs of questions.")


@app.command()
def same(
    a: str, b: str, db: options.Database = config.DATABASE, as_json: options.Json = False
) -> None:
    """Count two questions as duplicates, whatever their score."""
    with dedup.Index(db) as index:
        _show("Marked", index.set_verdict(a, b, "same"), as_json)


@app.command()
def different(
    a: str, b: str, db: options.Database = config.DATABASE, as_json: options.Json = False
) -> None:
    """Never count two questions as duplicates."""
    with dedup.Index(db) as index:
        _show("Marked", index.set_verdict(a, b, "different"), as_json)


@app.command()
def undo(
    a: str, b: str, db: options.Database = config.DATABASE, as_json: options.Json = False
) -> None:
    """Forget the verdict on two questions."""
    with dedup.Index(db) as index:
        _show("No longer marked", index.undo_verdict(a, b), as_json)


@app.command("list")
def list_verdicts(
    db: options.Database = config.DATABASE,
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """List the verdicts. With --output, they become a file of pairs for `dedup train`."""
    output = Output(as_json, report, force, [db], language)
    with dedup.Index(db) as index:
        verdicts = index.verdicts()
    output.deliver(Verdict, verdicts, tables.verdicts)
    tell(f"{counted(len(verdicts), 'verdict')}.")


def _show(done: str, verdict: Verdict, as_json: bool) -> None:
    if as_json:
        print_json([verdict])
    else:
        out.print(cell(f"{done} {verdict.verdict}: {verdict.a} | {verdict.b}"))

"""The list of commands, and what happens when one fails."""

import gc
import os
import sys
from typing import Annotated

import typer

from dedup import DedupError
from dedup_cli import faq, indexing, searching, serving, terminal, training, verdicts

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (indexing.index, indexing.remove, indexing.status):
    app.command(rich_help_panel="Keep an index")(command)
for search in (searching.query, searching.find_duplicates, searching.score):
    app.command(rich_help_panel="Find duplicates")(search)
for job in (faq.clean, faq.check, faq.conflicts, serving.serve):
    app.command(rich_help_panel="Look after an FAQ")(job)
app.add_typer(verdicts.app, name="verdict", rich_help_panel="Look after an FAQ")
for lesson in (training.train, training.evaluate):
    app.command(rich_help_panel="Models")(lesson)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("qdedup"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find duplicate Chinese questions, offline."""


def _tune_process() -> None:
    """Settings for a whole process, which a library has no right to change."""
    gc.set_threshold(100_000, 50, 100)  # or it would walk a large corpus again and again
    sys.setswitchinterval(0.0002)  # the network's threads need the interpreter often, and briefly
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or idle threads spin for 0.1 s


def main() -> None:
    terminal.set_up()
    _tune_process()
    try:
        app(prog_name="dedup")
    except DedupError as error:
        terminal.tell(f"Error: {error}", "red")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would spend a fifth of a query's time on tidying up to exit

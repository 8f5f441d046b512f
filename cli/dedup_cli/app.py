"""The list of commands, and what happens when one fails."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dedup import DedupError, __version__
from dedup_cli import console
from dedup_cli.commands import faq, index, search, serve, train, verdicts


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # A usage error quotes the arguments.
            if isinstance(message := vars(error).get("message"), str):
                vars(error)["message"] = console.without_passwords(message)
            raise


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (index.index, index.remove, index.status, index.backup):
    app.command(rich_help_panel="Keep an index")(command)
for finder in (search.query, search.find_duplicates, search.score):
    app.command(rich_help_panel="Find duplicates")(finder)
for job in (faq.clean, faq.check, faq.conflicts, faq.merge, serve.serve):
    app.command(rich_help_panel="Look after an FAQ")(job)
app.add_typer(verdicts.app, name="verdict", rich_help_panel="Look after an FAQ")
for task in (train.train, train.evaluate):
    app.command(rich_help_panel="Models")(task)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find duplicate Chinese questions, offline."""


def run() -> None:
    console.set_up()
    try:
        # Or on Windows, %PATH%, $x and ~ would be expanded inside questions and passwords.
        app(prog_name="dedup", windows_expand_args=False)
    except DedupError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Give it less at a time.")
    except OSError as error:
        _fail(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.")


def _fail(message: str) -> None:
    console.tell(f"Error: {message}", "red")
    # What is still waiting for a full disk would fail again as Python exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)

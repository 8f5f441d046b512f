"""The options that several commands share."""

import functools
import glob
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dedup
from dedup import Layout, config
from dedup_cli import console

_OUTPUT, _TABLES = "Output", "Reading tables"
SKIPPED_ROWS = 4  # an exit status: all else was done

Database = Annotated[
    str, Option("--db", envvar="DEDUP_DB", help="The index: a file, or a postgresql:// URL.")
]
OptionalDatabase = Annotated[
    str | None, Option("--db", envvar="DEDUP_DB", help="An index whose verdicts and model to use.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        envvar="DEDUP_MODEL",
        help="A model's folder, a hub model, or 'bundled'. By default, the index's own.",
    ),
]
Device = Annotated[
    dedup.Device,
    Option(envvar="DEDUP_DEVICE", help="Where the model runs. auto takes a GPU if it can."),
]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on this running Ray cluster.")
]
Threshold = Annotated[
    float, Option(help="The score, from 0 to 1, at which two texts are duplicates.")
]
Keep = Annotated[dedup.Keep, Option(help="Which wording of a group to keep.")]
Rerank = Annotated[
    bool, Option(help="Without reranking it is quicker, and misses fine differences.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.", rich_help_panel=_OUTPUT)]
Report = Annotated[
    Path | None,
    Option(
        "--output", "-o", help="Write a report: .xlsx, .csv or .jsonl.", rich_help_panel=_OUTPUT
    ),
]
Force = Annotated[
    bool, Option("--force", help="Replace the output if it exists.", rich_help_panel=_OUTPUT)
]


def _speak(language: dedup.Language) -> dedup.Language:
    console.settings.language = language
    return language


Language = Annotated[
    dedup.Language,
    Option(
        "--lang",
        envvar="DEDUP_LANG",
        callback=_speak,
        help="The language of reports and messages.",
        rich_help_panel=_OUTPUT,
    ),
]


def given_or_default(db: str | None) -> str | None:
    """So that a command that needs no index still agrees with `query` in the same folder."""
    return db or (config.DATABASE if Path(config.DATABASE).is_file() else None)


def expanded(files: list[str]) -> list[str]:
    """Windows's shells leave *.csv to the program."""
    if sys.platform != "win32":
        return files
    found = (None if Path(name).exists() else sorted(glob.glob(name)) for name in files)  # noqa: PTH207
    return [file for name, own in zip(files, found, strict=True) for file in own or [name]]


def _table_option(name: str, help: str, kind: Any = str | None) -> Any:
    return Annotated[kind, Option(name, help=help, rich_help_panel=_TABLES, show_default=False)]


_LAYOUT = {
    "columns": _table_option(
        "--column",
        "The questions' column, by name or number. Repeat for several.",
        list[str] | None,
    ),
    "entry_column": _table_option("--entry-column", "The column that names each row's entry."),
    "answer_column": _table_option("--answer-column", "The answers' column."),
    "id_column": _table_option("--id-column", "The column of your own ids."),
    "scope_column": _table_option(
        "--scope-column", "A tenant or product line. Rows are compared only within it."
    ),
    "count_column": _table_option("--count-column", "How often each question was asked."),
    "match_columns": _table_option(
        "--match-column",
        "A column that must be a duplicate too. Repeat for several.",
        list[str] | None,
    ),
    "split": _table_option(
        "--split", "What parts the phrasings in one cell: '##', '&&&' or '\\n'.", list[str] | None
    ),
    "sheets": _table_option(
        "--sheet", "Read only this sheet. Repeat for several.", list[str] | None
    ),
    "header": _table_option("--header/--no-header", "Whether there is a header row.", bool | None),
    "encoding": _table_option("--encoding", "Such as utf-8, gb18030 or cp950."),
}
_PAIR_LAYOUT = {
    "columns": _table_option(
        "--column", "Give it for the first text, the second text and any label.", list[str] | None
    ),
    **{name: _LAYOUT[name] for name in ("sheets", "header", "encoding")},
}

Command = Callable[..., None]


def _expand_layout(options: dict[str, Any], command: Command) -> Command:
    """Show a command's `layout` parameter as one option for each of its fields."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in options if (value := arguments.pop(name)) is not None}
        command(layout=Layout(**given), **arguments)

    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "layout"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in options.items()
    ]
    with_options.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    with_options.__annotations__ = {
        parameter.name: parameter.annotation for parameter in own + added
    }
    return with_options


reads_questions = functools.partial(_expand_layout, _LAYOUT)
_IGNORED = _table_option(
    "--ignore-column",
    "A column whose differences keep no row. Repeat for several.",
    list[str] | None,
)
edits_questions = functools.partial(_expand_layout, _LAYOUT | {"ignore_columns": _IGNORED})
reads_examples = functools.partial(
    _expand_layout,
    {
        name: option
        for name, option in _LAYOUT.items()
        if name not in ("id_column", "count_column", "match_columns")
    }
    | {
        "columns": _table_option(
            "--column",
            "The questions' column. For pairs, give both texts and the label.",
            list[str] | None,
        )
    },
)
reads_pairs = functools.partial(_expand_layout, _PAIR_LAYOUT)

"""Commands that compare questions."""

from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

import dedup
from dedup import Answer, Group, InputError, Layout, Score, config
from dedup_cli import tables
from dedup_cli.commands import options
from dedup_cli.console import Output, counted, open_index, out, progress_bar, tell

GROUPS_ON_SCREEN = 20


@options.reads_questions
def query(
    layout: Layout,
    text: Annotated[str | None, Argument(help="The question.")] = None,
    file: Annotated[str | None, Option(help="Ask every question in this file.")] = None,
    k: Annotated[int, Option("-k", help="How many matches to show.")] = config.MATCHES,
    threshold: options.Threshold = config.THRESHOLD,
    scope: Annotated[str | None, Option(help="Search only the records of this scope.")] = None,
    rerank: options.Rerank = True,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Show the indexed questions that are nearest to yours."""
    output = Output(as_json, report, force, [file, db], language, threshold)
    with open_index(db, model, device) as index:
        if text is not None and file is None:
            answers = [Answer(text, index.query(text, k, threshold, scope=scope, rerank=rerank))]
        elif file is not None and text is None:
            if layout.scope_column:
                raise InputError(
                    "`query` searches one --scope. For a scope a row, use `dedup check`."
                )
            texts = dedup.read_texts(file, layout)
            answers = index.query_many(texts, k, threshold, scope=scope, rerank=rerank)
        else:
            raise InputError('Give either a question, as in dedup query "怎么改密码", or a --file.')
    output.deliver(Answer, answers, tables.answers)


def find_duplicates(
    threshold: options.Threshold = config.THRESHOLD,
    keep: options.Keep = "frequent",
    singles: Annotated[
        bool, Option("--singles", help="Also rank the questions that have no duplicate.")
    ] = False,
    against: Annotated[
        str | None, Option(metavar="DB", help="Add this index's nearest entry to each group.")
    ] = None,
    limit: Annotated[
        int | None,
        Option(
            min=0, help=f"Only the largest groups; 0 is all. A terminal gets {GROUPS_ON_SCREEN}."
        ),
    ] = None,
    ray: options.Ray = None,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Group the questions that ask the same thing, most asked first."""
    output = Output(as_json, report, force, [db, against], language, threshold)
    with (
        open_index(db, model, device) as index,
        nullcontext() if against is None else dedup.Index(against, device=device) as other,
    ):
        groups = index.find_duplicates(
            threshold, keep=keep, singles=singles, against=other, ray=ray
        )
    if limit is None and out.is_terminal and not as_json and report is None:
        limit = GROUPS_ON_SCREEN
    shown = groups[: limit or None]
    output.deliver(Group, shown, tables.groups)
    duplicates = counted(sum(len(group.duplicates) for group in groups), "duplicate")
    tell(f"{duplicates} in {counted(len(groups), 'group')}, at the threshold {threshold:g}.")
    if len(shown) < len(groups):
        tell(
            f"These are the largest {len(shown):,}. For all, use --limit 0 or --output groups.xlsx."
        )


@options.reads_pairs
def score(
    layout: Layout,
    a: Annotated[str | None, Argument(help="A question.")] = None,
    b: Annotated[str | None, Argument(help="Another.")] = None,
    file: Annotated[str | None, Option(help="Score every pair in this file.")] = None,
    rerank: options.Rerank = True,
    db: options.OptionalDatabase = None,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    report: options.Report = None,
    language: options.Language = "en",
    force: options.Force = False,
) -> None:
    """Score two questions: 1 is identical, and from 0.85 they are the same question."""
    output = Output(as_json, report, force, [file, db], language)
    if file is None and a is not None and b is not None:
        pairs = [(a, b)]
    elif file is not None and a is None:
        pairs = dedup.read_pairs(file, layout)
    else:
        raise InputError("Give either two questions, or a --file of pairs.")
    db = options.given_or_default(db) if model is None else db
    with progress_bar() as progress:
        if db is None:
            scores = dedup.score_pairs(
                pairs, rerank=rerank, model=model, device=device, progress=progress
            )
        else:
            with dedup.Index(db, model=model, device=device, progress=progress) as index:
                scores = index.score_pairs(pairs, rerank=rerank)
    output.deliver(Score, scores, tables.scores)

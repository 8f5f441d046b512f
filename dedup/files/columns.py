"""What each column of a table is for: as the user says, by its name, or else by its content."""

from dataclasses import dataclass, field, replace
from itertools import islice

from dedup.files import column_names
from dedup.files.cells import has_known_role, parsed, user_turns
from dedup.files.column_names import (
    ANSWER,
    ANSWER_LIKE,
    BODY,
    COUNT,
    NEGATIVE,
    QUESTION,
    SIMILAR,
    STANDARD,
    SUBJECT,
    TEXT,
    TITLE,
)
from dedup.files.objects import KEY_COLUMN
from dedup.files.table import ABSENT, SAMPLE, Table

_ALPACA_TURNS = ("history", "instruction", "input")
# Alpaca's `text` is its template, filled in with the other fields.
_REPLIES = ("system", "systemprompt", "output", "response", "chosen", "rejected", "text")


@dataclass(frozen=True)
class Columns:
    questions: list[int]  # an entry's standard question comes first
    entry: int | None = None
    answer: int | None = None
    id: int | None = None
    scope: int | None = None
    count: int | None = None
    matched: list[int] = field(default_factory=list)  # which must be duplicates too
    ignored: list[int] = field(default_factory=list)
    are_turns: bool = False  # the question columns together are one question: training data

    @property
    def used(self) -> set[int | None]:
        return {*self.questions, *self.matched, self.entry, self.answer, self.id, self.scope}

    def describe(self, table: Table) -> str:
        roles = {"entries": self.entry, "answers": self.answer, "ids": self.id}
        roles |= {"scopes": self.scope, "counts": self.count}
        parts = [f"questions from column {', '.join(map(table.label, self.questions))}"]
        parts += [f"{role} from {table.label(i)}" for role, i in roles.items() if i is not None]
        if table.titles:
            parts.append(f"data from row {table.rows[0].number}")
        if unused := [i for i in table.text_columns() if i not in self.used]:
            parts.append(f"not compared: {', '.join(map(table.label, unused))}")
        return "; ".join(parts)


def choose_columns(table: Table) -> Columns:
    layout = table.layout

    def column(name: str | None) -> int | None:
        return table.column(name) if name else None

    given = Columns(
        questions=list(dict.fromkeys(table.column(name) for name in layout.columns if name)),
        entry=column(layout.entry_column),
        answer=column(layout.answer_column),
        id=column(layout.id_column),
        scope=column(layout.scope_column),
        count=column(layout.count_column),
        matched=[table.column(name) for name in layout.match_columns if name],
        ignored=[table.column(name) for name in layout.ignore_columns if name],
    )
    if given.answer in given.questions:
        raise table.unclear("cannot have its questions and answers in one column")
    if not table.objects.isdisjoint(given.questions):
        raise table.unclear("has objects in that column. Name one of their fields")
    if turns := _turn_columns(table):
        replies = [i for i, name in enumerate(table.names) if column_names.fold(name) in _REPLIES]
        chosen = given.questions or turns
        ignored = given.ignored + [i for i in replies if i not in given.used]
        return replace(given, questions=chosen, ignored=ignored, are_turns=set(chosen) <= {*turns})
    questions = given.questions or _find_questions(table, given)
    entry, questions = _find_entry(table, given.entry, questions)
    found = replace(given, questions=questions, entry=entry)
    if layout.answer_column is not None:
        return found
    return replace(found, answer=_find_answer(table, found))


def _turn_columns(table: Table) -> list[int]:
    """Of an Alpaca, ShareGPT or OpenAI file, those that hold what the user says."""
    names = [column_names.fold(name) for name in table.names]
    is_alpaca = "instruction" in names and ("input" in names or "output" in names)
    if not is_alpaca and table.named(STANDARD, QUESTION):
        return []

    def has_turns(column: int) -> bool:
        values = (
            parsed(row.value(column)) for row in table.rows if row.value(column) is not ABSENT
        )
        return any(has_known_role(value) and user_turns(value) for value in islice(values, 20))

    # Sets that were joined have rows of several shapes.
    alpaca = [names.index(name) for name in _ALPACA_TURNS if is_alpaca and name in names]
    return alpaca + [i for i in range(table.width) if i not in alpaca and has_turns(i)]


def _find_questions(table: Table, given: Columns) -> list[int]:
    taken = {*given.used, given.count, *given.ignored, *table.objects, *table.named(ANSWER)}
    main = [i for i in table.named(STANDARD, QUESTION) if i not in taken]
    similar = [i for i in _similar_columns(table) if i not in taken]
    if len(main) == 1 or (similar and not main and given.entry is not None):
        return main + similar
    if not main:
        taken |= {*similar, *table.named(ANSWER_LIKE, NEGATIVE)}
        free = [column for column in range(table.width) if column not in taken]
        if similar:
            return _standard_beside_similar(table, free) + similar
        if len(likely := _likely_questions(table, free, given.entry)) == 1:
            return likely
    remedy = "Name it with `Layout.columns`"
    if not table.names and table.grid.delimiter:
        remedy += ", or for one question a line, save the file as .txt without tabs"
    raise table.unclear(f"does not make plain which column holds the questions. {remedy}")


def _similar_columns(table: Table) -> list[int]:
    """With the unnamed ones after them: a template may name only the first of several."""
    found = table.named(SIMILAR)
    for column in table.text_columns() if found else ():
        if column - 1 in found and not table.has_name(column):
            found.append(column)
    return sorted(found)


def _standard_beside_similar(table: Table, free: list[int]) -> list[int]:
    titles = [i for i in table.named(TITLE) if i in free]
    asking = [i for i in table.text_columns() if i in free and _asks(table, i)]
    return next((found for found in (titles, asking) if len(found) == 1), [])


def _likely_questions(table: Table, free: list[int], entry: int | None) -> list[int]:
    """Where no name says which column holds them."""
    texts = [i for i in table.text_columns() if i in free]
    named = [i for i in table.named(TEXT) if i in free]
    if entry is not None and entry in table.named(STANDARD, QUESTION) and len(texts) != 1:
        return [entry]
    # A name such as "content" says less than questions in the column beside it.
    asking = [column for column in texts if _asks(table, column)]
    stands_out = len(asking) == 1 and (len(texts) == 2 or asking[0] in named)
    if stands_out and (len(named) != 1 or named == table.named(BODY)):
        return asking
    as_entry = [i for i in table.text_columns() if i == entry]
    return named or texts or as_entry or (free if table.width == 1 else [])


def _find_entry(
    table: Table, given: int | None, questions: list[int]
) -> tuple[int | None, list[int]]:
    """The column that names each entry, and the questions with a standard one first."""
    entry, standards = given, table.named(STANDARD) or table.named(QUESTION)
    if entry is None and (table.layout.split or {*questions} & {*table.named(SIMILAR)}):
        entry = standards[0] if len(standards) == 1 else None
    if entry is None and len(questions) > 1:
        entry = questions[0]
    # A standard question is a phrasing of its entry. A code or a topic is not.
    if entry is not None and (entry in (*questions, *standards) or _asks(table, entry)):
        questions = [entry, *(column for column in questions if column != entry)]
    # A lone cell is split, and its first phrasing names the entry.
    return None if given is None and questions == [entry] else entry, questions


def _find_answer(table: Table, columns: Columns) -> int | None:
    taken = {*columns.used, columns.count, *columns.ignored}
    texts = [column for column in table.text_columns() if column not in taken]
    likely = [[i for i in table.named(kind) if i in texts] for kind in (ANSWER_LIKE, BODY)]
    # RAGFlow has just two columns, and no header.
    bare = not table.names and table.width == 2 and columns.questions == [0] and texts == [1]
    second = [1] if bare and _asks(table, 0) and not _asks(table, 1) else []
    for candidates in ([i for i in table.named(ANSWER) if i not in taken], *likely, second):
        if candidates:
            return candidates[0] if len(candidates) == 1 else None
    return None


def _asks(table: Table, column: int) -> bool:
    return column_names.mostly_ask(set(table.cells(column, 10 * SAMPLE)))


def content_columns(table: Table, columns: Columns) -> list[int]:
    """Beside the questions, those in which a difference means that a row says something else."""
    aside = {*columns.questions, *columns.matched, *columns.ignored, *table.objects}
    aside |= {i for i, (parent, _) in table.nested.items() if parent in columns.ignored}
    always = {columns.entry, columns.answer, columns.scope, *table.named(SUBJECT, ANSWER_LIKE)}
    return [
        column
        for column in range(table.width)
        if column not in aside and column not in (columns.id, columns.count)
        if not (column not in always and _is_bookkeeping(table, column))
    ]


def _is_bookkeeping(table: Table, column: int) -> bool:
    name = table.nested[column][1][-1] if column in table.nested else table.label(column)
    if column_names.is_a(SUBJECT, name):
        return False
    if column_names.is_bookkeeping(name) or (column == 0 and table.names[:1] == [""]):
        return True
    cells = table.cells(column)
    if not table.names or name == KEY_COLUMN:  # where a number that recurs may be a label
        kinds = (column_names.in_one_series(cells[0], cell) for cell in cells)
        is_date = bool(cells) and len(cells[0]) >= 8 and column_names.is_number(cells[0])
        return all(kinds) and (is_date or len(set(cells)) == len(cells) > 2 or column == 0)
    is_label = set(cells) <= {"0", "1", "-1"} and not column_names.is_a(COUNT, name)
    return not is_label and all(map(column_names.is_number, cells))

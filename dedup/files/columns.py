"""Which columns of a table hold its questions, entries, answers and ids."""

from dataclasses import dataclass

from dedup.files import names
from dedup.files.layout import Layout
from dedup.files.table import Table


@dataclass(frozen=True)
class Columns:
    questions: list[int]  # an entry's standard question comes first
    entry: int | None
    answer: int | None
    id: int | None

    def describe(self, table: Table) -> str:
        roles = {"entries": self.entry, "answers": self.answer, "ids": self.id}
        parts = [f"questions from column {', '.join(map(table.label, self.questions))}"]
        parts += [f"{role} from {table.label(i)}" for role, i in roles.items() if i is not None]
        if table.titles:
            parts.append(f"data from row {table.rows[0].number}")
        return "; ".join(parts)


def choose_columns(table: Table, layout: Layout) -> Columns:
    entry, answer, id = (
        None if name is None else table.column(name)
        for name in (layout.entry_column, layout.answer_column, layout.id_column)
    )
    questions = list(dict.fromkeys(map(table.column, layout.columns)))
    if answer in questions:
        raise table.unclear("cannot have its questions and answers in one column")
    answers = names.matching(table.names, names.ANSWER)
    if answer is None and len(free := set(answers) - {*questions, entry, id}) == 1:
        (answer,) = free
    questions = questions or _plain_questions(table, entry, {answer, id, *answers})

    similar = names.matching(table.names, names.SIMILAR)
    if entry is None and (set(questions) & set(similar) or layout.split):
        standards = _standard_columns(table)
        entry = standards[0] if len(standards) == 1 else None
    if entry is None and len(questions) > 1:
        entry = questions[0]
    if entry is not None and (entry in questions or _holds_questions(table, entry)):
        questions = [entry, *(column for column in questions if column != entry)]
    if entry is not None and questions == [entry] and layout.entry_column is None:
        entry = None  # the cell is split, and its first phrasing names the entry
    return Columns(questions, entry, answer, id)


def _plain_questions(table: Table, entry: int | None, taken: set[int | None]) -> list[int]:
    def named(*kinds: names.Kind) -> list[int]:
        found = [column for kind in kinds for column in names.matching(table.names, kind)]
        return [column for column in found if column not in taken and column != entry]

    main, similar = named(names.STANDARD, names.QUESTION), named(names.SIMILAR)
    if len(main) <= 1 and main + similar:
        return main + similar
    if not main:
        taken = taken | set(names.matching(table.names, names.ANSWER_LIKE))
        texts = [column for column in table.text_columns() if column not in taken]
        others = [column for column in texts if column != entry]
        if entry is not None and entry in _standard_columns(table) and len(others) != 1:
            return [entry]
        only = [0] if table.width == 1 and 0 not in taken else []
        for candidates in (named(names.TEXT), others, texts, only):
            if len(candidates) == 1:
                return candidates
            if candidates:
                break
    remedy = "Name it with `Layout.columns`"
    if not table.names and table.grid.delimiter:
        remedy += ", or for one question a line, save the file as .txt without tabs"
    raise table.unclear(f"does not make plain which column holds the questions. {remedy}")


def _standard_columns(table: Table) -> list[int]:
    standard = names.matching(table.names, names.STANDARD)
    return standard or names.matching(table.names, names.QUESTION)


def _holds_questions(table: Table, column: int) -> bool:
    """A standard question is a phrasing of its entry. A code or a topic is not."""
    cells = set(table.cells(column))
    asking = sum(names.ASKS.search(cell) is not None for cell in cells)
    return column in _standard_columns(table) or asking > len(cells) / 2

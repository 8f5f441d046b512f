"""Which entry of an FAQ a record belongs to."""

from typing import NamedTuple, Protocol


class Question(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def entry(self) -> str | None: ...
    @property
    def answer(self) -> str | None: ...
    @property
    def scope(self) -> str | None: ...


class Entry(NamedTuple):
    """Two rows with one name and two answers, or two scopes, are two entries."""

    name: str
    answer: str | None
    scope: str | None = None


def entry_of(question: Question) -> Entry | None:
    """A plain question with an answer is an entry of its own. One without is in none."""
    if question.entry is None and question.answer is not None:
        return Entry(question.text.strip(), question.answer, question.scope)
    return named_entry(question)


def named_entry(question: Question) -> Entry | None:
    """Only an entry that its file names can have several phrasings."""
    if question.entry is None:
        return None
    return Entry(question.entry, question.answer, question.scope)


def share_entry(a: Question, b: Question) -> bool:
    """Phrasings of one entry are alike on purpose."""
    return a.entry is not None and named_entry(a) == named_entry(b)

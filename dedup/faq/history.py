"""An FAQ keeper's decisions. Each is one step of the index's history, which can be undone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from dedup.amendments import ADDED, Amendment, Amendments, Move, amendments_in
from dedup.config import MAX_ANSWER, PAGE, THRESHOLD, check_texts
from dedup.entries import Entry, entry_of
from dedup.errors import InputError, StaleError
from dedup.faq.paging import Page, page_of
from dedup.results import Step
from dedup.store import Store, View
from dedup.text import accept, check_scope, check_unicode, is_blank, normalise
from dedup.verdicts import check_pair, choose_wording
from dedup_indexer.records import Row, StoredDecision
from dedup_indexer.writer import Writer

BESIDE = 20  # names, by which the FAQ of a new entry is known
_GONE = "This entry has changed since it was shown. Look at it again."


@dataclass(frozen=True)
class Saved:
    step: Step  # that was made or undone
    version: str  # of the history afterwards


class History:
    """`seen` is the `version` of the page that a decision was made from.

    If the history has changed since, the decision raises `StaleError`, and nothing is written.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def steps(self, *, action: str | None = None, offset: int = 0, limit: int = PAGE) -> Page[Step]:
        """The latest first, of one action or of all."""

        def read(view: View) -> Page[Step]:
            steps = [step for step in _steps(view)[::-1] if action in (None, step.action)]
            return page_of(steps, offset, limit, None, view.decisions.version)

        return self._store.read(read)

    def judge(
        self,
        pairs: Iterable[tuple[str, str]],
        verdict: Literal["same", "different", "unsure"],
        *,
        seen: str | None = None,
    ) -> Saved:
        """An unsure pair only leaves the queue."""
        if verdict not in ("same", "different", "unsure"):
            raise InputError(f'A verdict is "same", "different" or "unsure", not {verdict!r}.')
        made = [StoredDecision(verdict, a, b) for a, b in pairs]
        for each in made or [StoredDecision(verdict, "")]:
            check_pair(each.a, each.b or "")
        with self._writing(seen) as (writer, _):
            writer.add_step(verdict, made)
            return self._saved(writer)

    def keep(self, text: str, *, instead_of: Iterable[str] = (), seen: str | None = None) -> Saved:
        """Have this wording kept in its group."""
        with self._writing(seen) as (writer, view):
            choose_wording(
                writer, view.verdicts, view.model, text, check_texts(instead_of), THRESHOLD
            )
            return self._saved(writer)

    def merge(
        self, source: Entry, target: Entry, answer: str | None, *, seen: str | None = None
    ) -> Saved:
        """Make two entries one, under the target's name and with this answer."""
        merged = Entry(target.name, _accept_answer(answer), target.scope)
        moves = [Move(source, None, merged), Move(target, None, merged)]
        with self._writing(seen) as (writer, view):
            _phrasings(view, source, target)
            return self._amend(
                writer, "merge", Amendment([source, target], moves), source.name, target.name
            )

    def move(
        self, text: str, source: Entry, target: Entry | None, *, seen: str | None = None
    ) -> Saved:
        """Move a phrasing to another entry, or with no target, delete it."""
        entries, text = [source, target] if target else [source], text.strip()
        with self._writing(seen) as (writer, view):
            own = _phrasings(view, *entries)[source]
            # With its other spellings, which would clash just as it does.
            leaving = [each for each in own if normalise(each) == normalise(text)]
            if not leaving:
                raise StaleError(_GONE)
            moves = [Move(source, each, target) for each in leaving]
            rest = [each for each in own if each not in leaving]
            if (
                not rest or source.name in leaving
            ):  # the next phrasing becomes its standard question
                moves.append(Move(source, None, source._replace(name=rest[0]) if rest else None))
            moves += [Move(target, None, target)] if target else []
            action, other = ("move", target.name) if target else ("delete", source.name)
            return self._amend(writer, action, Amendment(entries, moves), text, other)

    def keep_both(self, a: Entry, b: Entry, *, seen: str | None = None) -> Saved:
        """Both entries are right, so they are no conflict, and are never merged."""
        with self._writing(seen) as (writer, view):
            _phrasings(view, a, b)
            return self._amend(writer, "keep both", Amendment([a, b], []), a.name, b.name)

    def add(self, text: str, target: Entry, *, seen: str | None = None) -> Saved:
        """Add a phrasing to an entry."""
        text = _one_line(text)
        # Moving an entry onto itself names it, where it was a plain question with an answer.
        moves = [Move(None, text, target), Move(target, None, target)]
        with self._writing(seen) as (writer, view):
            _phrasings(view, target)
            return self._amend(writer, "add", Amendment([target], moves), text, target.name)

    def start(
        self,
        text: str,
        answer: str | None = None,
        *,
        scope: str | None = None,
        seen: str | None = None,
    ) -> Saved:
        """Start an entry with this question."""
        check_scope(scope, "The entry")
        entry = Entry(_one_line(text), _accept_answer(answer), scope or None)
        with self._writing(seen) as (writer, view):
            records = [each.record for _, each in view.entry_records()]
            if any(
                e and (e.name, e.scope) == (entry.name, entry.scope) for e in map(entry_of, records)
            ):
                raise InputError("The FAQ has an entry of this name already.")
            written = (
                entry_of(each.record)
                for _, each in view.reader.entry_records()
                if each.record.source != ADDED
            )
            names = list(dict.fromkeys(each.name for each in written if each))
            started = Amendment(
                [], [Move(None, entry.name, entry)], names[:: 1 + len(names) // BESIDE]
            )
            return self._amend(writer, "start", started, entry.name)

    def dismiss(self, text: str, *, seen: str | None = None) -> Saved:
        """Leave a log's question out of the list, and out of `merge`."""
        accept(text, "The question")
        with self._writing(seen) as (writer, _):
            writer.add_step("dismiss", [StoredDecision("dismiss", text.strip())])
            return self._saved(writer)

    def undo(self, step: int, *, seen: str | None = None) -> Saved:
        """Any step, unless a later one builds on it."""
        with self._writing(seen) as (writer, view):
            steps = {each.id: each for each in _steps(view)}
            if step not in steps:
                raise StaleError("This step has been undone already.")
            own = [each for each in view.decisions.stored if each.step == step]
            if later := _built_on(view, step):
                raise InputError(
                    f"A later step builds on this one: {steps[later].texts[0]}. Undo that first."
                )
            if own[0].kind == "teach":
                if any(each.kind == "teach" and each.step > step for each in view.decisions.stored):
                    raise InputError("The model was taught again later. Undo that first.")
                self._store.move_to(writer, own[0].details)
            writer.remove_lines(ADDED, step)
            writer.remove_decisions(each.id for each in own)
            return Saved(steps[step], writer.last_decision())

    @contextmanager
    def _writing(self, seen: str | None) -> Iterator[tuple[Writer, View]]:
        with self._store.write() as writer:
            if seen is not None and seen != writer.last_decision():
                raise StaleError(
                    "Something else was decided meanwhile, perhaps in another tab, so this was not "
                    "saved. Look again, and decide again."
                )
            yield writer, self._store.view_in(writer)

    def _amend(
        self, writer: Writer, action: str, amendment: Amendment, a: str, b: str | None = None
    ) -> Saved:
        step = writer.add_step(action, [StoredDecision("amend", a, b, None, amendment.to_json())])
        for source, text, entry in amendment.moves:
            if source is None and text and entry:
                row = Row(
                    text, normalise(text), step, None, entry.name, entry.answer, None, entry.scope
                )
                writer.append(ADDED, [row], self._store.encoder(writer))
        return self._saved(writer)

    def _saved(self, writer: Writer) -> Saved:
        id, action, time = writer.steps()[-1]
        return Saved(_step(id, action, time, writer.decisions(id), False), writer.last_decision())


def _steps(view: View) -> list[Step]:
    made = defaultdict(list)
    for each in view.decisions.stored:
        made[each.step].append(each)
    in_force = view.amendments.in_force
    return [
        _step(
            id,
            action,
            time,
            made[id],
            made[id][0].kind in ("amend", "retired") and id not in in_force,
        )
        for id, action, time in view.reader.steps()
    ]


def _step(
    id: int, action: str, time: str | None, made: Sequence[StoredDecision], lapsed: bool
) -> Step:
    first = made[0]
    texts = [first.a, first.b] if first.b and action != "keep" else [first.a]
    return Step(id, action, texts, 1 if action == "keep" else len(made), time, lapsed)


def _phrasings(view: View, *entries: Entry) -> dict[Entry, list[str]]:
    """Of entries that must be distinct, still there, and in one scope."""
    if len(set(entries)) < len(entries) or len({entry.scope for entry in entries}) > 1:
        raise InputError("This needs two different entries of one scope.")
    found = defaultdict(list)
    for _, (_, _, record) in view.entry_records():
        if (entry := entry_of(record)) and entry in entries:
            found[entry].append(record.text.strip())
    if len(found) < len(entries):
        raise StaleError(_GONE)
    return found


def _built_on(view: View, step: int) -> int | None:
    """The latest step that would lapse, or miss its phrasing, without this one."""
    stored = amendments_in(view.decisions.stored)
    if (undone := stored.pop(step, None)) is None:
        return None
    rest = Amendments(stored, (each.record for _, each in view.reader.entry_records()))
    brought = {(move.target, move.text) for move in undone.moves if move.text}
    later = (
        number
        for number, each in view.amendments.in_force.items()
        if number > step
        if number not in rest.in_force or any((m.source, m.text) in brought for m in each.moves)
    )
    return max(later, default=None)


def _one_line(text: str) -> str:
    accept(text, "The question")
    return " ".join(text.split())


def _accept_answer(answer: str | None) -> str | None:
    if answer is None or is_blank(answer):
        return None
    check_unicode(answer, "The answer")
    if len(answer) > MAX_ANSWER:
        raise InputError(f"The answer: an answer is text of at most {MAX_ANSWER:,} characters.")
    return answer.strip()

"""Which rows of a table go. One goes only if nothing of it is lost, and no other row needs it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dedup.cleaning.contents import FURTHER_ROWS, Content, Contents, differing
from dedup.cleaning.judge import Clusters, Groups, Judge
from dedup.files.cells import answer_text
from dedup.files.questions import QuestionSheet, TableRow, with_matched
from dedup.files.rewrite import RowKey
from dedup.text import check_unicode, is_blank, normalise
from dedup_indexer.records import Row

NEEDED = "(a picture or a formula)"
OTHER_PHRASINGS = "(another phrasing)"


class Original(NamedTuple):
    """What a row duplicates."""

    text: str
    sheet: str | None
    line: int
    score: float | None  # None where one only stands inside the other
    source: str | None = None  # where that is not the row's own file
    contained: str | None = None
    kept_by: Sequence[str] = ()  # why the row stays all the same


@dataclass
class Outcome:
    removed: dict[RowKey, Original] = field(default_factory=dict)
    conflicts: dict[RowKey, Original] = field(default_factory=dict)  # duplicates that stay


class Phrasings:
    """The questions of some sheets, of any length. A place is a phrasing's number."""

    def __init__(
        self, sheets: Sequence[QuestionSheet], pinned: Collection[RowKey] = (), joined: bool = False
    ) -> None:
        """With `joined`, a column that must match is part of the text, as it is in an index."""
        self.rows: list[Row] = []
        self.owners: list[tuple[Contents, TableRow]] = []
        self._pinned = pinned
        for sheet in sheets:
            contents = Contents(sheet)
            for row in sheet.rows:
                for text in with_matched(sheet, row) if joined else row.phrasings:
                    check_unicode(text, sheet.table.place(row.line.number))
                    self.rows.append(sheet.row_for_store(row, text, normalise(text)))
                    self.owners.append((contents, row))

    def key(self, place: int) -> RowKey:
        return self.rows[place].sheet, self.rows[place].line

    def original(self, place: int, score: float) -> Original:
        return Original(self.rows[place].text, *self.key(place), score)

    def is_one_of_several(self, place: int) -> bool:
        """Whether its row has, or has columns for, other phrasings."""
        contents, row = self.owners[place]
        has_columns = len(contents.sheet.columns.questions) > 1 and not row.turns
        return has_columns or len(row.phrasings) > 1

    def needed_by(self, place: int) -> list[str]:
        contents, row = self.owners[place]
        is_parent, is_pinned = row.line.number in contents.parents, self.key(place) in self._pinned
        return [FURTHER_ROWS] * is_parent + [NEEDED] * is_pinned

    def outcome(self, originals: dict[int, Original]) -> Outcome:
        """Given what each duplicate phrasing duplicates, and any reason for it to stay."""
        places, outcome = defaultdict(list), Outcome()
        for place in sorted(originals):
            places[self.key(place)].append(place)
        for key, own in places.items():
            first = next((originals[p] for p in own if originals[p].kept_by), originals[own[0]])
            has_others = len(own) < len(self.owners[own[0]][1].phrasings)
            if reasons := first.kept_by or [OTHER_PHRASINGS] * has_others or self.needed_by(own[0]):
                outcome.conflicts[key] = first._replace(kept_by=reasons)
            else:
                outcome.removed[key] = first
        return outcome


@dataclass(frozen=True)
class RowCleaner:
    phrasings: Phrasings
    judge: Judge

    def run(self) -> Outcome:
        originals: dict[int, Original] = {}
        for head, members in self._groups.items():
            for place, score, _ in members:
                reasons = differing(self._contents[place], self._contents[head])
                originals[place] = self.phrasings.original(head, score)._replace(kept_by=reasons)
            staying = [place for place, *_ in sorted(members) if originals[place].kept_by]
            originals |= self._among(staying)
        self._check_parts(originals)
        self._keep_phrasings(originals)
        self._keep_originals(originals)
        return self.phrasings.outcome(originals)

    def _among(self, places: list[int]) -> dict[int, Original]:
        """Rows that differ from their group's first may still duplicate each other."""
        alike = defaultdict(list)
        for place in places:
            alike[self._contents[place]].append(place)
        groups = (self._clusters.groups(own) for own in alike.values() if len(own) > 1)
        return {
            member.place: self.phrasings.original(head, member.score)
            for own in groups
            for head, members in own.items()
            for member in members
        }

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters(self.phrasings.rows, self.judge)

    @cached_property
    def _groups(self) -> Groups:
        return self._clusters.all_groups()

    @cached_property
    def _contents(self) -> dict[int, Content]:
        """Of each grouped row. A column that must match stands as the text that its group keeps."""
        places = [p for head, own in self._groups.items() for p in (head, *(m.place for m in own))]
        matched = list(dict.fromkeys(cell for p in places for cell in self._matched(p).items()))
        rows = [Row(text, normalise(text), 0, scope=name) for name, text in matched]
        groups = Clusters(rows, self.judge).all_groups()
        kept = {matched[m.place]: matched[head] for head, own in groups.items() for m in own}
        return {
            place: self.phrasings.owners[place][0].of(self.phrasings.owners[place][1])
            | {kept.get(cell, cell) for cell in self._matched(place).items()}
            for place in places
        }

    def _matched(self, place: int) -> dict[str, str]:
        contents, row = self.phrasings.owners[place]
        table, columns = contents.sheet.table, contents.sheet.columns.matched
        cells = ((table.label(column), answer_text(row.line.value(column))) for column in columns)
        return {name: text for name, text in cells if not is_blank(text)}

    def _check_parts(self, originals: dict[int, Original]) -> None:
        """Each turn, and each column that must match, has to be a duplicate by itself."""
        phrasings, pairs = self.phrasings, []
        places = {phrasings.key(place): place for place in self._contents}
        for place, original in list(originals.items()):
            other = places[original.sheet, original.line]
            ours, theirs = (phrasings.owners[p][1].turns for p in (place, other))
            if original.kept_by or (original.score == 1 and not self._matched(place)):
                continue
            if len(ours) != len(theirs) and original.score != 1:
                del originals[place]
                continue
            matched = (self._matched(p).values() for p in (place, other))
            pairs += [(place, pair) for pair in zip(*matched, strict=False)]
            if len(ours) > 1 and original.score != 1:
                pairs += [(place, pair) for pair in zip(ours, theirs, strict=True)]
        passed = self.judge.are_duplicates([pair for _, pair in pairs])
        for (place, _), is_duplicate in zip(pairs, passed, strict=True):
            if not is_duplicate:
                originals.pop(place, None)

    def _keep_phrasings(self, originals: dict[int, Original]) -> None:
        """An entry's phrasings are alike on purpose, so one goes only if it is written twice."""
        phrasings, firsts = self.phrasings, dict[Hashable, int]()
        for place in filter(phrasings.is_one_of_several, sorted(self._contents)):
            written = phrasings.rows[place]
            key = self.judge.verdicts.key(written.text, written.normalised)
            first = firsts.setdefault((self._contents[place], written.scope, key), place)
            if phrasings.key(first) != phrasings.key(place):
                originals[place] = phrasings.original(first, 1.0)
            elif place in originals and not originals[place].kept_by:
                del originals[place]

    def _keep_originals(self, originals: dict[int, Original]) -> None:
        """A row that has become another's original must itself stay."""
        going = {place: own for place, own in originals.items() if not own.kept_by}
        needed = {(own.sheet, own.line) for own in going.values()}
        for place in going:
            if self.phrasings.key(place) in needed:
                del originals[place]

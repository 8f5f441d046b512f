"""Where each phrasing of an FAQ's file belongs after `merge`, and the edits that put it there."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from dedup.amendments import Amendments, amendments_in
from dedup.cleaning.contents import differing
from dedup.cleaning.rows import NEEDED
from dedup.config import MAX_LENGTH
from dedup.entries import Entry, entry_of
from dedup.faq.changes import Change
from dedup.faq.conflicts import Clashes
from dedup.faq.placing import Block, Placer
from dedup.files.rewrite import RowKey
from dedup.store import Decisions
from dedup.text import normalise
from dedup.verdicts import Key
from dedup_indexer.records import Record, Row

log = logging.getLogger("dedup")

ANSWER, VERDICT, INDIRECT = "(the answer)", "(a verdict)", "(a third entry)"


@dataclass
class Phrasing:
    text: str
    block: Block | None  # where the file has it
    entry: Entry | None  # where the user's decisions put it
    times: int | None = None


class Plan:
    """It starts from the user's decisions."""

    def __init__(self, blocks: Sequence[Block], decisions: Decisions) -> None:
        stored, self._verdicts = amendments_in(decisions.stored), decisions.verdicts
        self._amendments = Amendments(stored, (_record("", block) for block in blocks))
        if lapsed := len(stored) - len(self._amendments.in_force):
            log.info(f"Decisions on entries that this file does not have: {lapsed:,}.")
        self.phrasings = [
            Phrasing(text, block, self._amended(_record(text, block)))
            for block in blocks
            for text in block.phrasings
        ]
        added = self._amendments.additions()
        self.phrasings += [Phrasing(each.text, None, self._amended(each)) for each in added]
        # The entry that each block has become, apart from single phrasings that moved.
        self._successors = {block: self._amended(_record("", block)) for block in blocks}
        self._blocks: dict[Entry | None, list[Block]] = defaultdict(list)
        for block, entry in self._successors.items():
            self._blocks[entry].append(block)
        self._merged: dict[Entry | None, Entry] = {}

    def _amended(self, record: Record) -> Entry | None:
        amended = self._amendments.apply(record)
        return entry_of(amended) if amended else None

    def final(self, entry: Entry | None) -> Entry | None:
        return self._merged.get(entry, entry)

    def entries(self) -> set[Entry]:
        return set(filter(None, (self.final(each.entry) for each in self.phrasings)))

    def rows(self) -> list[Row]:
        """For a search among the entries."""
        return [
            Row(each.text, normalise(each.text), line, None, *entry[:2], scope=entry.scope)
            for line, each in enumerate(self.phrasings)
            if (entry := each.entry) and len(each.text) <= MAX_LENGTH
        ]

    def merge_duplicates(self, clashes: Clashes, pinned: Collection[RowKey]) -> list[Change]:
        """An entry joins an earlier one that it duplicates directly, if nothing of it is lost.

        Returns the pairs that are kept apart.
        """
        keys: dict[Entry | None, set[Key]] = defaultdict(set)
        for each in self.phrasings:
            keys[each.entry].add(self._verdicts.key_of(each.text))
        apart, targets = [], set()
        for (x, y), pairs in sorted(clashes.items(), key=lambda each: each[1][0].b.line):
            if self._amendments.are_both_right(x, y):
                continue
            reasons = self._losses(x, y, pinned)
            if any(other in keys[x] for key in keys[y] for other in self._verdicts.kept_apart(key)):
                reasons.append(VERDICT)
            if reasons or x in self._merged or y in self._merged or y in targets:
                apart.append((x, y, pairs[0], reasons or [INDIRECT]))
            else:
                self._merged[y] = x
                keys[x] |= keys[y]
                targets.add(x)
        return [
            Change("kept apart", pair.b.text, self._first(y), self._first(x), x.name)._replace(
                score=pair.score, reasons=reasons
            )
            for x, y, pair, reasons in apart
            if self.final(x) != self.final(y)
        ]

    def _first(self, entry: Entry) -> Block | None:
        return next(iter(self._blocks[entry]), None)

    def _losses(self, target: Entry, source: Entry, pinned: Collection[RowKey]) -> list[str]:
        contents = [block.content for block in self._blocks[target]] or [frozenset()]
        lost = [ANSWER] if target.answer != source.answer or target.answer is None else []
        for block in self._blocks[source]:
            lost += [] if block.content in contents else differing(block.content, contents[0])
            lost += [NEEDED] * any((block.place[0], r.line.number) in pinned for r in block.rows)
        return list(dict.fromkeys(lost))

    def place(self, placer_of_new: Placer) -> list[Change]:
        """Hands the edits to each sheet's placer, and returns what they change."""
        homes, changes = self._homes(), []
        leaving: dict[Block | None, set[str]] = defaultdict(set)
        arriving: dict[Block | Entry, list[str]] = defaultdict(list)
        for each, entry, home, is_new in self._movers(homes):
            leaving[each.block].add(each.text)
            if entry and is_new:
                arriving[home or entry].append(each.text)
            if each.block or is_new:
                name, kind = entry.name if entry else None, self._kind(each, entry, home)
                changes.append(Change(kind, each.text, each.block, home, name, each.times))
        for block, successor in self._successors.items():
            if (entry := self.final(successor)) is None or block not in homes[entry]:
                block.placer.remove(block)
                continue
            if entry.answer != block.entry.answer:
                changes.append(Change("answer replaced", entry.name, block, block, entry.name))
            for line in block.placer.update(block, entry, leaving[block], arriving[block]):
                changes.append(
                    Change("repeated row", entry.name, block, block, entry.name, line=line)
                )
        for target, texts in arriving.items():
            if isinstance(target, Entry):
                placer_of_new.append(target, texts)
        return changes

    def _movers(
        self, homes: dict[Entry, list[Block]]
    ) -> Iterator[tuple[Phrasing, Entry | None, Block | None, bool]]:
        """Each phrasing that is not at home, its entry, its new block, and whether that lacks it."""
        movers, known = [], set[tuple[Block | Entry | None, str]]()
        for each in self.phrasings:
            entry = self.final(each.entry)
            if each.block in (own := homes.get(entry, []) if entry else []):
                known.add((each.block, normalise(each.text)))
            else:
                alike = (
                    block for block in own if each.block and block.content == each.block.content
                )
                movers.append((each, entry, next(alike, own[0] if own else None)))
        for each, entry, home in movers:
            key = home or entry, normalise(each.text)
            yield each, entry, home, entry is not None and key not in known
            known.add(key)

    def _kind(self, phrasing: Phrasing, entry: Entry | None, home: Block | None) -> str:
        if entry is None:
            return "deleted"
        if phrasing.block is None:
            return "added" if home else "new entry"
        return "merged" if self.final(self._successors[phrasing.block]) == entry else "moved"

    def _homes(self) -> dict[Entry, list[Block]]:
        """The blocks that stay for each entry: those of the one that it is named after."""
        joined: dict[Entry, dict[Entry, list[Block]]] = defaultdict(lambda: defaultdict(list))
        for block, successor in self._successors.items():
            if entry := self.final(successor):
                joined[entry][block.entry].append(block)

        def likeness(entry: Entry, blocks: list[Block]) -> tuple[bool, ...]:
            old, has_name = blocks[0].entry, entry.name in blocks[0].phrasings
            return old.name == entry.name, has_name, old.answer == entry.answer

        return {e: max(own.values(), key=lambda b: likeness(e, b)) for e, own in joined.items()}


def _record(text: str, block: Block) -> Record:
    return Record(0, text, "", 0, None, *block.entry)

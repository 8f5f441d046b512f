"""Where each phrasing of an FAQ's file belongs after `merge`, and the edits that put it there."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from dedup.amendments import Amendments, amendments_in
from dedup.cleaning.contents import Content, differing
from dedup.cleaning.rows import NEEDED
from dedup.config import MAX_LENGTH
from dedup.entries import Entry, entry_of
from dedup.faq.changes import Change
from dedup.faq.conflicts import Clashes
from dedup.faq.placing import Block, Placer
from dedup.store import Decisions
from dedup.text import normalise
from dedup.verdicts import Key
from dedup_indexer.records import Record, Row

log = logging.getLogger("dedup")

ANSWER, VERDICT = "(the answer)", "(a verdict)"
_NOTHING: Content = frozenset()

Homes = dict[Entry | None, list[Block]]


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

    def merge_duplicates(self, clashes: Clashes) -> list[Change]:
        """An entry joins an earlier one that it duplicates, if nothing of it is lost.

        Returns the pairs that are kept apart.
        """
        keys: dict[Entry | None, set[Key]] = defaultdict(set)
        for each in self.phrasings:
            keys[each.entry].add(self._verdicts.key_of(each.text))
        order = {entry: place for place, entry in enumerate(keys)}
        members = {entry: [entry] for entry in keys if entry}
        apart = []
        for (a, b), pairs in sorted(clashes.items(), key=lambda each: -each[1][0].score):
            x, y = sorted((self._merged.get(a, a), self._merged.get(b, b)), key=order.__getitem__)
            both = product(members[x], members[y])
            if x == y or any(self._amendments.are_both_right(*pair) for pair in both):
                continue
            reasons = self._losses(x, y)
            apart_from = (other for key in keys[y] for other in self._verdicts.kept_apart(key))
            # A mark names its entry, and would be lost with it.
            if not keys[x].isdisjoint(apart_from) or self._amendments.is_marked(y):
                reasons.append(VERDICT)
            if reasons:
                apart.append((a, b, pairs[0], reasons))
                continue
            self._merged |= dict.fromkeys(members[y], x)
            members[x] += members[y]
            keys[x] |= keys[y]
        return [
            Change("kept apart", pair.b.text, self._first(b), self._first(a), a.name)._replace(
                score=pair.score, reasons=reasons
            )
            for a, b, pair, reasons in sorted(apart, key=lambda each: order[each[1]])
            if self.final(a) != self.final(b)
        ]

    def _first(self, entry: Entry) -> Block | None:
        return next(iter(self._blocks[entry]), None)

    def _losses(self, target: Entry, source: Entry) -> list[str]:
        """The names of what would be lost, or would change its meaning, if the two were one."""
        ours, theirs = (
            [b.content for b in self._blocks[e]] or [_NOTHING] for e in (target, source)
        )
        lost = [ANSWER] if target.answer != source.answer or target.answer is None else []
        for content in theirs:
            lost += [] if content in ours else differing(content, ours[0])
        lost += [NEEDED] * any(block.is_pinned for block in self._blocks[source])
        return list(dict.fromkeys(lost))

    def place(self, placer_of_new: Placer) -> list[Change]:
        """Hands the edits to each sheet's placer, and returns what they change."""
        homes, changes = self._homes(), []
        texts: dict[Block | Entry, list[str]] = defaultdict(list)
        for each in self.phrasings:
            if each.block and each.block in homes.get(self.final(each.entry), ()):
                texts[each.block].append(each.text)
        for each, entry, home, is_new in self._movers(homes):
            if entry and is_new:
                texts[home or entry].append(each.text)
            if each.block or is_new:
                name, kind = entry.name if entry else None, self._kind(each, entry, home)
                changes.append(Change(kind, each.text, each.block, home, name, each.times))
        for block, successor in self._successors.items():
            if (entry := self.final(successor)) and block in homes[entry]:
                changes += _update(block, entry, texts[block])
                if entry.name != block.entry.name:
                    changes.append(Change("renamed", entry.name, block, block, entry.name))
            else:
                block.placer.remove(block)
        for target, own in texts.items():
            if isinstance(target, Entry):
                placer_of_new.append(target, own)
        return changes

    def _movers(self, homes: Homes) -> Iterator[tuple[Phrasing, Entry | None, Block | None, bool]]:
        """Each phrasing that moves, its entry, its new block, and whether that lacks it."""
        movers, known = [], set[tuple[Block | Entry | None, str]]()
        for each in self.phrasings:
            own = homes.get(entry := self.final(each.entry), [])
            if each.block in own:
                known.add((each.block, normalise(each.text)))
                continue
            alike = [block for block in own if each.block and block.content == each.block.content]
            movers.append((each, entry, next(iter(alike or own), None)))
        for each, entry, home in movers:
            key = home or entry, normalise(each.text)
            is_new = entry is not None and key not in known
            yield each, entry, home, is_new
            known.add(key)

    def _kind(self, phrasing: Phrasing, entry: Entry | None, home: Block | None) -> str:
        if entry is None:
            return "deleted"
        if phrasing.block is None:
            return "added" if home else "new entry"
        return "merged" if self.final(self._successors[phrasing.block]) == entry else "moved"

    def _homes(self) -> Homes:
        """The blocks that stay for each entry: its own, and not those that were merged into it."""
        own: Homes = defaultdict(list)
        stand_ins: Homes = {}  # for an entry that was started on the page, and so has no rows
        absorbed = self._absorbed()
        for block, successor in self._successors.items():
            if (entry := self.final(successor)) is None:
                continue
            if entry == successor and block not in absorbed:
                own[entry].append(block)
            stand_ins.setdefault(entry, [block])
        return stand_ins | own

    def _absorbed(self) -> set[Block]:
        """The blocks of each entry that the user merged into another."""
        holders: dict[Entry | None, list[Block]] = defaultdict(list)
        for block in self._successors:
            holders[block.entry].append(block)
        absorbed = set()
        for _, moves, _ in self._amendments.in_force.values():
            whole = [(m.target, holders.pop(m.source, [])) for m in moves if m.text is None]
            if moves and moves[0].text is None:  # only a merge begins by moving a whole entry
                absorbed |= set(whole[0][1])
            for target, blocks in whole:
                holders[target] += blocks
        return absorbed


def _update(block: Block, entry: Entry, texts: list[str]) -> list[Change]:
    change = Change("answer replaced", entry.name, block, block, entry.name)
    repeats = block.placer.update(block, entry, texts)
    replaced = [change] if entry.answer != block.entry.answer else []
    return replaced + [change._replace(kind="repeated row", line=line) for line in repeats]


def _record(text: str, block: Block) -> Record:
    return Record(0, text, "", 0, None, *block.entry)

"""What the review lists: groups, conflicts and the topics of a log, with the pairs to judge."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from dedup.config import REVIEW_BAND, Progress
from dedup.entries import share_entry
from dedup.faq.conflicts import find_conflicts
from dedup.faq.log import Topic, most_asked
from dedup.faq.workspace import log_rows
from dedup.grouping.groups import Corpus, Grouper, Grouping, rank_groups
from dedup.model.model import Model
from dedup.results import Conflict, Group, RecordPair
from dedup.store import View
from dedup.text import normalise
from dedup.verdicts import Key, Verdicts

T = TypeVar("T")


class KeyedPair(NamedTuple):
    pair: RecordPair
    keys: tuple[Key, Key]  # by which verdicts know its texts


class Findings(NamedTuple, Generic[T]):
    items: list[T]
    contents: list[str]  # of each item, normalised, for the filter
    pairs: list[KeyedPair]  # least certain first


def find_groups(view: View, threshold: float, progress: Progress) -> Findings[Group]:
    corpus = Corpus.of_index(view)
    found = Grouper(corpus, view.model, view.verdicts, threshold).group(progress)
    groups = [g for g in rank_groups(corpus, found.members, threshold) if g.duplicates]
    key_of = dict(zip(corpus.raw, corpus.keys, strict=True))
    contents = [
        "\n".join({key_of[r.text].normalised for r in (g.keep, *g.duplicates)}) for g in groups
    ]
    pairs = [
        KeyedPair(pair, (key_of[pair.a.text], key_of[pair.b.text]))
        for pair in _joined_or_missed(corpus, found, view.model, progress)
        if pair.score >= threshold - REVIEW_BAND
    ]
    return Findings(groups, contents, _to_judge(pairs, threshold))


def find_topics(view: View, threshold: float, progress: Progress) -> Findings[Topic]:
    topics = most_asked(log_rows(view), view.model, Verdicts(), threshold, progress)
    contents = [
        "\n".join([topic.row.normalised, *map(normalise, topic.others)]) for topic in topics
    ]
    return Findings(topics, contents, [])


def find_conflicting(view: View, threshold: float, progress: Progress) -> Findings[Conflict]:
    key_of, has_entries = view.verdicts.key_of, any(view.reader.entry_records())
    found = find_conflicts(view, threshold, progress) if has_entries else []
    pairs = [[KeyedPair(p, (key_of(p.a.text), key_of(p.b.text))) for p in c.pairs] for c in found]
    contents = [
        "\n".join(
            [*map(normalise, conflict.entries), *(key.normalised for p in own for key in p.keys)]
        )
        for conflict, own in zip(found, pairs, strict=True)
    ]
    to_judge = _to_judge([pair for own in pairs for pair in own], threshold)
    return Findings(found, contents, to_judge)


def _joined_or_missed(
    corpus: Corpus, found: Grouping, model: Model, progress: Progress
) -> Iterator[RecordPair]:
    a, b = ([corpus.keys[pair[side]].normalised for pair in found.near_misses] for side in (0, 1))
    scored = dict(zip(found.near_misses, model.scores(a, b, progress).tolist(), strict=True))
    joined = {(head, m.place): m.score for head, own in found.members.items() for m in own}
    places = list({place for pair in (*joined, *scored) for place in pair})
    records = dict(zip(places, corpus.records(places), strict=True))
    for (x, y), score in (joined | scored).items():
        yield RecordPair(records[x], records[y], score)


def _to_judge(pairs: list[KeyedPair], threshold: float) -> list[KeyedPair]:
    """Each pair of texts once, unless they are equal or belong to one entry."""
    distinct = {
        frozenset(keys): KeyedPair(pair, keys)
        for pair, keys in reversed(pairs)
        if keys[0] != keys[1] and not share_entry(pair.a, pair.b)
    }
    return sorted(distinct.values(), key=lambda p: (abs(p.pair.score - threshold), p.keys))

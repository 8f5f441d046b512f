"""A user's training data: a held-out split that shares no text, and pairs mined from neighbours."""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from dedup.config import THRESHOLD, Progress
from dedup.errors import InputError
from dedup.evaluation import retrieval
from dedup.evaluation.evaluate import EvalSet
from dedup.evaluation.retrieval import neighbours
from dedup.files.labelled import Examples, LabelledPair, Phrasing
from dedup.graph import components
from dedup.model.model import Matcher, Model

log = logging.getLogger("dedup")

FEWEST_OF_EACH_LABEL = 10
FEWEST_PHRASINGS = 20
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 5000
LEAST_HELD_OUT = 30  # or a fifth, where there is little

PARTNERS = 4  # of each label, for each phrasing
DEPTH = 100


def check_enough(examples: Examples) -> None:
    """One kind of labelled example must be enough to learn from, if any is given."""
    _drop_contradictions(examples)
    labels = Counter(pair.same for pair in set(examples.pairs))
    same, different = labels[True], labels[False]
    sizes = Counter(phrasing.entry for phrasing in retrieval.distinct(examples.phrasings))
    phrasings = sum(size for size in sizes.values() if size > 1)
    if min(same, different) >= FEWEST_OF_EACH_LABEL or (
        len(sizes) > 1 and phrasings >= FEWEST_PHRASINGS
    ):
        return
    if sizes:
        raise InputError(
            f"Training needs two entries, and {FEWEST_PHRASINGS} phrasings in entries that have "
            f"several. There are {len(sizes):,} and {phrasings:,}. Add more."
        )
    if examples.pairs:
        raise InputError(
            f"Training needs at least {FEWEST_OF_EACH_LABEL} of each label. There are {same:,} "
            f"pairs that are duplicates and {different:,} that are not. Add more."
        )


def _drop_contradictions(examples: Examples) -> None:
    labels = defaultdict(set)
    for pair in examples.pairs:
        labels[frozenset(pair[:2])].add(pair.same)
    if both := sum(len(own) > 1 for own in labels.values()):
        log.warning(f"Left out {both:,} pairs that are labelled both as duplicates and as not.")
        examples.pairs = [pair for pair in examples.pairs if len(labels[frozenset(pair[:2])]) == 1]
        if not examples.all_texts():
            raise InputError("Every pair has both labels, so nothing is left to learn from.")


def hold_out(examples: Examples) -> tuple[Examples, EvalSet]:
    phrasings = retrieval.distinct(examples.phrasings)
    queries = _held_phrasings(phrasings)
    pairs = _held_pairs(examples.pairs)
    rest = without(examples, {*(q.text for q in queries), *(t for pair in pairs for t in pair[:2])})
    asked = set(queries)
    return rest, EvalSet(pairs, queries, [p for p in phrasings if p not in asked])


def without(examples: Examples, texts: Collection[str]) -> Examples:
    return Examples(
        [pair for pair in examples.pairs if pair.a not in texts and pair.b not in texts],
        [phrasing for phrasing in examples.phrasings if phrasing.text not in texts],
        [text for text in examples.texts if text not in texts],
    )


def _quota(count: int) -> int:
    least = min(LEAST_HELD_OUT, math.ceil(count / 5))
    return min(MOST_HELD_OUT, max(least, math.ceil(HELD_OUT_SHARE * count)))


def _held_phrasings(phrasings: Sequence[Phrasing]) -> list[Phrasing]:
    """Every entry keeps at least half of its own."""
    sizes = Counter(phrasing.entry for phrasing in phrasings)
    spare = {entry: size // 2 for entry, size in sizes.items() if len(sizes) > 1}
    quota = _quota(sum(size for size in sizes.values() if size > 1))
    held: list[Phrasing] = []
    for phrasing in random.Random(0).sample(phrasings, len(phrasings)):
        if spare.get(phrasing.entry) and len(held) < quota:
            spare[phrasing.entry] -= 1
            held.append(phrasing)
    return held


def _held_pairs(pairs: Sequence[LabelledPair]) -> list[LabelledPair]:
    """Pairs that share a text go together, so that few others must be dropped."""
    distinct = list({frozenset(pair[:2]): pair for pair in pairs}.values())
    counts = Counter(pair.same for pair in distinct)
    if min(counts[True], counts[False]) < FEWEST_OF_EACH_LABEL / 2:
        return []
    quota = _quota(len(distinct))
    held: list[LabelledPair] = []
    lacking = {same: math.ceil(quota * count / len(distinct) / 2) for same, count in counts.items()}
    # One huge family would fill the quota alone, and stand for nothing else.
    for family in sorted(_families(distinct), key=lambda family: len(family) > quota / 4):
        for pair in family:
            if len(held) < quota or lacking[pair.same] > 0:
                held.append(pair)
                lacking[pair.same] -= 1
    return held


def _families(pairs: list[LabelledPair]) -> Iterator[list[LabelledPair]]:
    """Pairs that shared texts connect, in random order, each from one pair outwards."""
    holding = defaultdict(list)
    for pair in pairs:
        holding[pair.a].append(pair)
        holding[pair.b].append(pair)
    shuffled = random.Random(0).sample(pairs, len(pairs))
    return components(shuffled, lambda pair: holding.pop(pair.a, []) + holding.pop(pair.b, []))


def pairs_from_entries(
    phrasings: Sequence[Phrasing], matcher: Matcher, progress: Progress
) -> list[LabelledPair]:
    """Each phrasing with others of its entry, and with the nearest of other entries."""
    rng, texts = random.Random(0), [phrasing.text for phrasing in phrasings]
    members = defaultdict(list)
    for place, phrasing in enumerate(phrasings):
        members[phrasing.entry].append(place)
    pairs = {}
    for place, nearest in enumerate(neighbours(matcher, texts, texts, DEPTH, progress)):
        entry = phrasings[place].entry
        # At random too, so that a large entry does not hide all others.
        nearest += rng.sample(range(len(texts)), min(len(texts), 2 * PARTNERS))
        hard_negatives = [other for other in nearest if phrasings[other].entry != entry][
            : 3 * PARTNERS
        ]
        close = [other for other in nearest if phrasings[other].entry == entry][: PARTNERS // 2]
        positives = rng.sample(members[entry], min(len(members[entry]), PARTNERS - len(close)))
        hard = hard_negatives[:1] + rng.sample(
            hard_negatives[1:], min(len(hard_negatives[1:]), PARTNERS - 1)
        )
        for other in (*close, *positives, *hard):
            if other != place:
                pairs[min(place, other), max(place, other)] = phrasings[other].entry == entry
    return [LabelledPair(texts[a], texts[b], same) for (a, b), same in pairs.items()]


def pairs_from_teacher(
    texts: Sequence[str], teacher: Model, student: Model | None, progress: Progress
) -> list[LabelledPair]:
    """Each text with its nearest by either model, labelled by the teacher."""
    found: dict[tuple[int, int], None] = {}
    for model in filter(None, [teacher, student]):
        for place, nearest in enumerate(neighbours(model.matcher, texts, texts, 2, progress)):
            found |= dict.fromkeys((min(place, other), max(place, other)) for other in nearest)
    a, b = ([texts[pair[side]] for pair in found] for side in (0, 1))
    same = (teacher.scores(a, b, progress) >= THRESHOLD).tolist()
    return list(map(LabelledPair, a, b, same))

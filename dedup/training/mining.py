"""Makes labelled pairs where a user has none: from entries, and from a teacher."""

import random
from collections import defaultdict
from collections.abc import Sequence

from dedup.defaults import THRESHOLD
from dedup.files.examples import Phrasing
from dedup.model.model import Matcher, Model
from dedup.pairs import LabelledPair
from dedup.progress import Progress
from dedup.retrieval import neighbours

PARTNERS = 4  # of each label, for each phrasing
DEPTH = 100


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
        rivals = [other for other in nearest if phrasings[other].entry != entry][: 3 * PARTNERS]
        close = [other for other in nearest if phrasings[other].entry == entry][: PARTNERS // 2]
        fellows = rng.sample(members[entry], min(len(members[entry]), PARTNERS - len(close)))
        hard = rivals[:1] + rng.sample(rivals[1:], min(len(rivals[1:]), PARTNERS - 1))
        for other in (*close, *fellows, *hard):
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

"""Mines close pairs with the student's own tower, and has the teacher label them and the edits."""

import random
from collections.abc import Sequence

import numpy as np

from dedup.config import silent
from dedup.evaluation.retrieval import neighbours
from dedup.model.model import Matcher, tower_cosines
from recipe.corpus import DistilledPair, GradedPair
from recipe.teacher import Teacher

Pair = tuple[str, str]

RANKS = ((0, 1), (1, 5), (5, 20))  # each text is paired with one neighbour from each range
RANDOM_SHARE = 0.02
LOGIT_WEIGHT, COSINE_WEIGHT = 0.8, 4.0
SOFT_FLOOR = 4.5


def mine(student: Matcher, texts: Sequence[str], count: int, rng: random.Random) -> list[Pair]:
    """Pairs as `find-duplicates` meets them, and a few unrelated ones."""
    anchors = rng.sample(texts, min(len(texts), count // len(RANKS)))
    nearest = neighbours(student, anchors, texts, RANKS[-1][1], silent)
    pairs = [
        (anchor, texts[rng.choice(places[first:last])])
        for anchor, places in zip(anchors, nearest, strict=True)
        for first, last in RANKS
        if len(places) > first
    ]
    return pairs + [
        (rng.choice(texts), rng.choice(texts)) for _ in range(int(RANDOM_SHARE * count))
    ]


def label(
    teacher: Teacher, student: Matcher, pairs: Sequence[Pair], dev: Sequence[GradedPair]
) -> list[DistilledPair]:
    """The threshold, 0, lies where as many dev pairs pass as have the top grade."""
    readable = {text for text in {t for pair in pairs for t in pair} if teacher.can_read(text)}
    kept = [(a, b) for a, b in dict.fromkeys(pairs) if a != b and {a, b} <= readable]
    judged = [(a, b) for a, b, _ in dev] + kept
    logits = teacher.logits(judged)
    # Far under the threshold, the tower's cosine puts pairs in a better order than the logit does.
    floored = np.where(logits < 0, (logits + SOFT_FLOOR * np.tanh(logits / SOFT_FLOOR)) / 2, logits)
    a, b = zip(*judged, strict=True)
    targets = LOGIT_WEIGHT * floored + COSINE_WEIGHT * tower_cosines(student, a, b)
    targets -= np.quantile(targets[: len(dev)], np.mean([pair.grade < 3 for pair in dev]))
    values = targets[len(dev) :].tolist()
    return [DistilledPair(a, b, value) for (a, b), value in zip(kept, values, strict=True)]

"""Ceilings on a score, for the two faults that a pooling network has by its nature.

It cannot read a number's value, so `quantities` does. And a long greeting, tag or prompt makes any
two questions alike, so the network also scores what is left without the text that both have.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from math import ceil

import numpy as np

from dedup.config import REVIEW_THRESHOLD
from dedup.model.calibration import DECIMALS, Scores
from dedup.model.quantities import find_conflict
from dedup.model.tokenizer import split_evenly
from dedup.text import is_foreign

Scorer = Callable[[Sequence[str], Sequence[str]], Scores]

# Scores from here up are pressed in under the review band, so that they keep their order.
_PRESSED_FROM = 0.6

Pair = tuple[str, str]

CONTEXT = 3  # shared characters that stay on each side of a difference
LEAST_DROPPED = 12  # characters; fewer hide nothing
LONGEST = 96  # the network has learned from no longer text
LONGEST_WHOLE = 6 * LONGEST  # for a pair with no remainder, since attention costs the square

# Left alone, 你好 against 谢谢 would look like two questions. A courtesy that is missing here
# costs only a duplicate not found.
_COURTESY = re.compile(
    """(?:
    [你您]们?好 | [早晚]上好 | [上下]午好 | 大家好 | 哈喽 | 嗨 | 喂 | hi | hello | 在[吗么不]
    | 亲爱的 | 亲 | 客服 | 老师 | 医生 | 大夫 | 老板 | 掌柜 | 各位 | 大家 | 大[神佬侠] | 好的?
    | 不好意思 | 打扰 | 麻烦 | 辛苦 | 拜托 | 谢 | 多谢 | 感谢 | 非常 | 十分 | 感激不尽
    | [请想] | 我想 | 我?有个问题 | 问 | 咨询 | 请教 | 知道 | 一?下 | 求助 | 帮[忙我] | 看看
    | 着?急 | 比较 | 在线等 | 求 | 尽快 | [回答]复 | 解答 | 告知 | 指[点教]
    | [你您]们? | [了啦啊呀哈哦嗯呢]
    ){1,8}""",
    re.VERBOSE,
)
_DIGIT = re.compile("[0-9]")
_CLAUSE_END = re.compile(
    r"[。?!;、【】\[\]()《》「」“”\"|~…—]+|(?<![a-z])#|(?<![0-9])[,:.]|[,:.](?![0-9])"
)


def with_numbers_checked(
    a: Sequence[str], b: Sequence[str], scores: Scores, threshold: float
) -> Scores:
    """Lowers those that reach the threshold, where the texts disagree on a number."""
    close = np.flatnonzero((scores > _PRESSED_FROM) & (scores >= threshold) & (scores < 1))
    rows = [row for row in close.tolist() if find_conflict(a[row], b[row])]
    pressed = np.interp(scores[rows], [_PRESSED_FROM, 1], [_PRESSED_FROM, REVIEW_THRESHOLD - 0.01])
    lowered = scores.copy()
    lowered[rows] = pressed.round(DECIMALS)
    return lowered


def is_ruled_out(a: str, b: str, threshold: float) -> bool:
    """By their numbers alone, so that lines of one template need no reranking.

    Only texts with digits are tried. For others, the rules would cost more than they save.
    """
    has_digits = _DIGIT.search(a) and _DIGIT.search(b)
    return bool(threshold >= REVIEW_THRESHOLD and has_digits and find_conflict(a, b))


class Remainders:
    """What is left of some pairs without their shared text. Each is worked out when needed."""

    def __init__(self, a: Sequence[str], b: Sequence[str]) -> None:
        self._a, self._b = a, b
        self._parts: dict[int, list[Pair]] = {}

    def to_read_whole(self) -> list[int]:
        """The other pairs are long, and judged by their remainders alone."""
        lengths = map(max, map(len, self._a), map(len, self._b))
        return [
            row
            for row, length in enumerate(lengths)
            if length <= LONGEST or not (self._of(row) or self._is_too_long(row))
        ]

    def lower(self, scores: Scores, threshold: float, network: Scorer) -> Scores:
        """Those that reach the threshold, to the score of their least alike part."""
        lowered = scores.copy()
        # The first part of two long texts is mostly enough to put them under a threshold.
        for stage in (slice(1), slice(1, None)) if threshold else (slice(None),):
            close = np.flatnonzero(lowered >= threshold).tolist()
            if parts := [(row, *part) for row in close for part in self._of(row)[stage]]:
                rows, a, b = zip(*parts, strict=True)
                np.minimum.at(lowered, list(rows), network(a, b))
        return lowered

    def _of(self, row: int) -> list[Pair]:
        if row not in self._parts:
            self._parts[row] = remainder(*sorted((self._a[row], self._b[row])))
        return self._parts[row]

    def _is_too_long(self, row: int) -> bool:
        return min(len(self._a[row]), len(self._b[row])) > LONGEST_WHOLE


def remainder(a: str, b: str) -> list[Pair]:
    """Pairs that must all be alike if the two texts are. Empty where reading them whole will do."""
    # The other lengths are in Chinese characters, and would cut other languages into nonsense.
    foreign = is_foreign(a) and is_foreign(b)
    parts = _pieces(a, b, LONGEST_WHOLE) if foreign else _without_shared_text(a, b)
    return [] if parts == [(a, b)] else parts


def _without_shared_text(a: str, b: str) -> list[Pair]:
    ours, theirs = _clauses(a), _clauses(b)
    rest = a, b
    if not set(ours).isdisjoint(theirs):
        ours, theirs = (
            [c for c in side if not _COURTESY.fullmatch(c)] or side for side in (ours, theirs)
        )
        if ours == theirs:
            return []
        own = _unshared(ours, theirs), _unshared(theirs, ours)
        if all(own):
            rest = _joined(ours, own[0]), _joined(theirs, own[1])
        elif any(own):
            rest = _with_neighbour(*((ours, own[0]) if own[0] else (theirs, own[1])))
    return _pieces(*_shorten(*rest), LONGEST)


def _clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_END.split(text) if (clause := part.strip())]


def _unshared(clauses: list[str], others: list[str]) -> list[int]:
    unused, places = Counter(others), []
    for place, clause in enumerate(clauses):
        unused[clause] -= 1
        if unused[clause] < 0:
            places.append(place)
    return places


def _joined(clauses: list[str], places: list[int]) -> str:
    return ",".join(clauses[place] for place in places)


def _with_neighbour(clauses: list[str], added: list[int]) -> Pair:
    """Where one text only adds clauses: a shared clause beside them, alone and with them."""
    own = set(added)
    shared = [place for place in range(len(clauses)) if place not in own]
    neighbour = min(shared, key=lambda place: abs(place - added[0]))
    return clauses[neighbour], _joined(clauses, sorted([neighbour, *added]))


def _shorten(a: str, b: str) -> Pair:
    """Drops each character whose whole context is in the other text too. It needs no clauses."""
    if min(len(a), len(b)) < CONTEXT + LEAST_DROPPED:
        return a, b
    ours, theirs = _contexts(a), _contexts(b)
    shared = set(ours).intersection(theirs)
    x, y = (
        ",".join(
            "".join(context[CONTEXT] for context in run)
            for is_shared, run in groupby(side, shared.__contains__)
            if not is_shared
        ).strip()
        for side in (ours, theirs)
    )
    enough = min(len(a) - len(x), len(b) - len(y)) >= LEAST_DROPPED
    return (x, y) if x and y and enough else (a, b)


def _contexts(text: str) -> list[str]:
    padded = "\0" * CONTEXT + text + "\0" * CONTEXT
    return [padded[start : start + 2 * CONTEXT + 1] for start in range(len(text))]


def _pieces(a: str, b: str, longest: int) -> list[Pair]:
    """Side by side, in lengths that the network can read. Out of step, they only score lower."""
    # A piece of two characters has at least one that is no space.
    count = min(ceil(max(len(a), len(b)) / longest), max(1, min(len(a), len(b)) // 2))
    if count == 1:
        return [(a, b)]
    return list(zip(split_evenly(a, count), split_evenly(b, count), strict=True))

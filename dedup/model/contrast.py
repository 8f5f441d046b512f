"""Rules that name how two similar texts differ: an opposite, a negation, a direction, a name.

They explain a result. A network with `contrasts` also takes them as flags, and learns when each
matters. None is a veto, since a replaced word is often a synonym.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dedup.model.quantities import value_of

# In the order of the network's inputs, which is also the order of preference as a reason.
KINDS = ("number", "direction", "opposite", "negation", "name", "replacement", "polarity")

OPPOSITES = [
    [choice.split() for choice in line.split("|")]
    for line in files(__package__).joinpath("opposites.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]
_CHOICES: dict[str, list[tuple[int, int]]] = defaultdict(list)
for _line, _choices in enumerate(OPPOSITES):
    for _choice, _wordings in enumerate(_choices):
        for _wording in _wordings:
            _CHOICES[_wording].append((_line, _choice))
_FIRSTS = "".join(sorted({wording[0] for wording in _CHOICES}))  # a quick way to fail
OPPOSITE = re.compile(f"(?=[{_FIRSTS}])(?:{'|'.join(sorted(_CHOICES, key=len, reverse=True))})")

# Networks were trained on the flags from this pattern, so it must not change.
_DIGITS = "零〇一二两三四五六七八九十"
_UNITS = (
    "个只件次岁天日号月年周点分秒时期级楼层折元块毛角倍人位名台部张本"
    "条片粒瓶斤克米度寸室星线代季集章节胎类型档轮遍票针门套辆座等"
)

NUMBER = re.compile(
    rf"""
    [0-9]+(?:,[0-9]{{3}}(?![0-9]))*(?:\.[0-9]+)*[百千万亿]*
    # A lone Chinese numeral is a number only by a unit or an ordinal: not in 零钱 or 一下.
    | [{_DIGITS}][{_DIGITS}百千万亿]+(?:点[{_DIGITS}]+(?![{_DIGITS}分]))?
    | [{_DIGITS}]点[{_DIGITS}](?![{_DIGITS}分])
    | [{_DIGITS}半](?=[{_UNITS}]|小时|公[里斤分]|厘米|毫[升克米])
    | (?<=[第周期初高大双])[{_DIGITS}]
    """,
    re.VERBOSE,
)

NEGATION = re.compile(
    r"""
    (.{1,2})[不没]\1 | [不没]有?$                      # 能不能, 到了没: these ask
    | 不[锈错好]意?[钢思] | 不[错过仅但管然小] | 要不 | 差不多
    | 对不起 | 无[线锡聊论] | 未来 | 非[常洲]
    | (?P<negator>没有|无法|无需|[不没无未非勿])
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"[a-z]+[+#]*")
_PIVOT = re.compile("[到去飞至往回转换兑译给借欠比对成变改]")
_UNORDERED = re.compile("[和与跟及或、]|还是")
_MOVES_FREELY = set("怎么样如何什为吗呢啊哪里多少久的了是能可以要把从在请问,?。")
_LONGEST_REPLACEMENT = 5
_LONGEST_SWAP = 24


class Contrast(NamedTuple):
    kind: str
    a: str
    b: str

    def __str__(self) -> str:
        return f"{self.a} ≠ {self.b}"


class _Features(NamedTuple):
    numbers: dict[str, str]
    names: dict[str, str]
    choices: dict[int, dict[int, tuple[int, int]]]  # line of opposites → choice → span
    negators: list[tuple[int, int]]
    pivots: set[str]


def find_contrasts(a: str, b: str) -> list[Contrast]:
    """The contrasts between two normalised texts, in the order of KINDS."""
    features_a, features_b = _features(a), _features(b)
    middle_a, middle_b = middles(a, b)
    short = 0 < len(middle_a) <= _LONGEST_REPLACEMENT and 0 < len(middle_b) <= _LONGEST_REPLACEMENT
    found = (
        _each_has_its_own(features_a.numbers, features_b.numbers),
        _crossing(a, b, features_a.pivots & features_b.pivots) or _swap(middle_a, middle_b),
        next(_opposites(a, b, features_a, features_b), None),
        _negation(a, b, features_a) or _flip(_negation(b, a, features_b)),
        _each_has_its_own(features_a.names, features_b.names),
        (middle_a, middle_b) if short else None,
        (middle_a, middle_b) if bool(features_a.negators) != bool(features_b.negators) else None,
    )
    return [Contrast(kind, *sides) for kind, sides in zip(KINDS, found, strict=True) if sides]


def contrast_flags(a: Sequence[str], b: Sequence[str]) -> NDArray[np.float32]:
    """[pairs, kinds]: 1 where a pair has that contrast."""
    flags = np.zeros((len(a), len(KINDS)), np.float32)
    for row, pair in enumerate(zip(a, b, strict=True)):
        for contrast in find_contrasts(*sorted(pair)):
            flags[row, KINDS.index(contrast.kind)] = 1
    return flags


Sides = tuple[str, str] | None


@lru_cache(maxsize=1 << 15)
def _features(text: str) -> _Features:
    choices: dict[int, dict[int, tuple[int, int]]] = {}
    for match in OPPOSITE.finditer(text):
        for line, choice in _CHOICES[match[0]]:
            choices.setdefault(line, {})[choice] = match.span()
    return _Features(
        {value_of(wording): wording for wording in NUMBER.findall(text)},
        {name: name for name in _NAME.findall(text)},
        choices,
        [match.span() for match in NEGATION.finditer(text) if match["negator"]],
        set(_PIVOT.findall(text)),
    )


def _flip(sides: Sides) -> Sides:
    return sides and (sides[1], sides[0])


def middles(a: str, b: str) -> tuple[str, str]:
    """What is left between the shared start and the shared end."""
    start = shared_start(a, b)
    end = shared_start(a[start:][::-1], b[start:][::-1])
    return a[start : len(a) - end], b[start : len(b) - end]


def shared_start(a: str, b: str) -> int:
    for place, (x, y) in enumerate(zip(a, b, strict=False)):
        if x != y:
            return place
    return min(len(a), len(b))


def _each_has_its_own(a: dict[str, str], b: dict[str, str]) -> Sides:
    if not (a and b):
        return None
    own_a = next((a[value] for value in a if value not in b), None)
    own_b = next((b[value] for value in b if value not in a), None)
    return (own_a, own_b) if own_a and own_b else None


def _opposites(
    a: str, b: str, features_a: _Features, features_b: _Features
) -> Iterator[tuple[str, str]]:
    for line in sorted(features_a.choices.keys() & features_b.choices.keys()):
        in_a, in_b = features_a.choices[line], features_b.choices[line]
        for i, j in (in_a[choice] for choice in in_a if choice not in in_b):
            for k, m in (in_b[choice] for choice in in_b if choice not in in_a):
                # One character may be part of any word: it needs a shared neighbour.
                beside = a[i - 1 : i] == b[k - 1 : k] != "" or a[j : j + 1] == b[m : m + 1] != ""
                if beside or min(j - i, m - k) > 1:
                    yield a[i:j], b[k:m]


def _negation(text: str, other: str, features: _Features) -> Sides:
    """A phrase that `text` negates and `other` states."""
    for start, end in features.negators:
        negator, before, after = text[start:end], text[start - 1 : start], text[end : end + 2]
        kept = "有" if negator == "没有" and "有" + after in other else ""
        fewer = len(_features(other).negators) < len(features.negators)
        if fewer and after and negator + after[0] not in other:
            if kept + after in other or (before and before + after[0] in other):
                return negator + after, kept + after
            if before and after[0] in "了到上开起" and before in other:  # 用不了 against 能用
                return before + negator + after[0], before
    return None


def _crossing(a: str, b: str, pivots: set[str]) -> Sides:
    """Characters that pass each other around a word of direction: 甲到乙, 乙到甲."""
    if not pivots or (_UNORDERED.search(a) and _UNORDERED.search(b)):
        return None
    for pivot in sorted(pivots):
        left_a, _, right_a = a.partition(pivot)
        left_b, _, right_b = b.partition(pivot)
        only = (set(left_a) ^ set(right_a)) & (set(left_b) ^ set(right_b)) - _MOVES_FREELY
        forth = "".join(c for c in left_a if c in only and c in right_b)
        back = "".join(c for c in right_a if c in only and c in left_b)
        if forth and back:
            return f"{forth}→{back}", f"{back}→{forth}"
    return None


def _swap(a: str, b: str) -> Sides:
    """Two parts that change places around a third, unless that is an "and" or an "or"."""
    if not 3 <= len(a) == len(b) <= _LONGEST_SWAP or sorted(a) != sorted(b) or b in a + a:
        return None
    for start in range(1, len(a) - 1):
        for end in range(start + 1, len(a)):
            first, between, last = a[:start], a[start:end], a[end:]
            if b == last + between + first:
                free = (
                    _UNORDERED.search(between) or "," in between or _MOVES_FREELY & {*first, *last}
                )
                return None if free else (f"{first}→{last}", f"{last}→{first}")
    return None

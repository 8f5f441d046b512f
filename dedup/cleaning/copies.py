"""Exact and near-verbatim copies, for the texts that the model cannot judge.

MinHash proposes candidates, and an edit script decides. Overlap alone would not do: two different
questions after one long prompt share nearly everything.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein
from rensa import RMinHash

from dedup.files.column_names import ASKS
from dedup.text import is_code, normalise

BANDS, ROWS, SHINGLE = 12, 6, 3
BUCKET = 4  # texts kept under one band, so that a template costs a bounded number of comparisons
TOKENS_PER_CHANGE = 50  # a token is a Chinese character, a word or a number
MOST_CHANGES = 200
LONGEST_CHANGE = 3
CHARACTERS_PER_SYMBOL = 50  # a text with fewer is a command or a formula
EDGE = 30  # tokens; a first or last sentence counts for no more

_SYMBOL = re.compile(r"[=+*/\\^$%<>{}\[\]|_`]|(?<!\S)--?\w|\w\(")
_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_\u3400-\u9fff]+|\S")
_SENTENCE_END = re.compile(r"[。\n]|[.?!;:](?![!-~])")
_IDLE = re.compile(
    r"""[,、"'“”‘’](?![0-9])|(?<![0-9]),|\b(?:please|thanks|thank you)\b|谢谢|请问"""
)
_WEIGHTY = re.compile(
    r"\d.*|[不没无非未别勿否零一二两三四五六七八九十百千万亿]|[^\w]"
    r"|no|not|t|never|none|without|one|two|three|four|five|six|seven|eight|nine|ten"
)


@dataclass(frozen=True)
class Text:
    raw: str
    normalised: str

    @cached_property
    def sentences(self) -> list[list[str]]:
        """Each as its tokens, without the punctuation and courtesies that change nothing."""
        lines = "\n".join(map(normalise, self.raw.splitlines()))
        found = (_TOKEN.findall(_IDLE.sub(" ", part)) for part in _SENTENCE_END.split(lines))
        return [tokens for tokens in found if tokens]

    @cached_property
    def tokens(self) -> list[str]:
        if is_code(self.raw):  # in which every character counts
            return [self.normalised]
        if len(_SYMBOL.findall(self.raw)) * CHARACTERS_PER_SYMBOL > len(self.raw):
            return [" ".join(self.raw.split())]
        return [token for sentence in self.sentences for token in sentence] or [self.normalised]

    @cached_property
    def asking(self) -> set[int]:
        """The tokens that say what is wanted: the first and last sentence, and any question."""
        count, places, start = len(self.tokens), set[int](), 0
        places.update(range(min(EDGE, len(self.sentences[0]))))
        places.update(range(count - min(EDGE, len(self.sentences[-1])), count + 1))
        for sentence in self.sentences:
            # Chinese words match only without the spaces, and English ones only with them.
            spellings = "".join(sentence), " ".join(sentence)
            if len(sentence) <= 2 * EDGE and any(map(ASKS.search, spellings)):
                places.update(range(start, start + len(sentence)))
            start += len(sentence)
        return places

    @cached_property
    def bands(self) -> list[tuple[int, ...]]:
        if len(self.tokens) < TOKENS_PER_CHANGE:  # it can have only exact copies
            return []
        signature = RMinHash(BANDS * ROWS, 0)
        signature.update([" ".join(self.tokens[i : i + SHINGLE]) for i in range(len(self.tokens))])
        hashes = signature.digest()
        return [(band, *hashes[band::BANDS]) for band in range(BANDS)]


class Copy(NamedTuple):
    original: int
    score: float
    changes: frozenset[tuple[int, str]] = frozenset()  # places in the original, and what is there


def compare(original: Text, text: Text) -> tuple[float, frozenset[tuple[int, str]]] | None:
    """The share of the tokens that are equal, and the changes. None unless it is a copy."""
    a, b = original.tokens, text.tokens
    if a == b:
        return 1.0 if original.normalised == text.normalised else 0.9999, frozenset()
    most = min(min(len(a), len(b)) // TOKENS_PER_CHANGE, MOST_CHANGES)
    if (distance := Levenshtein.distance(a, b, score_cutoff=most)) > most:
        return None
    changes = set()
    for tag, start, end, new_start, new_end in Levenshtein.opcodes(a, b, score_hint=most).as_list():
        if tag == "equal":
            continue
        old, new = a[start:end], b[new_start:new_end]
        if max(len(old), len(new)) > LONGEST_CHANGE or any(map(_WEIGHTY.fullmatch, old + new)):
            return None
        asked = original.asking.intersection(range(start, max(end, start + 1)))
        if asked or text.asking.intersection(range(new_start, new_end)):
            return None
        changes.add((start, " ".join(new)))
    return min(round(1 - distance / len(a), 4), 0.9999), frozenset(changes)


class Originals:
    """Numbered texts, among which the original of a copy can be looked up."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._texts: dict[int, Text] = {}
        self._buckets: dict[object, list[int]] = defaultdict(list)

    def add(self, number: int, text: Text) -> None:
        self._texts[number] = text
        for key in self._keys(text):
            if len(self._buckets[key]) < BUCKET:
                self._buckets[key].append(number)

    def find(self, text: Text) -> Copy | None:
        for number in dict.fromkeys(
            n for key in self._keys(text) for n in self._buckets.get(key, ())
        ):
            if (found := compare(self._texts[number], text)) and found[0] >= self._threshold:
                return Copy(number, *found)
        return None

    def _keys(self, text: Text) -> Iterator[object]:
        yield " ".join(text.tokens)
        yield from text.bands


def find_copies(texts: Iterable[tuple[int, Text]], threshold: float) -> dict[int, Copy]:
    """Of distinct texts in priority order, those that copy an earlier one."""
    originals, copies = Originals(threshold), {}
    for number, text in texts:
        if copy := originals.find(text):
            copies[number] = copy
        else:
            originals.add(number, text)
    # A place that is filled in several ways is a template's slot, and no slip of the pen.
    fillings = {(copy.original, *change) for copy in copies.values() for change in copy.changes}
    ways = Counter((original, place) for original, place, _ in fillings)
    return {
        number: copy
        for number, copy in copies.items()
        if all(ways[copy.original, place] == 1 for place, _ in copy.changes)
    }

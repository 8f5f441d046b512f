"""From normalised text to the network's input: characters, and words found by n-gram hashes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dedup.model.config import Unit
from dedup.text import cut

# [4, texts, longest]: each token's identity, sound, character row and word row. 0 is padding.
Tokens = NDArray[np.int64]

# Unknown characters share these rows by code point, so that two of them seldom look alike.
UNKNOWN_ROWS = 509
LONGEST_WORD = 4
SMALLEST_BATCH = 160  # tokens; a smaller one is not worth another thread

Codes = NDArray[np.uint64]


class Vocabulary:
    def __init__(self, characters: str, sounds: str, words: Sequence[str]) -> None:
        """For each character, `sounds` has the first character that is pronounced like it."""
        self.characters = characters
        self.sounds = sounds
        self.words = list(words)
        known = [ord(character) for character in characters]
        self._sounds = np.arange(0x110000, dtype=np.int32)
        self._sounds[known] = [ord(sound) for sound in sounds]
        self._character_rows = 1 + np.arange(0x110000, dtype=np.int32) % UNKNOWN_ROWS
        self._character_rows[0] = 0
        self._character_rows[known] = np.arange(1 + UNKNOWN_ROWS, self.character_rows)
        # Row 0 is "no word": its hash is 0, like that of a gram that overruns the text.
        spelled = ["", *self.words]
        hashes = np.stack(gram_hashes(code_points(spelled), LONGEST_WORD))
        own = hashes[[len(word) - 1 for word in spelled], np.arange(len(spelled)), 0]
        self._word_rows = np.argsort(own)
        self._word_hashes = own[self._word_rows]

    @classmethod
    def fit(cls, texts: Sequence[str], unit: Unit = "characters", minimum: int = 3) -> "Vocabulary":
        characters = "".join(sorted(common_characters(texts, minimum)))
        words = common_words(texts, minimum) if unit == "words" else []
        return cls(characters, characters, sorted(words))

    @property
    def character_rows(self) -> int:
        return 1 + UNKNOWN_ROWS + len(self.characters)

    @property
    def word_rows(self) -> int:
        return 1 + len(self.words)

    def tokenise(self, texts: Sequence[str], unit: Unit = "characters") -> Tokens:
        """A character also carries the longest known word that starts at it."""
        if unit == "words":
            return self._tokenise_words(texts)
        codes = code_points(texts)
        words = np.zeros(codes.shape, np.int64)
        for hashes in gram_hashes(codes, LONGEST_WORD)[1:]:
            places = np.searchsorted(self._word_hashes, hashes, side="right") - 1
            known = (self._word_hashes[places] == hashes) & (hashes != 0)
            words[known] = self._word_rows[places[known]]
        return np.stack(
            [codes.astype(np.int64), self._sounds[codes], self._character_rows[codes], words]
        )

    def _tokenise_words(self, texts: Sequence[str]) -> Tokens:
        """One token for each of jieba's words, with the rows of its first character."""
        cuts = [cut(text) for text in without_spaces(texts)]
        words = [word for text in cuts for word in text]
        firsts = self.tokenise([word[:LONGEST_WORD] for word in words])[:, :, 0]
        firsts[:2] = [1 + crc32(word.encode()) for word in words]
        lengths = np.array([len(text) for text in cuts])
        tokens = np.zeros((4, len(texts), lengths.max()), np.int64)
        tokens[:, np.arange(lengths.max()) < lengths[:, None]] = firsts
        return tokens


def common_characters(texts: Sequence[str], minimum: int) -> list[str]:
    uses = Counter("".join(without_spaces(texts)))
    return [character for character, count in uses.items() if count >= minimum]


def common_words(texts: Sequence[str], minimum: int) -> list[str]:
    """The commonest first."""
    uses = Counter(
        w for text in without_spaces(texts) for w in cut(text) if 1 < len(w) <= LONGEST_WORD
    )
    return [word for word, count in uses.most_common() if count >= minimum]


def without_spaces(texts: Iterable[str]) -> list[str]:
    """Spacing must not change a score, so no token or n-gram has any."""
    return [text.replace(" ", "") for text in texts]


def split_evenly(text: str, count: int) -> list[str]:
    return [text[len(text) * i // count : len(text) * (i + 1) // count] for i in range(count)]


def code_points(texts: Sequence[str]) -> Codes:
    """[texts, longest], padded with 0. Normalised text has no NUL."""
    spelled = np.array(without_spaces(texts), dtype=str)
    return spelled.view(np.uint32).reshape(len(texts), -1).astype(np.uint64)


def scramble(values: Codes) -> Codes:
    """SplitMix64's finaliser: one to one, 0 stays 0, and the same on every platform."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def gram_hashes(codes: Codes, longest: int) -> list[Codes]:
    """For n = 1 to `longest`, the hash of the n-gram at each place, or 0 where it overruns."""
    hashes = [scramble(codes)]
    for offset in range(1, longest):
        last = np.zeros_like(codes)
        last[:, :-offset] = codes[:, offset:]
        hashes.append(scramble(hashes[-1] + last) * (last != 0))
    return hashes


def length_batches(lengths: ArrayLike, tokens: int, threads: int = 1) -> Iterator[NDArray[np.intp]]:
    """Row numbers, longest first, in batches of at most `tokens` once padded (or of one row).

    For several threads the last batches shrink, so that the threads finish together.
    """
    sizes = np.asarray(lengths)
    order = np.argsort(-sizes, kind="stable")
    start, left = 0, int(sizes.sum())
    while start < len(order):
        most = tokens if threads == 1 else min(tokens, SMALLEST_BATCH + left // (2 * threads))
        rows = order[start : start + max(1, most // int(sizes[order[start]]))]
        yield rows
        start, left = start + len(rows), left - int(sizes[rows].sum())

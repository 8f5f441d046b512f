"""From normalised text to the network's input."""

from collections import Counter
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dedup.model.config import Unit
from dedup.model.grams import code_points, gram_hashes, without_spaces
from dedup.words import cut

# [4, texts, longest]: each token's identity, sound, character row and word row. 0 is padding.
Tokens = NDArray[np.int64]

# Unknown characters share these rows by code point, so that two of them seldom look alike.
UNKNOWN_ROWS = 509
LONGEST_WORD = 4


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

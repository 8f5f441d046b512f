"""The vocabulary and the weights that training starts from."""

from collections.abc import Sequence

import numpy as np
import torch
from pypinyin import lazy_pinyin

from dedup.model.config import NetworkConfig
from dedup.model.lexicon import Floats
from dedup.model.network import Network
from dedup.model.vocabulary import UNKNOWN_ROWS, Vocabulary


def make_vocabulary(texts: Sequence[str], words: Sequence[str]) -> Vocabulary:
    characters = Vocabulary.fit(texts, minimum=5).characters
    first_with_sound: dict[str, str] = {}
    # In brackets, a letter is not mistaken for the syllable that it spells.
    sounds = [lazy_pinyin(c, errors=lambda other: f"({other})")[0] for c in characters]
    alike = [first_with_sound.setdefault(s, c) for s, c in zip(sounds, characters, strict=True)]
    return Vocabulary(characters, "".join(alike), words)


def principal_axes(vectors: Floats, size: int) -> Floats:
    """Unit vectors of `size` dimensions that keep most of what tells the given ones apart."""
    vectors = unit(vectors.astype(np.float32))
    vectors -= vectors.mean(0)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return unit(vectors @ axes[:, ::-1][:, :size])


@torch.no_grad()
def make_network(
    config: NetworkConfig, vocabulary: Vocabulary, characters: dict[str, Floats], words: Floats
) -> Network:
    """A new network whose embeddings come from the teachers."""
    torch.manual_seed(0)
    network = Network(config, vocabulary.character_rows, vocabulary.word_rows)
    known = {c: row for row, c in enumerate(vocabulary.characters) if c in characters}
    borrowed = principal_axes(np.stack([characters[c] for c in known]), config.width)
    rows = 1 + UNKNOWN_ROWS + torch.tensor(list(known.values()))
    encoder = network.encoder
    encoder.characters.weight[rows] = torch.from_numpy(borrowed) * config.width**0.5
    borrowed = principal_axes(words, config.word_width)
    encoder.words.weight[1:] = torch.from_numpy(borrowed) * config.word_width**0.5
    # Adam's steps have one size whatever the weights', so smaller embeddings learn sooner.
    encoder.characters.weight *= 0.5
    encoder.words.weight *= 0.5
    return network


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled

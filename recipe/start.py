"""A student with random weights, for a run that does not go on from a trained one."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from pypinyin import lazy_pinyin

from dedup.model.calibration import Calibration, ScoreMap
from dedup.model.config import NetworkConfig
from dedup.model.network import Network
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats, TfIdf
from dedup.model.tokenizer import UNKNOWN_ROWS, Vocabulary, common_words
from dedup.training.export import export_graphs, export_weights
from dedup.training.losses import INITIAL_THRESHOLDS

NETWORK = NetworkConfig(
    width=160, dropout=0, lexical_weight=0.25, comparison_blocks=1, contrasts=False
)
WORD_COUNT = 50_000


@torch.no_grad()
def new_student(texts: Sequence[str], character_vectors: Mapping[str, Floats]) -> ModelFiles:
    """Its characters start from the teacher's. Its lexical part is enough to mine pairs with."""
    torch.manual_seed(0)
    vocabulary = _vocabulary(texts)
    network = Network(NETWORK, vocabulary.character_rows, vocabulary.word_rows)
    rows = enumerate(vocabulary.characters, 1 + UNKNOWN_ROWS)
    known = {row: character_vectors[c] for row, c in rows if c in character_vectors}
    borrowed = _on_principal_axes(torch.from_numpy(np.stack([*known.values()])), NETWORK.width)
    table = network.encoder.characters.weight
    table[[*known], : borrowed.shape[1]] = borrowed * borrowed.shape[1] ** 0.5
    # Adam's steps have one size whatever the weights', so smaller embeddings learn sooner.
    table *= 0.5
    network.encoder.words.weight *= 0.1
    tower, reranker = (ScoreMap(0, threshold) for threshold in INITIAL_THRESHOLDS)
    return ModelFiles(
        NETWORK,
        Calibration(reranker, tower, margin=1),
        vocabulary,
        TfIdf.fit(texts),
        export_weights(network),
        export_graphs(network, vocabulary, list(pairwise(texts))),
        chinese_only=True,
        guards=True,
    )


def _vocabulary(texts: Sequence[str]) -> Vocabulary:
    characters = Vocabulary.fit(texts, minimum=5).characters
    first_with_sound: dict[str, str] = {}
    # In brackets, a letter is not mistaken for the syllable that it spells.
    sounds = [lazy_pinyin(c, errors=lambda other: f"({other})")[0] for c in characters]
    alike = [first_with_sound.setdefault(s, c) for s, c in zip(sounds, characters, strict=True)]
    return Vocabulary(characters, "".join(alike), common_words(texts, 1)[:WORD_COUNT])


def _on_principal_axes(vectors: torch.Tensor, size: int) -> torch.Tensor:
    centred = F.normalize(vectors, dim=-1)
    centred -= centred.mean(0)
    axes = torch.linalg.eigh(centred.T @ centred)[1].flip(1)[:, :size]
    return F.normalize(centred @ axes, dim=-1)

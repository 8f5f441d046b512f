"""Fits a model's vocabulary and IDF to a corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dedup.model.folder import ModelFiles
from dedup.model.lexicon import Lexicon
from dedup.model.vocabulary import Vocabulary, common_characters, common_words

FEWEST_USES = 3
MOST_NEW_WORDS = 5000
EVEN_SHARE_AT = 500  # texts: with so many, the corpus's IDF and the model's weigh alike
MOST_SHARE = 0.7  # the model's always counts, for the queries that the corpus is not like


def with_vocabulary_of(files: ModelFiles, texts: Sequence[str]) -> ModelFiles:
    """Each new character and word starts as what stood in for it, so no score changes yet."""
    old = files.vocabulary
    known = {*old.characters, *old.words}
    characters = [c for c in common_characters(texts, FEWEST_USES) if c not in known]
    words = [w for w in common_words(texts, FEWEST_USES) if w not in known and w.isalpha()]
    words = words[:MOST_NEW_WORDS]
    weights = dict(files.weights)
    for name, layer, new in (("characters", 2, characters), ("words", 3, words)):
        if new:
            table = weights[f"encoder.{name}.weight"]
            stand_ins = table[old.tokenise(new)[layer, :, 0]]
            weights[f"encoder.{name}.weight"] = np.vstack([table, stand_ins])
    added = "".join(characters)
    vocabulary = Vocabulary(old.characters + added, old.sounds + added, old.words + words)
    return replace(files, vocabulary=vocabulary, weights=weights)


def with_idf_of(files: ModelFiles, texts: Sequence[str]) -> ModelFiles:
    general, own = (
        lexicon.idf.astype(np.float32) for lexicon in (files.lexicon, Lexicon.fit(texts))
    )
    share = min(MOST_SHARE, len(texts) / (len(texts) + EVEN_SHARE_AT))
    idf = (1 - share) * general + share * own * general.max() / own.max()
    return replace(files, lexicon=Lexicon(idf.astype(np.float16)))

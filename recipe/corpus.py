"""The text that the bundled model may learn from: `train/` and `unlabelled/`, and nothing else."""

import random
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from dedup.model.vocabulary import LONGEST_WORD
from dedup.pairs import LabelledPair
from dedup.text import normalise

WORD_COUNT = 50_000

# The teacher is slow, so large sets, and those that are mostly names, are sampled.
TEACHER_QUOTA = {
    "lcqmc": 120_000,
    "zhihu": 40_000,
    "qbqtc_queries": 25_000,
    "multicpr_ecom": 25_000,
}
DEFAULT_QUOTA = 12_000
QUESTION_QUOTA = {"lcqmc": 100_000, "zhihu": 20_000, "multicpr_video": 2000, "ocnli": 2000}


class Word(NamedTuple):
    text: str
    tag: str  # jieba's part of speech
    uses: int  # in our texts


def read_texts(data: Path) -> dict[str, list[str]]:
    """The distinct normalised texts of each set."""
    sets = {}
    for path in sorted([*data.glob("train/*.tsv"), *data.glob("unlabelled/*.txt")]):
        lines = path.read_text(encoding="utf-8").split("\n")
        cells = {cell for line in lines for cell in line.split("\t")[:2]}
        sets[path.stem] = sorted(set(map(normalise, cells)) - {""})
    return sets


def teacher_sample(sets: dict[str, list[str]]) -> list[str]:
    rng = random.Random(0)
    chosen: set[str] = set()
    for name, texts in sets.items():
        short = [text for text in texts if len(text) <= 32]
        chosen.update(rng.sample(short, min(len(short), TEACHER_QUOTA.get(name, DEFAULT_QUOTA))))
    return sorted(chosen)


def questions(sets: dict[str, list[str]]) -> list[str]:
    """Short texts of every domain, to make minimal pairs from."""
    rng = random.Random(1)
    chosen = []
    for name, texts in sets.items():
        short = [text for text in texts if 5 <= len(text) <= 22]
        chosen += rng.sample(short, min(len(short), QUESTION_QUOTA.get(name, 8000)))
    return chosen


def choose_words(cut_texts: Iterable[list[str]]) -> list[Word]:
    """The words of jieba's dictionary that are commonest in our texts, and in its own counts."""
    counts = Counter(word for words in cut_texts for word in words)
    ranked = {}
    for line in files("jieba").joinpath("dict.txt").read_text(encoding="utf-8").splitlines():
        text, frequency, tag = line.split()
        if 2 <= len(text) <= LONGEST_WORD and normalise(text) == text:
            ranked[Word(text, tag, counts[text])] = counts[text] + int(frequency) / 50
    return sorted(ranked, key=lambda word: -ranked[word])[:WORD_COUNT]


def read_labelled(folder: Path) -> dict[str, list[LabelledPair]]:
    """Each set's pairs. In a graded set only the top grade is a duplicate."""
    sets = {}
    for path in sorted(folder.glob("*.tsv")):
        # Entailment is not sameness, so OCNLI gives only its text.
        if path.stem != "ocnli":
            rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]
            top = max(label for *_, label in rows)
            pairs = [LabelledPair(normalise(a), normalise(b), label == top) for a, b, label in rows]
            sets[path.stem] = [pair for pair in pairs if pair.a and pair.b]
    return sets

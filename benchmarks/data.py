"""The public sets, as pairs and as search tasks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dedup.files.labelled import LabelledPair


class SearchTask(NamedTuple):
    corpus: list[str]
    wanted: dict[str, set[str]]  # each query's right answers


def read_rows(path: Path) -> list[list[str]]:
    rows = (line.split("\t") for line in path.read_text("utf-8").split("\n"))
    return [row for row in rows if len(row) > 1 and row[0].strip() and row[1].strip()]


def read_pairs(path: Path) -> list[LabelledPair]:
    return [LabelledPair(a, b, label == "1") for a, b, label, *_ in read_rows(path)]


def search_in_pairs(pairs: Sequence[LabelledPair]) -> SearchTask:
    """The second texts are the corpus. A first text that has a duplicate there is a query."""
    corpus = dict.fromkeys(pair.b for pair in pairs)
    wanted = defaultdict(set)
    for pair in pairs:
        if pair.same and pair.a not in corpus:
            wanted[pair.a].add(pair.b)
    return SearchTask(list(corpus), wanted)


def search_in_intents(path: Path) -> SearchTask:
    """The first three phrasings of each intent are the corpus, and the others are queries."""
    intents = defaultdict(list)
    for text, intent in {row[0]: row[1] for row in read_rows(path)}.items():
        intents[intent].append(text)
    corpus = [text for texts in intents.values() for text in texts[:3]]
    return SearchTask(corpus, {q: set(texts[:3]) for texts in intents.values() for q in texts[3:]})


def markdown(header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> str:
    """Shares are shown as percentages."""
    lines = (
        " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else cell or "" for cell in row)
        for row in [header, ["---"] * len(header), *rows]
    )
    return "".join(f"| {line} |\n" for line in lines)


def print_markdown(header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> None:
    print(markdown(header, rows), end="")

"""More labels where the model is least sure: `python -m recipe.grades sample` and `add`.

The training texts may not be passed on, so `grades.tsv` names each by a digest, and gives an
edited text as a change to its partner. The grades are model-labelled.
"""

import random
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

import typer

import dedup
from dedup.config import THRESHOLD
from dedup.model.contrast import middles, shared_start
from recipe.corpus import Corpus, GradedPair, read_graded, read_rows

GRADES = Path(__file__).with_name("grades.tsv")
NEAR_MISS, SURE = THRESHOLD - 0.05, THRESHOLD + 0.05
PER_GROUP = 4

app = typer.Typer()


def read_grades(texts: Iterable[str], file: Path = GRADES) -> list[GradedPair]:
    """Those whose texts are among the given ones."""
    known, pairs = {_digest(text): text for text in texts}, []
    for first, second, grade in read_rows(file):
        if (a := known.get(first)) is None:
            continue
        if ":" in second:
            start, end, new = second.split(":", 2)
            pairs.append(GradedPair(a, a[: int(start)] + new + a[int(end) :], int(grade)))
        elif second in known:
            pairs.append(GradedPair(a, known[second], int(grade)))
    return pairs


@app.command()
def sample(db: Path, output: Path, count: int = 20_000) -> None:
    """Write merges and near misses from an index of training text, a pair a line, to be graded."""
    rng = random.Random(0)
    with dedup.Index(db) as index:
        groups = index.find_duplicates(NEAR_MISS)
    lines: list[str] = []
    for group in groups:
        unsure = [match.text for match in group.duplicates if match.score < SURE]
        chosen = rng.sample(unsure, min(len(unsure), PER_GROUP))
        lines += (f"{group.keep.text}\t{text}\n" for text in chosen)
    output.write_text("".join(rng.sample(lines, min(len(lines), count))), "utf-8")


@app.command()
def add(data: Path, graded: Path, file: Path = GRADES) -> None:
    """Store graded pairs whose first text is one of DATA's training texts."""
    texts = set(Corpus(data).texts)
    with file.open("a", encoding="utf-8", newline="\n") as stored:
        for a, b, grade in read_graded(graded):
            if a in texts:
                stored.write(
                    f"{_digest(a)}\t{_digest(b) if b in texts else _change(a, b)}\t{grade}\n"
                )


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=5).hexdigest()


def _change(a: str, b: str) -> str:
    start, (old, new) = shared_start(a, b), middles(a, b)
    return f"{start}:{start + len(old)}:{new}"


if __name__ == "__main__":
    app()

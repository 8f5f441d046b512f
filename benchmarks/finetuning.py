"""What fine-tuning gains and costs. `python -m benchmarks.finetuning DATA` prints the table."""

import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer

import dedup
from benchmarks.data import print_markdown, read_rows
from benchmarks.jobs import MINILM


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_markdown(
            ("Training data", "Seconds to train", "Measure", "Bundled model", "Fine-tuned model"),
            _rows(data, Path(folder)),
        )


def _rows(data: Path, work: Path) -> list[list[str | float | None]]:
    def file(name: str, rows: Iterable[Sequence[str]]) -> Path:
        (work / name).write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
        return work / name

    def taught(file: Path, teacher: str | None = None) -> tuple[str, list[str | Path]]:
        start, output = time.perf_counter(), work / f"{file.stem}-{bool(teacher)}"
        dedup.train([file], output, teacher=teacher)
        return f"{time.perf_counter() - start:.0f}", ["bundled", output]

    def aucs(file: Path, models: Iterable[str | Path]) -> list[float | None]:
        return [dedup.evaluate(file, model=model).reranker.auc for model in models]

    def hit_at_1(model: str | Path) -> float:
        with dedup.Index(work / f"{Path(model).name}.db", model=model) as index:
            index.index_files(known, layout=dedup.Layout("1", entry_column="2"))
            answers = index.query_many([text for text, _ in asked], k=1)
        return sum(
            a.matches[0].entry == row[1] for a, row in zip(answers, asked, strict=True)
        ) / len(asked)

    oppo, intents = read_rows(data / "unseen/oppo.tsv"), defaultdict(list)
    random.Random(0).shuffle(oppo)
    for text, intent in {row[0]: row[1] for row in read_rows(data / "intents/cic.tsv")}.items():
        intents[intent].append((text, intent))
    known = file("known.tsv", (row for rows in intents.values() for row in rows[::2]))
    asked = [row for rows in intents.values() for row in rows[1::2]]
    rest, plain = file("rest.tsv", oppo[8000:]), file("plain.txt", (row[:1] for row in oppo[:8000]))

    seconds, models = taught(file("pairs.tsv", oppo[:8000]))
    rows: list[list[str | float | None]] = [
        ["8,000 OPPO pairs", seconds, "AUC on the other 2,000", *aucs(rest, models)],
        ["", "", "AUC on LCQMC", *aucs(data / "test/lcqmc.tsv", models)],
    ]
    for name, teacher in (
        ("Their first texts alone", None),
        ("The same, with `--teacher`", MINILM),
    ):
        seconds, models = taught(plain, teacher)
        rows.append([name, seconds, "AUC on the other 2,000", *aucs(rest, models)])
    seconds, models = taught(known)
    rows.append(
        [
            "Half of each CIC intent",
            seconds,
            "hit@1 of the other half",
            *(hit_at_1(model) for model in models),
        ]
    )
    return [*rows, ["", "", "AUC on LCQMC", *aucs(data / "test/lcqmc.tsv", models)]]


if __name__ == "__main__":
    typer.run(main)

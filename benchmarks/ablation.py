"""The network's variants at one training budget: `python -m benchmarks.ablation DATA`."""

import random
import time
from pathlib import Path

import typer

import dedup
from benchmarks.data import print_markdown, read_rows
from dedup import NetworkConfig

VARIANTS = {
    "The default": NetworkConfig(),
    "`--kernel 3 --kernel 5 --kernel 7`": NetworkConfig(kernels=(3, 5, 7)),
    "`--attention dot-product`": NetworkConfig(attention="dot-product"),
    "`--head two-class`": NetworkConfig(head="two-class"),
    "`--no-comparison`": NetworkConfig(comparison=False),
    "`--tokens words`": NetworkConfig(tokens="words"),
}
TRAINING_PAIRS = {"lcqmc": 60_000, "bq": 30_000}
DEV_SETS = {"LCQMC": "lcqmc", "BQ": "bq", "COVID (unseen)": "covid"}


def main(data: Path, work: Path = Path("build/benchmarks")) -> None:
    work.mkdir(parents=True, exist_ok=True)
    files = [work / f"{name}.tsv" for name in TRAINING_PAIRS]
    for file, size in zip(files, TRAINING_PAIRS.values(), strict=True):
        sample = random.Random(0).sample(read_rows(data / "train" / file.name), size)
        file.write_text("".join("\t".join(row) + "\n" for row in sample), "utf-8")
    rows = []
    for name, network in VARIANTS.items():
        start = time.process_time()
        dedup.train(files, work / "model", epochs=1, network=network, overwrite=True)
        row: list[str | float | None] = [name, f"{time.process_time() - start:.0f}"]
        for dev in DEV_SETS.values():
            found = dedup.evaluate(data / "dev" / f"{dev}.tsv", model=work / "model")
            row.append(
                f"{100 * (found.reranker.auc or 0):.1f} / {100 * (found.tower.auc or 0):.1f}"
            )
        rows.append(row)
    print_markdown(["Variant", "CPU seconds", *(f"{name} AUC" for name in DEV_SETS)], rows)


if __name__ == "__main__":
    typer.run(main)

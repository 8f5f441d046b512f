"""Which model for which language. `python -m benchmarks.choosing DATA` prints the table."""

from dataclasses import replace
from pathlib import Path

import typer

import dedup
from benchmarks.data import print_markdown
from benchmarks.jobs import MINILM
from dedup.evaluation.evaluate import EvalSet
from dedup.files.labelled import read_examples
from dedup.model.loading import load_model
from dedup.model.matcher import ChineseOnly

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
FITTED = Path("build/quora")
PAIRS = 4000


def main(data: Path) -> None:
    def eval_set(name: str) -> EvalSet:
        whole = EvalSet.of(read_examples([data / name], dedup.Layout()), name)
        return replace(whole, pairs=whole.pairs[:PAIRS])

    names = "english/quora_test.tsv", "intents/banking77.tsv", "unseen/oppo.tsv", "intents/cic.tsv"
    eval_sets = list(map(eval_set, names))
    dedup.train([data / "english/quora_dev.tsv"], FITTED, model=ENGLISH, overwrite=True)
    bundled = load_model()
    assert isinstance(bundled.matcher, ChineseOnly)
    models = {
        "bundled": bundled,
        "bundled, if it judged English": replace(
            bundled, matcher=bundled.matcher.network, chinese_only=False
        ),
        "all-MiniLM-L6-v2": load_model(ENGLISH),
        "the same, with a fitted score map": load_model(FITTED),
        "multilingual MiniLM": load_model(MINILM),
    }
    rows = []
    for name, model in models.items():
        quora, banking, oppo, cic = (each.predict(model).summary().reranker for each in eval_sets)
        english = quora.auc, quora.precision, quora.recall, banking.hit_at_1
        rows.append([name, *english, oppo.auc, cic.hit_at_1])
    header = "Model|Quora AUC|Quora precision|Quora recall|BANKING77 hit@1|OPPO AUC|CIC hit@1"
    print_markdown(header.split("|"), rows)


if __name__ == "__main__":
    typer.run(main)

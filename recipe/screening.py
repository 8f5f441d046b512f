"""Fits the screen to a finished model, on the pairs that grouping would ask its reranker about.

`python -m recipe.screening DATA` does this step alone.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import typer
from numpy.typing import NDArray

from dedup.defaults import THRESHOLD
from dedup.grouping import form_groups
from dedup.model import screen
from dedup.model.calibration import Scores
from dedup.model.folder import BUNDLED, ModelFiles
from dedup.model.lexicon import Floats
from dedup.model.loading import load_model
from dedup.model.model import Model
from dedup.model.screen import Screen
from dedup.progress import silent
from dedup.verdicts import Verdicts
from dedup.wordings import Wordings
from dedup_indexer.records import Row
from recipe import corpus

# Small corpora and a large one: how alike neighbours are depends on the size.
CORPORA = (160_000, 60_000, 60_000, 60_000)
WIDTH, HIDDEN = 32, 64
STEPS, BATCH, RATE = 6000, 1024, 5e-3
KEPT = 0.998  # of the pairs that the reranker accepts, in the dev sets' texts


def main(data: Path, folder: Path = BUNDLED) -> None:
    model = replace(load_model(folder, "cpu"), screen=None)
    texts = sorted({text for texts in corpus.read_texts(data).values() for text in texts})
    rng = random.Random(0)
    asked = [pair for size in CORPORA for pair in _asked(model, rng.sample(texts, size))]
    fitted = with_caution(_fit(asked), model, data / "dev")
    replace(ModelFiles.read(folder)[0], screen=fitted).write(folder)


def with_caution(weights: Mapping[str, NDArray[np.float16]], model: Model, dev: Path) -> Screen:
    """The fewest spreads over the likely cosine that keep enough of the accepted pairs."""
    texts = sorted(
        {t for pairs in corpus.read_labelled(dev).values() for p in pairs for t in p[:2]}
    )
    random.Random(0).shuffle(texts)
    line = model.calibration.reranker.line
    a, b, cosines, _ = zip(*(pair for pair in _asked(model, texts) if pair[3] >= line), strict=True)
    for tenths in range(100):
        fitted = Screen({**weights, "caution": np.array([tenths / 10], np.float16)})
        if np.mean(fitted.ceilings(a, b, np.array(cosines, np.float32)) >= line) >= KEPT:
            break
    return fitted


Asked = tuple[str, str, float, float]  # two texts, the tower's cosine and the reranker's


@dataclass(frozen=True)
class _Noting(Model):
    asked: list[Asked] = field(default_factory=list)

    def scores_from(
        self, threshold: float, a: Sequence[str], b: Sequence[str], cosines: Any
    ) -> Scores:
        reranked = self.matcher.rerank(a, b)
        self.asked.extend(zip(a, b, cosines.tolist(), reranked.tolist(), strict=True))
        return self.calibration.reranker.scores(reranked, False)


def _asked(model: Model, texts: Sequence[str]) -> list[Asked]:
    noting, rows = _Noting(**vars(model)), [Row(text, text, 0) for text in texts]
    wordings = Wordings.of_rows(rows, "", model, Verdicts(), silent)
    form_groups(wordings, noting, Verdicts(), THRESHOLD, "first")
    return noting.asked


def _fit(asked: list[Asked]) -> dict[str, NDArray[np.float16]]:
    """By the likelihood of a normal error, so that it also learns how unsure it is."""
    rows, measures, wanted = map(torch.from_numpy, _described(asked))
    torch.manual_seed(0)
    weights = {
        "characters": 0.02 * torch.randn(2 * screen.ROWS, WIDTH),
        "measures": 0.3 * torch.randn(screen.MEASURES, WIDTH),
        "bias": torch.zeros(WIDTH),
        "hidden": 0.1 * torch.randn(WIDTH, HIDDEN),
        "hidden_bias": torch.zeros(HIDDEN),
        "output": 0.01 * torch.randn(HIDDEN, 2),
        "output_bias": torch.tensor([0.45, -2.5]),
    }
    weights["characters"][0] = 0
    learned = [values.requires_grad_() for values in weights.values()]
    optimiser = torch.optim.AdamW(learned, RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(rows), (BATCH,))
        bags = F.embedding_bag(rows[batch], weights["characters"], mode="sum", padding_idx=0)
        likely, spread = screen.forecast(weights, bags, measures[batch]).T
        optimiser.zero_grad()
        (((likely - wanted[batch]) / spread.exp()).square() / 2 + spread).mean().backward()
        optimiser.step()
        schedule.step()
    return {name: values.detach().half().numpy() for name, values in weights.items()}


def _described(asked: list[Asked]) -> tuple[NDArray[np.int32], Floats, Floats]:
    short = [pair for pair in asked if max(len(pair[0]), len(pair[1])) <= screen.LONGEST]
    rows = np.zeros((len(short), 2 * screen.LONGEST), np.int32)
    measures = np.empty((len(short), screen.MEASURES), np.float32)
    for start in range(0, len(short), 10_000):
        part = slice(start, start + 10_000)
        a, b, cosines, _ = zip(*short[part], strict=True)
        own, measures[part] = screen.describe(a, b, np.array(cosines, np.float32))
        rows[part, : own.shape[1]] = own
    return rows, measures, np.array([pair[3] for pair in short], np.float32)


if __name__ == "__main__":
    typer.run(main)

"""Distillation: the product's network learns the teacher's logits, and the grades themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dedup.devices import Device
from dedup.evaluation.evaluate import EvalSet
from dedup.files.labelled import LabelledPair
from dedup.model.calibration import Scores
from dedup.model.loading import network_matcher
from dedup.model.network import Text
from dedup.model.persistence import ModelFiles
from dedup.model.torch_engine import load_network
from dedup.training.datasets import Batch
from dedup.training.losses import Loss, retrieval_loss
from dedup.training.trainer import Trainer
from recipe.corpus import DistilledPair, GradedPair

LOGIT_SCALE = 24  # from cosines to the teacher's logits
TEMPERATURE = 1.5  # how far from the threshold a teacher's logit still counts
GRADE_LOGITS = (-2.3, 0.0)  # from which a pair has grade 2, and grade 3
REGRESSION_WEIGHT, ANCHOR_WEIGHT, TOWER_WEIGHT, RETRIEVAL_WEIGHT = 0.05, 0.7, 0.1, 0.05
START_SHARE = 0.3  # weight averaging with a trained start, chosen on the dev sets
TOWER_SHARE = 4  # the tower learns from one pair in so many, which saves a fifth of the time

# The threshold and the review band are as strict as these recalls on the graded dev pairs allow.
SAME_THAT_MERGE, NEARLY_IN_BAND = 0.68, 0.925


@dataclass
class Targets:
    """Pairs, each with a grade or a teacher's logit."""

    examples: Sequence[GradedPair | DistilledPair]
    epochs: float = 1

    @cached_property
    def pairs(self) -> list[list[str]]:
        """The longer text first, so that both sides need little padding."""
        return [sorted(pair[:2], key=len, reverse=True) for pair in self.examples]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.array([(len(a), len(b)) for a, b in self.pairs])

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return np.array([pair[2] for pair in self.examples], np.float32)

    @cached_property
    def is_grade(self) -> NDArray[np.bool_]:
        return np.array([isinstance(pair, GradedPair) for pair in self.examples])


class Distillation(Loss):
    """With `anchored`, the tower also stays near the vectors that it started with."""

    def __init__(self, start: ModelFiles, anchored: bool, device: str) -> None:
        thresholds = start.calibration.tower.threshold, start.calibration.reranker.threshold
        super().__init__(load_network(start), start.vocabulary, start.tfidf, thresholds)
        self.anchored = anchored
        self._anchor = network_matcher(start, device) if anchored else None

    def forward(self, batch: Batch) -> Tensor:
        targets, rows = batch
        assert isinstance(targets, Targets)
        texts_a, texts_b = zip(*(targets.pairs[row] for row in rows), strict=True)
        values, is_grade = self._tensor(targets.values[rows]), self._tensor(targets.is_grade[rows])
        a, b = self._read(texts_a), self._read(texts_b)
        logits = LOGIT_SCALE * (self._rerank(a, b, texts_a, texts_b, None) - self.thresholds[1])
        soft = _soft_loss(logits, values)
        soft = soft + REGRESSION_WEIGHT * F.smooth_l1_loss(logits, values, reduction="none")
        loss = torch.where(is_grade, ordinal_loss(logits, values, GRADE_LOGITS), soft).mean()

        some = slice(None, None, TOWER_SHARE)
        texts_a, texts_b = texts_a[some], texts_b[some]
        towers = [self._tower(Text(*(part[some] for part in side))) for side in (a, b)]
        recalled = self._retrieval_cosines(towers[0], towers[1], texts_a, texts_b)
        wanted = torch.where(is_grade, 3 * values - 7, values)[some]
        own = recalled.diagonal()
        loss = (
            loss
            + TOWER_WEIGHT * _soft_loss(LOGIT_SCALE * (own - self.thresholds[0]), wanted).mean()
        )
        others = recalled.masked_fill(torch.eye(len(own), device=own.device).bool(), -1)
        loss = loss + RETRIEVAL_WEIGHT * retrieval_loss(own, others, wanted > 0)
        return loss + ANCHOR_WEIGHT * self._drift(torch.cat(towers), [*texts_a, *texts_b])

    def _drift(self, towers: Tensor, texts: Sequence[str]) -> Tensor:
        if self._anchor is None:
            return towers.new_zeros(())
        first = self._tensor(self._anchor.encode(texts)[:, : towers.shape[1]]).float()
        return 1 - F.cosine_similarity(towers, first).mean()


def ordinal_loss(logits: Tensor, grades: Tensor, thresholds: Sequence[float]) -> Tensor:
    """For each pair, the sum of a binary loss at each threshold. The last parts grade 3 from 2."""
    from_grade = torch.arange(4 - len(thresholds), 4, device=logits.device)
    reached = (grades[:, None] >= from_grade).float() * 0.98 + 0.01
    margins = logits[:, None] - logits.new_tensor(thresholds)
    return F.binary_cross_entropy_with_logits(margins, reached, reduction="none").sum(1)


def distil(
    criterion: Distillation,
    examples: Sequence[GradedPair | DistilledPair],
    dev: Sequence[GradedPair],
    output: Path,
    learning_rates: tuple[float, float],
    batch_size: int,
    device: Device,
) -> None:
    """One pass over the examples, and then the score map from the graded dev pairs."""
    grades = np.array([pair.grade for pair in dev])

    def bands(cosines: Scores) -> tuple[float, float]:
        review = np.quantile(cosines[grades >= 2], 1 - NEARLY_IN_BAND)
        return float(review), float(np.quantile(cosines[grades == 3], 1 - SAME_THAT_MERGE))

    eval_set = EvalSet([LabelledPair(a, b, grade == 3) for a, b, grade in dev])
    trainer = Trainer(
        [Targets(examples)],
        [eval_set],
        learning_rates,
        batch_size,
        validations=4,
        bands=bands,
        start_share=START_SHARE if criterion.anchored else 0,
    )
    trainer.run(criterion, output, device)


def _soft_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    chances = (wanted / TEMPERATURE).sigmoid()
    loss = F.binary_cross_entropy_with_logits(logits / TEMPERATURE, chances, reduction="none")
    return TEMPERATURE * loss

"""The loss of one batch."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from dedup.model.cosine import blend, discount
from dedup.model.lexicon import Lexicon
from dedup.model.network import Network, Text
from dedup.model.vocabulary import Vocabulary
from dedup.training.lessons import Batch, PairLesson, TeacherLesson
from dedup.training.precision import fast_precision

# From cosines to logits.
LABEL_SHARPNESS = 15
RETRIEVAL_SHARPNESS = 20

TOWER_WEIGHT = 0.5
RETRIEVAL_WEIGHT = 0.5


class Objective(nn.Module):
    def __init__(self, network: Network, vocabulary: Vocabulary, lexicon: Lexicon) -> None:
        super().__init__()
        self.network = network
        self.vocabulary = vocabulary
        self.lexicon = lexicon
        # The cosines at which the tower and the reranker are undecided.
        self.lines = nn.Parameter(torch.tensor([0.7, 0.6]))

    def forward(self, batch: Batch) -> Tensor:
        if isinstance(batch.lesson, TeacherLesson):
            return self._imitate(batch.lesson, batch.rows)
        return self._compare(batch.lesson, batch.rows)

    def _imitate(self, lesson: TeacherLesson, rows: NDArray[Any]) -> Tensor:
        with fast_precision(self.lines.device):
            vectors = self.network.tower(self._read([lesson.texts[row] for row in rows]))
        return lesson.weight * (1 - (vectors * self._tensor(lesson.vectors[rows])).sum(-1).mean())

    def _compare(self, lesson: PairLesson, rows: NDArray[Any]) -> Tensor:
        texts_a, texts_b, labels = zip(*(lesson.pairs[row] for row in rows), strict=True)
        same = self._tensor(labels)
        with fast_precision(self.lines.device):
            a, b = self._read(texts_a), self._read(texts_b)
            cosine, evidence = self.network.rerank(a, b)
        weight = self.network.config.lexical_weight
        tower_line, reranker_line = self.lines - lesson.leniency
        lexical = self._tensor(self.lexicon.cosines(texts_a, texts_b))
        contrasts = self._tensor(lesson.contrasts[rows])
        reranked = discount(blend(cosine, lexical, weight), evidence, contrasts)
        loss = _label_loss(reranked - reranker_line, same)
        if not lesson.trains_tower:
            return loss

        with fast_precision(self.lines.device):
            towers_a, towers_b = self.network.tower(a), self.network.tower(b)
        sketches = self.lexicon.sketches(texts_a) @ self.lexicon.sketches(texts_b).T
        recalled = blend(towers_a @ towers_b.T, self._tensor(sketches), weight)  # [B, B]
        clusters = self._tensor(lesson.clusters[rows])
        strangers = recalled.masked_fill(clusters[:, :1] == clusters[:, 1], -1)
        loss = loss + TOWER_WEIGHT * _label_loss(recalled.diagonal() - tower_line, same)
        return loss + RETRIEVAL_WEIGHT * _retrieval_loss(recalled.diagonal(), strangers, same)

    def _read(self, texts: Sequence[str]) -> Text:
        tokens = self.vocabulary.tokenise(texts, self.network.config.tokens)
        return self.network.read(self._tensor(tokens))

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.lines.device)


def _label_loss(margins: Tensor, same: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(LABEL_SHARPNESS * margins, same.float())


def _retrieval_loss(partners: Tensor, strangers: Tensor, same: Tensor) -> Tensor:
    """InfoNCE both ways: a duplicate should be nearer than any other text of the batch."""
    loss = partners.new_zeros(())
    for others in (strangers, strangers.T):
        logits = RETRIEVAL_SHARPNESS * torch.cat([partners[:, None], others], 1)
        loss = loss - (logits.log_softmax(1)[:, 0] * same).sum()
    return loss / (2 * same.sum().clamp(min=1))

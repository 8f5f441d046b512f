"""The loss of one batch."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from dedup.model.calibration import blend, discount
from dedup.model.network import Network, Text
from dedup.model.tfidf import Lexicon
from dedup.model.tokenizer import Vocabulary
from dedup.training.datasets import Batch, PairLesson, TeacherLesson
from dedup.training.optim import fast_precision

# From cosines to logits.
LABEL_SHARPNESS = 15
RETRIEVAL_SHARPNESS = 20

TOWER_WEIGHT = 0.5
RETRIEVAL_WEIGHT = 0.5
FIRST_LINES = (0.7, 0.6)  # of a network with random weights


class Objective(nn.Module):
    def __init__(
        self, network: Network, vocabulary: Vocabulary, lexicon: Lexicon, lines: tuple[float, float]
    ) -> None:
        super().__init__()
        self.network = network
        self.vocabulary = vocabulary
        self.lexicon = lexicon
        # The cosines at which the tower and the reranker are undecided.
        self.lines = nn.Parameter(torch.tensor(lines))

    def forward(self, batch: Batch) -> Tensor:
        if isinstance(batch.lesson, TeacherLesson):
            return self._imitate(batch.lesson, batch.rows)
        assert isinstance(batch.lesson, PairLesson)
        return self._compare(batch.lesson, batch.rows)

    def _imitate(self, lesson: TeacherLesson, rows: NDArray[Any]) -> Tensor:
        vectors = self._tower(self._read([lesson.texts[row] for row in rows]))
        return lesson.weight * (1 - (vectors * self._tensor(lesson.vectors[rows])).sum(-1).mean())

    def _compare(self, lesson: PairLesson, rows: NDArray[Any]) -> Tensor:
        texts_a, texts_b, labels = zip(*(lesson.pairs[row] for row in rows), strict=True)
        same = self._tensor(labels)
        a, b = self._read(texts_a), self._read(texts_b)
        tower_line, reranker_line = self.lines
        contrasts = self._tensor(lesson.contrasts[rows]) if self.network.config.contrasts else None
        loss = _label_loss(self._rerank(a, b, texts_a, texts_b, contrasts) - reranker_line, same)
        recalled = self._recall(self._tower(a), self._tower(b), texts_a, texts_b)
        clusters = self._tensor(lesson.clusters[rows])
        strangers = recalled.masked_fill(clusters[:, :1] == clusters[:, 1], -1)
        loss = loss + TOWER_WEIGHT * _label_loss(recalled.diagonal() - tower_line, same)
        return loss + RETRIEVAL_WEIGHT * retrieval_loss(recalled.diagonal(), strangers, same)

    def _rerank(
        self, a: Text, b: Text, texts_a: Sequence[str], texts_b: Sequence[str], flags: Tensor | None
    ) -> Tensor:
        with fast_precision(self.lines.device):
            cosine, evidence = self.network.rerank(a, b)
        lexical = self._tensor(self.lexicon.cosines(texts_a, texts_b))
        return discount(blend(cosine, lexical, self.network.config.lexical_weight), evidence, flags)

    def _tower(self, text: Text) -> Tensor:
        with fast_precision(self.lines.device):
            return self.network.tower(text)

    def _recall(
        self, a: Tensor, b: Tensor, texts_a: Sequence[str], texts_b: Sequence[str]
    ) -> Tensor:
        """[B, B]: the cosines of the stored vectors, given the tower's parts of them."""
        sketches = self.lexicon.sketches(texts_a) @ self.lexicon.sketches(texts_b).T
        return blend(a @ b.T, self._tensor(sketches), self.network.config.lexical_weight)

    def _read(self, texts: Sequence[str]) -> Text:
        tokens = self.vocabulary.tokenise(texts, self.network.config.tokens)
        with fast_precision(self.lines.device):
            return self.network.read(self._tensor(tokens))

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.lines.device)


def _label_loss(margins: Tensor, same: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(LABEL_SHARPNESS * margins, same.float())


def retrieval_loss(partners: Tensor, strangers: Tensor, same: Tensor) -> Tensor:
    """InfoNCE both ways: a duplicate should be nearer than any other text of the batch."""
    loss = partners.new_zeros(())
    for others in (strangers, strangers.T):
        logits = RETRIEVAL_SHARPNESS * torch.cat([partners[:, None], others], 1)
        loss = loss - (logits.log_softmax(1)[:, 0] * same).sum()
    return loss / (2 * same.sum().clamp(min=1))

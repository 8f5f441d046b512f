"""The loss of one batch: binary cross-entropy on labels, InfoNCE, and imitation of vectors."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from dedup.model.calibration import blend, penalise
from dedup.model.network import Network, Text
from dedup.model.tfidf import TfIdf
from dedup.model.tokenizer import Vocabulary
from dedup.training.datasets import Batch, PairDataset, VectorDataset
from dedup.training.optim import fast_precision

# From cosines to logits.
LABEL_LOGIT_SCALE = 15
RETRIEVAL_LOGIT_SCALE = 20

TOWER_WEIGHT = 0.5
RETRIEVAL_WEIGHT = 0.5
INITIAL_THRESHOLDS = (0.7, 0.6)  # of a network with random weights


class Loss(nn.Module):
    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        tfidf: TfIdf,
        thresholds: tuple[float, float],
    ) -> None:
        super().__init__()
        self.network = network
        self.vocabulary = vocabulary
        self.tfidf = tfidf
        # The cosines at which the tower and the reranker are undecided.
        self.thresholds = nn.Parameter(torch.tensor(thresholds))

    def forward(self, batch: Batch) -> Tensor:
        if isinstance(batch.dataset, VectorDataset):
            return self._imitate(batch.dataset, batch.rows)
        assert isinstance(batch.dataset, PairDataset)
        return self._compare(batch.dataset, batch.rows)

    def _imitate(self, dataset: VectorDataset, rows: NDArray[Any]) -> Tensor:
        vectors = self._tower(self._read([dataset.texts[row] for row in rows]))
        return dataset.weight * (1 - (vectors * self._tensor(dataset.vectors[rows])).sum(-1).mean())

    def _compare(self, dataset: PairDataset, rows: NDArray[Any]) -> Tensor:
        texts_a, texts_b, labels = zip(*(dataset.pairs[row] for row in rows), strict=True)
        same = self._tensor(labels)
        a, b = self._read(texts_a), self._read(texts_b)
        tower_threshold, reranker_threshold = self.thresholds
        contrasts = self._tensor(dataset.contrasts[rows]) if self.network.config.contrasts else None
        loss = _label_loss(
            self._rerank(a, b, texts_a, texts_b, contrasts) - reranker_threshold, same
        )
        recalled = self._retrieval_cosines(self._tower(a), self._tower(b), texts_a, texts_b)
        clusters = self._tensor(dataset.clusters[rows])
        negatives = recalled.masked_fill(clusters[:, :1] == clusters[:, 1], -1)
        loss = loss + TOWER_WEIGHT * _label_loss(recalled.diagonal() - tower_threshold, same)
        return loss + RETRIEVAL_WEIGHT * retrieval_loss(recalled.diagonal(), negatives, same)

    def _rerank(
        self, a: Text, b: Text, texts_a: Sequence[str], texts_b: Sequence[str], flags: Tensor | None
    ) -> Tensor:
        with fast_precision(self.thresholds.device):
            cosine, evidence = self.network.rerank(a, b)
        lexical = self._tensor(self.tfidf.cosines(texts_a, texts_b))
        return penalise(blend(cosine, lexical, self.network.config.lexical_weight), evidence, flags)

    def _tower(self, text: Text) -> Tensor:
        with fast_precision(self.thresholds.device):
            return self.network.tower(text)

    def _retrieval_cosines(
        self, a: Tensor, b: Tensor, texts_a: Sequence[str], texts_b: Sequence[str]
    ) -> Tensor:
        """[B, B]: the cosines of the stored vectors, given the tower's parts of them."""
        projections = self.tfidf.projections(texts_a) @ self.tfidf.projections(texts_b).T
        return blend(a @ b.T, self._tensor(projections), self.network.config.lexical_weight)

    def _read(self, texts: Sequence[str]) -> Text:
        tokens = self.vocabulary.tokenise(texts, self.network.config.tokens)
        with fast_precision(self.thresholds.device):
            return self.network.read(self._tensor(tokens))

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.thresholds.device)


def _label_loss(margins: Tensor, same: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(LABEL_LOGIT_SCALE * margins, same.float())


def retrieval_loss(partners: Tensor, negatives: Tensor, same: Tensor) -> Tensor:
    """InfoNCE both ways: a duplicate should be nearer than any other text of the batch."""
    loss = partners.new_zeros(())
    for others in (negatives, negatives.T):
        logits = RETRIEVAL_LOGIT_SCALE * torch.cat([partners[:, None], others], 1)
        loss = loss - (logits.log_softmax(1)[:, 0] * same).sum()
    return loss / (2 * same.sum().clamp(min=1))

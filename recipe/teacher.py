"""The teacher: a pretrained encoder, fine-tuned as a cross-encoder on every labelled set.

All sets share one logit. Each public set has a threshold and a scale of its own, since their
labellers drew the threshold differently. The graded pairs fix the product's threshold at 0.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from dedup.files.labelled import LabelledPair
from dedup.model.tfidf import Floats
from dedup.model.tokenizer import length_batches
from dedup.training.optim import fast_precision
from recipe.corpus import GradedPair
from recipe.student import ordinal_loss

log = logging.getLogger("dedup")

GRADE_LOGITS = (-7.0, -2.0, 0.0)  # from which a pair has grade 1, 2 and 3
LEARNING_RATES = (8e-5, 2e-4, 3e-3)  # of the encoder, the head, and the sets' thresholds and scales
WARM_UP = 0.06
GRADED_REPEATS = 2
BATCH_TOKENS = 16_000


class Teacher(nn.Module):
    def __init__(self, base: str, sets: int) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(base)
        self.encoder = AutoModel.from_pretrained(base, dtype=torch.float32)
        self.head = nn.Linear(self.encoder.config.hidden_size, 1)
        self.thresholds = nn.Parameter(torch.zeros(sets))
        self.log_scales = nn.Parameter(torch.zeros(sets))

    def forward(self, pairs: Sequence[Sequence[Any]], rng: np.random.Generator) -> Tensor:
        """Each pair is read in a random order, since a cross-encoder is not symmetric."""
        sides = [pair[:2] if rng.random() < 0.5 else pair[1::-1] for pair in pairs]
        a, b = map(list, zip(*sides, strict=True))
        device = self.thresholds.device
        inputs = self.tokenizer(a, b, padding=True, truncation=True, return_tensors="pt").to(device)
        with fast_precision(device):
            states = self.encoder(**inputs).last_hidden_state
        mask = inputs["attention_mask"][..., None]
        logits: Tensor = 2 * self.head((states.float() * mask).sum(1) / mask.sum(1))[:, 0]
        return logits

    @torch.inference_mode()
    def logits(self, pairs: Sequence[Sequence[Any]]) -> Floats:
        rng, logits = np.random.default_rng(0), np.empty(len(pairs), np.float32)
        for rows in length_batches(_lengths(pairs), 4 * BATCH_TOKENS):
            logits[rows] = self([pairs[row] for row in rows], rng).cpu().numpy()
        return logits

    def can_read(self, text: str) -> bool:
        """It reads all unknown characters alike, so it cannot judge a pair that has one."""
        return self.tokenizer.unk_token not in self.tokenizer.tokenize(text)

    def character_vectors(self) -> dict[str, Floats]:
        table = self.encoder.get_input_embeddings().weight.detach().cpu().numpy()
        rows = sorted(self.tokenizer.get_vocab().items())
        return {token: table[row] for token, row in rows if len(token) == 1}

    def loss(self, logits: Tensor, labels: Tensor, sets: Tensor) -> Tensor:
        """Set -1 is graded."""
        margins = (logits - 2 * self.thresholds[sets]) * self.log_scales[sets].exp()
        smoothed = labels.clamp(max=1) * 0.98 + 0.01
        binary = F.binary_cross_entropy_with_logits(margins, smoothed, reduction="none")
        return torch.where(sets < 0, ordinal_loss(logits, labels, GRADE_LOGITS), binary).mean()


def fine_tune(
    teacher: Teacher,
    graded: Sequence[GradedPair],
    labelled: Sequence[Sequence[LabelledPair]],
    epochs: int,
) -> None:
    examples = [(*pair, -1) for pair in graded] * GRADED_REPEATS
    examples += [(*pair, number) for number, pairs in enumerate(labelled) for pair in pairs]
    rng, device = np.random.default_rng(0), teacher.thresholds.device
    batches = [rows for _ in range(epochs) for rows in _shuffled_batches(examples, rng)]
    parts = (
        teacher.encoder.parameters(),
        teacher.head.parameters(),
        [teacher.thresholds, teacher.log_scales],
    )
    groups = [
        {"params": part, "lr": rate} for part, rate in zip(parts, LEARNING_RATES, strict=True)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * len(batches)), 1 - step / len(batches))
    )
    teacher.train()
    for step, rows in enumerate(batches):
        batch = [examples[row] for row in rows]
        labels, sets = torch.tensor([pair[2:] for pair in batch], device=device).T
        loss = teacher.loss(teacher(batch, rng), labels.float(), sets)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % 1000 == 0:
            log.info(f"Teacher: step {step:,} of {len(batches):,}, loss {loss.item():.3f}")
    teacher.eval()


def _shuffled_batches(
    pairs: Sequence[Sequence[Any]], rng: np.random.Generator
) -> Iterator[NDArray[np.intp]]:
    batches = list(length_batches(_lengths(pairs) + rng.random(len(pairs)), BATCH_TOKENS))
    return (batches[place] for place in rng.permutation(len(batches)))


def _lengths(pairs: Sequence[Sequence[Any]]) -> NDArray[np.int64]:
    return np.array([len(pair[0]) + len(pair[1]) + 3 for pair in pairs])

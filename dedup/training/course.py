"""One whole run: learn, report on dev pairs, fit the score map and save."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from dedup.errors import InputError
from dedup.metrics import auc
from dedup.model.lexicon import Lexicon
from dedup.model.matcher import Matcher
from dedup.model.network import Network
from dedup.model.vocabulary import Vocabulary
from dedup.pairs import LabelledPair
from dedup.progress import Progress, silent
from dedup.training.calibrate import calibrate
from dedup.training.engine import TorchEngine
from dedup.training.export import save_model
from dedup.training.lessons import Lesson, PairLesson, plan_batches
from dedup.training.loop import fit
from dedup.training.objective import Objective

log = logging.getLogger("dedup")


@dataclass(frozen=True)
class Course:
    lessons: Sequence[Lesson]
    dev: Sequence[Sequence[LabelledPair]]
    rate: float
    batch_size: int
    reviews: int

    def run(
        self,
        network: Network,
        vocabulary: Vocabulary,
        lexicon: Lexicon,
        output: Path,
        device: str,
        progress: Progress = silent,
    ) -> None:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from error
        checkpoint = output / f"checkpoint-{self._fingerprint(network)}.pt"
        if checkpoint.exists():
            log.info(f"Going on from {checkpoint}.")
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        objective = Objective(network, vocabulary, lexicon).to(device)
        matcher = Matcher(network.config, vocabulary, lexicon, TorchEngine(network), workers=1)

        def review(number: int) -> None:
            figures = ", ".join(_auc(matcher, pairs) for pairs in self.dev)
            log.info(f"Part {number} of {self.reviews}: dev AUC {figures}")

        batches = plan_batches(self.lessons, self.batch_size, seed=0)
        fit(objective, batches, self.rate, checkpoint, review, self.reviews, progress)
        network.eval()
        save_model(network, vocabulary, lexicon, calibrate(matcher, self.dev), output)
        for leftover in output.glob("checkpoint-????????????.p*t*"):
            leftover.unlink()

    def _fingerprint(self, network: Network) -> str:
        """Differs between two runs unless one can go on from the other's checkpoint."""
        digest = hashlib.sha256(safetensors.torch.save(network.state_dict()))
        digest.update(repr((network.config, self.rate, self.batch_size)).encode())
        for lesson in self.lessons:
            content = lesson.pairs if isinstance(lesson, PairLesson) else lesson.texts
            digest.update(repr((content, lesson.passes)).encode())
        return digest.hexdigest()[:12]


def _auc(matcher: Matcher, pairs: Sequence[LabelledPair]) -> str:
    a, b, same = zip(*pairs, strict=True)
    return f"{auc(matcher.rerank(a, b), np.array(same)):.1%}"

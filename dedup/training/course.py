"""One whole run: learn, report on dev pairs, fit the score map and save."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch

from dedup.devices import Device, choose_device
from dedup.errors import InputError
from dedup.metrics import auc
from dedup.model.folder import ModelFiles
from dedup.model.lexicon import Lexicon
from dedup.model.matcher import NetworkMatcher
from dedup.model.network import Network
from dedup.model.torch_engine import TorchEngine
from dedup.model.vocabulary import Vocabulary
from dedup.pairs import LabelledPair
from dedup.progress import Progress, silent
from dedup.training.calibrate import calibrate
from dedup.training.export import export_graphs, export_weights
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
        device: Device,
        progress: Progress = silent,
    ) -> None:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from error
        checkpoint = output / f"checkpoint-{self._fingerprint(network)}.pt"
        if checkpoint.exists():
            log.info(f"Going on from {checkpoint}.")
        objective = Objective(network, vocabulary, lexicon).to(choose_device(device))
        matcher = NetworkMatcher(network.config, vocabulary, lexicon, TorchEngine(network))

        def review(number: int) -> None:
            figures = ", ".join(_auc(matcher, pairs) for pairs in self.dev)
            log.info(f"Part {number} of {self.reviews}: dev AUC {figures}")

        batches = plan_batches(self.lessons, self.batch_size, seed=0)
        fit(objective, batches, self.rate, checkpoint, review, self.reviews, progress)
        network.eval()
        calibration, weights = calibrate(matcher, self.dev), export_weights(network)
        graphs = export_graphs(network, vocabulary, [p[:2] for pairs in self.dev for p in pairs])
        ModelFiles(network.config, calibration, vocabulary, lexicon, weights, graphs).write(output)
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


def _auc(matcher: NetworkMatcher, pairs: Sequence[LabelledPair]) -> str:
    a, b, same = zip(*pairs, strict=True)
    return f"{auc(matcher.rerank(a, b), np.array(same)):.1%}"

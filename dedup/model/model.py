"""A trained model, ready to score normalised texts."""

from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from dedup.defaults import THRESHOLD
from dedup.model.calibration import Scores
from dedup.model.contrast import find_contrasts
from dedup.model.folder import BUNDLED, ModelFiles
from dedup.model.matcher import Matcher
from dedup.model.onnx_engine import OnnxEngine
from dedup.progress import Progress, silent

ModelName = str | PathLike[str] | None

BUNDLED_NAME = "bundled"


class Model:
    def __init__(self, folder: Path) -> None:
        files, self.hash = ModelFiles.read(folder)
        self.folder = folder.resolve()
        self.calibration = files.calibration
        engine = OnnxEngine(files.tower, files.reranker, files.weights)
        self.matcher = Matcher(files.config, files.vocabulary, files.lexicon, engine)

    def scores(
        self, a: Sequence[str], b: Sequence[str], progress: Progress = silent, rerank: bool = True
    ) -> Scores:
        if not rerank:
            return self.tower_scores(a, b, self.matcher.tower_cosines(a, b, progress))
        return self.calibration.reranker.scores(self.matcher.rerank(a, b, progress), _equal(a, b))

    def tower_scores(self, a: Sequence[str], b: Sequence[str], cosines: ArrayLike) -> Scores:
        return self.calibration.tower.scores(cosines, _equal(a, b))

    def recall_floor(self, threshold: float) -> float:
        """The tower's cosine under which a pair is not worth reranking."""
        return self.calibration.tower.cosine(threshold - self.calibration.margin)

    def reason(self, a: str, b: str, score: float) -> str | None:
        """The contrast that keeps apart two texts which read much alike: "3 ≠ 8"."""
        if score >= THRESHOLD or len(set(a) & set(b)) / len(set(a) | set(b)) < 0.5:
            return None
        return next(map(str, find_contrasts(a, b)), None)


def load_model(name: ModelName = None) -> Model:
    folder = model_folder(name)
    return _bundled() if folder == BUNDLED else Model(folder)


def model_folder(name: ModelName) -> Path:
    return BUNDLED if name is None or name == BUNDLED_NAME else Path(name).expanduser()


@cache
def _bundled() -> Model:
    return Model(BUNDLED)


def _equal(a: Sequence[str], b: Sequence[str]) -> list[bool]:
    return [x == y for x, y in zip(a, b, strict=True)]

"""From a model's name to the model."""

from functools import cache
from os import PathLike
from pathlib import Path

from dedup.devices import Device, choose_device
from dedup.model.engine import Engine
from dedup.model.folder import BUNDLED, ModelFiles
from dedup.model.matcher import NetworkMatcher
from dedup.model.model import Model
from dedup.model.onnx_engine import OnnxEngine

ModelName = str | PathLike[str] | None

BUNDLED_NAME = "bundled"


def load_model(name: ModelName = None, device: Device = "auto") -> Model:
    folder, chosen = model_folder(name), choose_device(device)
    return _bundled(chosen) if folder.resolve() == BUNDLED.resolve() else _network(folder, chosen)


def model_folder(name: ModelName) -> Path:
    return BUNDLED if name is None or name == BUNDLED_NAME else Path(name).expanduser()


@cache
def _bundled(device: str) -> Model:
    return _network(BUNDLED, device)


def _network(folder: Path, device: str) -> Model:
    files, hash = ModelFiles.read(folder)
    matcher = NetworkMatcher(files.config, files.vocabulary, files.lexicon, _engine(files, device))
    location = BUNDLED_NAME if folder == BUNDLED else str(folder.resolve())
    return Model(location, hash, device, matcher, files.calibration)


def _engine(files: ModelFiles, device: str) -> Engine:
    if device == "cpu":
        return OnnxEngine(files.graphs, files.weights)
    from dedup.model.torch_engine import TorchEngine, load_network

    return TorchEngine(load_network(files).to(device))

"""From a model's name to the model."""

import re
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

from dedup.devices import Device, choose_device
from dedup.errors import ModelError
from dedup.model.calibration import PLAIN_COSINE, Calibration
from dedup.model.matcher import ChineseOnly, NetworkMatcher
from dedup.model.model import Engine, Matcher, Model
from dedup.model.onnx_engine import OnnxEngine
from dedup.model.persistence import BUNDLED, ModelFiles, ScoreMapFile, holds_model

ModelName = str | PathLike[str] | None

BUNDLED_NAME = "bundled"

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


def load_model(name: ModelName = None, device: Device = "auto") -> Model:
    folder, chosen = model_folder(name), choose_device(device)
    if folder.resolve() == BUNDLED.resolve():
        return _bundled(chosen)
    if holds_model(folder):
        fitted = ScoreMapFile.read(folder)
        return _network(folder, chosen) if fitted is None else _fitted(fitted, folder, chosen)
    if (folder / "modules.json").is_file() or (folder / "config.json").is_file():
        return _from_hub(str(folder.resolve()), chosen)
    # A slip in a local path must not go out as a question to the hub.
    if isinstance(name, str) and _HUB_NAME.fullmatch(name) and not folder.parent.exists():
        return _from_hub(name, chosen)
    raise ModelError(
        f"There is no model at {folder}. Name a model's folder, or a hub model with its owner, "
        "such as sentence-transformers/all-MiniLM-L6-v2."
    )


def model_folder(name: ModelName) -> Path:
    return BUNDLED if name is None or name == BUNDLED_NAME else Path(name).expanduser()


@cache
def _bundled(device: str) -> Model:
    return _network(BUNDLED, device)


def _network(folder: Path, device: str) -> Model:
    files, hash = ModelFiles.read(folder)
    location = BUNDLED_NAME if folder == BUNDLED else str(folder.resolve())
    return Model(
        location,
        hash,
        device,
        network_matcher(files, device),
        files.calibration,
        files.guards,
        files.chinese_only,
    )


def network_matcher(files: ModelFiles, device: str) -> Matcher:
    matcher = NetworkMatcher(files.config, files.vocabulary, files.tfidf, _engine(files, device))
    return ChineseOnly(matcher, files.calibration) if files.chinese_only else matcher


def _engine(files: ModelFiles, device: str) -> Engine:
    if device == "cpu":
        return OnnxEngine(files.graphs, files.weights)
    from dedup.model.torch_engine import TorchEngine, load_network

    return TorchEngine(load_network(files).to(device))


def _from_hub(name: str, device: str) -> Model:
    from dedup.model.hub import HubMatcher

    matcher = HubMatcher(name, device)
    return Model(name, matcher.fingerprints()[0], device, matcher, Calibration.single(PLAIN_COSINE))


def _fitted(fitted: ScoreMapFile, folder: Path, device: str) -> Model:
    """It has its encoder's hash, since it gives the same vectors."""
    model = _from_hub(fitted.encoder, device)
    if model.hash != fitted.encoder_hash:
        raise ModelError(
            f"{fitted.encoder} has changed since {folder} was fitted to it. Train it again."
        )
    return replace(
        model, location=str(folder.resolve()), calibration=Calibration.single(fitted.map)
    )

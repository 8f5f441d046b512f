"""From a model's name to the model."""

import re
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dedup import isolation
from dedup.devices import Device, choose_device, defer_device
from dedup.errors import ModelError
from dedup.model.auto_device import AutoMatcher, Move
from dedup.model.calibration import PLAIN_COSINE, Calibration
from dedup.model.hub_process import IsolatedMatcher
from dedup.model.matcher import WINDOW, ChineseOnly, NetworkMatcher
from dedup.model.model import Engine, Matcher, Model
from dedup.model.onnx_engine import OnnxEngine
from dedup.model.persistence import BUNDLED, ModelFiles, ScoreMapFile, holds_model

if TYPE_CHECKING:  # it loads torch
    from dedup.model.hub import HubMatcher

ModelName = str | PathLike[str] | None

BUNDLED_NAME = "bundled"

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


def load_model(name: ModelName = None, device: Device = "auto") -> Model:
    folder, chosen = model_folder(name), defer_device(device)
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
def _bundled(device: Device) -> Model:
    return _network(BUNDLED, device)


def _network(folder: Path, device: Device) -> Model:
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
    def on(device: str) -> Matcher:
        window = WINDOW if files.guards else None  # a model of format 1 keeps its vectors
        engine = _engine(files, device)
        return NetworkMatcher(files.config, files.vocabulary, files.tfidf, engine, window)

    matcher = AutoMatcher(on("cpu"), Move(partial(on, "cuda"))) if device == "auto" else on(device)
    return ChineseOnly(matcher, files.calibration) if files.chinese_only else matcher


def _engine(files: ModelFiles, device: str) -> Engine:
    if device == "cpu":
        return OnnxEngine(files.graphs, files.weights)
    from dedup.model.torch_engine import TorchEngine, load_network

    return TorchEngine(load_network(files).to(device), half=True)


def _from_hub(name: str, device: Device) -> Model:
    device = choose_device(device)  # it loads torch anyway
    matcher = _hub_matcher(name, device)
    hash, former_hash = matcher.fingerprints()
    calibration = Calibration.single(PLAIN_COSINE)
    return Model(name, hash, device, matcher, calibration, former_hash=former_hash)


def _hub_matcher(name: str, device: str) -> "HubMatcher | IsolatedMatcher":
    if isolation.NEEDED:
        return IsolatedMatcher(name, device)
    from dedup.model.hub import HubMatcher

    return HubMatcher(name, device)


def _fitted(fitted: ScoreMapFile, folder: Path, device: Device) -> Model:
    """It has its encoder's hash, since it gives the same vectors."""
    model = _from_hub(fitted.encoder, device)
    if fitted.encoder_hash not in (model.hash, model.former_hash):
        raise ModelError(
            f"{fitted.encoder} has changed since {folder} was fitted to it. Train it again."
        )
    return replace(
        model, location=str(folder.resolve()), calibration=Calibration.single(fitted.map)
    )

"""A model on disk: JSON, safetensors and three ONNX graphs. None of them can run code."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dedup.errors import InputError, ModelError
from dedup.files.atomic import atomic_write
from dedup.model.calibration import Calibration, ScoreMap
from dedup.model.config import NetworkConfig
from dedup.model.tfidf import TfIdf
from dedup.model.tokenizer import Vocabulary

BUNDLED = Path(__file__).parent / "bundled"
FORMAT_VERSION = 2

_SETTINGS = "model.json"
_GRAPHS = ("encoder", "tower", "reranker")
_PARTS = ("vocabulary.json", "weights.safetensors", *(f"{name}.onnx" for name in _GRAPHS))
FILE_NAMES = (*_PARTS, _SETTINGS)
_IDF = "lexicon.idf"
_UNUSED = "screen."  # weights that a folder of format 1 may hold


@dataclass(frozen=True)
class ModelFiles:
    config: NetworkConfig
    calibration: Calibration
    vocabulary: Vocabulary
    tfidf: TfIdf
    weights: dict[str, NDArray[np.float16]]
    graphs: dict[str, bytes]
    chinese_only: bool
    guards: bool

    def write(self, folder: Path) -> None:
        words = {key: getattr(self.vocabulary, key) for key in ("characters", "sounds", "words")}
        arrays = {**self.weights, _IDF: self.tfidf.idf}
        parts = (
            json.dumps(words, ensure_ascii=False, separators=(",", ":")).encode(),
            # safetensors silently scrambles an array that is not contiguous.
            safetensors.numpy.save({key: np.ascontiguousarray(a) for key, a in arrays.items()}),
            *(self.graphs[name] for name in _GRAPHS),
        )
        settings = {
            "network": asdict(self.config),
            "chinese_only": self.chinese_only,
            "guards": self.guards,
            "calibration": self.calibration.to_json(),
            "sha256": _checksums(parts),
        }
        _write(folder, dict(zip(_PARTS, parts, strict=True)), settings)

    @classmethod
    def read(cls, folder: Path) -> tuple["ModelFiles", str]:
        """The model, and a hash that changes with any part of it."""
        with _settings_of(folder) as settings:
            parts = tuple((folder / name).read_bytes() for name in _PARTS)
            for name, checksum in _checksums(parts).items():
                if settings["sha256"][name] != checksum:
                    raise ValueError(f"{name} does not match its checksum")
            files = cls._parse(settings, *parts)
        return files, hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    @classmethod
    def _parse(
        cls, settings: dict[str, Any], words: bytes, arrays: bytes, *graphs: bytes
    ) -> "ModelFiles":
        network = settings["network"]
        stored = safetensors.numpy.load(arrays)
        weights = {name: values for name, values in stored.items() if not name.startswith(_UNUSED)}
        return cls(
            NetworkConfig(**{**network, "kernels": tuple(network["kernels"])}),
            Calibration.from_json(settings["calibration"]),
            Vocabulary(**json.loads(words)),
            TfIdf(weights.pop(_IDF)),
            weights,
            dict(zip(_GRAPHS, graphs, strict=True)),
            settings["chinese_only"],
            settings.get("guards", False),  # so that a model of format 1 decides as it did
        )


@dataclass(frozen=True)
class ScoreMapFile:
    """A sentence-transformers model by name, and the score map that was fitted to it."""

    encoder: str
    encoder_hash: str
    map: ScoreMap

    def write(self, folder: Path) -> None:
        _write(folder, {}, asdict(self) | {"map": self.map.to_json()})

    @classmethod
    def read(cls, folder: Path) -> "ScoreMapFile | None":
        """None where the folder holds a network of ours."""
        with _settings_of(folder) as settings:
            if "encoder" not in settings:
                return None
            return cls(
                settings["encoder"], settings["encoder_hash"], ScoreMap.from_json(settings["map"])
            )


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _write(folder: Path, parts: dict[str, bytes], settings: dict[str, Any]) -> None:
    """An older model there stays whole until every file is written."""
    make_folder(folder)
    described = json.dumps({"format": FORMAT_VERSION, **settings}, indent=2)
    contents = {**parts, _SETTINGS: f"{described}\n".encode()}
    with atomic_write([folder / name for name in contents]) as partials:
        for partial, content in zip(partials, contents.values(), strict=True):
            partial.write_bytes(content)


@contextmanager
def _settings_of(folder: Path) -> Iterator[dict[str, Any]]:
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        if settings["format"] > FORMAT_VERSION:
            raise ModelError(f"The model at {folder} is from a newer dedup. Upgrade dedup.")
        yield settings
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"The model at {folder} is damaged ({error}). Copy, install or train it again."
        ) from error


def holds_model(folder: Path) -> bool:
    return (folder / _SETTINGS).is_file()


def _checksums(parts: tuple[bytes, ...]) -> dict[str, str]:
    return {
        name: hashlib.sha256(part).hexdigest() for name, part in zip(_PARTS, parts, strict=True)
    }

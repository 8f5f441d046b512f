"""A model on disk: JSON, safetensors and three ONNX graphs. None of them can run code."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dedup.errors import ModelError
from dedup.model.calibration import Calibration, ScoreMap
from dedup.model.config import NetworkConfig
from dedup.model.lexicon import Lexicon
from dedup.model.vocabulary import Vocabulary

BUNDLED = Path(__file__).parent / "bundled"
FORMAT_VERSION = 1

_SETTINGS = "model.json"
_GRAPHS = ("encoder", "tower", "reranker")
_PARTS = ("vocabulary.json", "weights.safetensors", *(f"{name}.onnx" for name in _GRAPHS))
FILE_NAMES = (*_PARTS, _SETTINGS)
_IDF = "lexicon.idf"


@dataclass(frozen=True)
class ModelFiles:
    config: NetworkConfig
    calibration: Calibration
    vocabulary: Vocabulary
    lexicon: Lexicon
    weights: dict[str, NDArray[np.float16]]
    graphs: dict[str, bytes]

    def write(self, folder: Path) -> None:
        words = {key: getattr(self.vocabulary, key) for key in ("characters", "sounds", "words")}
        arrays = {**self.weights, _IDF: self.lexicon.idf}
        parts = (
            json.dumps(words, ensure_ascii=False, separators=(",", ":")).encode(),
            # safetensors silently scrambles an array that is not contiguous.
            safetensors.numpy.save({key: np.ascontiguousarray(a) for key, a in arrays.items()}),
            *(self.graphs[name] for name in _GRAPHS),
        )
        settings = {
            "format": FORMAT_VERSION,
            "network": asdict(self.config),
            "calibration": asdict(self.calibration),
            "sha256": _checksums(parts),
        }
        folder.mkdir(parents=True, exist_ok=True)
        contents = (*parts, f"{json.dumps(settings, indent=2)}\n".encode())
        for name, content in zip(FILE_NAMES, contents, strict=True):
            (folder / name).write_bytes(content)

    @classmethod
    def read(cls, folder: Path) -> tuple["ModelFiles", str]:
        """The model, and a hash that changes with any part of it."""
        if not holds_model(folder):
            raise ModelError(
                f"There is no model at {folder}. Name a folder that `dedup train` made."
            )
        try:
            settings = json.loads((folder / _SETTINGS).read_bytes())
            if settings["format"] > FORMAT_VERSION:
                raise ModelError(f"The model at {folder} is from a newer dedup. Upgrade dedup.")
            parts = tuple((folder / name).read_bytes() for name in _PARTS)
            for name, checksum in _checksums(parts).items():
                if settings["sha256"][name] != checksum:
                    raise ValueError(f"{name} does not match its checksum")
            files = cls._parse(settings, *parts)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"The model at {folder} is damaged ({error}). Copy, install or train it again."
            ) from error
        return files, hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    @classmethod
    def _parse(
        cls, settings: dict[str, Any], words: bytes, arrays: bytes, *graphs: bytes
    ) -> "ModelFiles":
        network, maps = settings["network"], settings["calibration"]
        weights = safetensors.numpy.load(arrays)
        return cls(
            NetworkConfig(**{**network, "kernels": tuple(network["kernels"])}),
            Calibration(ScoreMap(**maps["reranker"]), ScoreMap(**maps["tower"]), maps["margin"]),
            Vocabulary(**json.loads(words)),
            Lexicon(weights.pop(_IDF)),
            weights,
            dict(zip(_GRAPHS, graphs, strict=True)),
        )


def holds_model(folder: Path) -> bool:
    return (folder / _SETTINGS).is_file()


def _checksums(parts: tuple[bytes, ...]) -> dict[str, str]:
    return {
        name: hashlib.sha256(part).hexdigest() for name, part in zip(_PARTS, parts, strict=True)
    }

"""The network in ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.model.lexicon import Floats
from dedup.model.vocabulary import Tokens

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
import onnxruntime


class OnnxEngine:
    """The graphs name their weights and do not hold them, so the folder has one copy."""

    def __init__(self, tower: bytes, reranker: bytes, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(values.astype(np.float32))
            for name, values in weights.items()
        }
        self._tower = self._open(tower)
        self._reranker = self._open(reranker)

    def tower(self, tokens: Tokens) -> Floats:
        vectors: Floats = self._tower.run(None, {"tokens": tokens})[0]
        return vectors

    def rerank(self, a: Tokens, b: Tokens, contrasts: Floats) -> tuple[Floats, Floats]:
        cosine, doubt = self._reranker.run(None, {"a": a, "b": b, "contrasts": contrasts})
        return cosine, doubt

    def _open(self, graph: bytes) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the cores take whole batches instead
        options.log_severity_level = 4  # failures arrive as exceptions
        used = {name: value for name, value in self._weights.items() if name.encode() in graph}
        options.add_external_initializers(list(used), list(used.values()))
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

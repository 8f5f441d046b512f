"""The network in ONNX Runtime, with its large matrix products in 8-bit integers."""

import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dedup.devices import cpu_threads
from dedup.model.model import HiddenStates
from dedup.model.tfidf import Floats
from dedup.model.tokenizer import Tokens

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
import onnxruntime

SLICE_TOKENS = 320  # few enough to stay in a core's cache, and to need little padding


class OnnxEngine:
    """The graphs name their weights and do not hold them, so the folder has one copy."""

    batch_tokens = 4096

    def __init__(self, graphs: Mapping[str, bytes], weights: Mapping[str, NDArray[Any]]) -> None:
        self.workers = cpu_threads()
        self._graphs = graphs
        self._weights = weights
        self._sessions: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._width = weights["encoder.positions.weight"].shape[1]

    def read(self, tokens: Tokens) -> HiddenStates:
        states = np.zeros((*tokens.shape[1:], self._width), np.uint8)
        encoder = self._session("encoder")
        for rows, (end,) in _slices(tokens):
            (states[rows, :end],) = encoder.run(None, {"tokens": tokens[:, rows, :end]})
        return HiddenStates(tokens, states)

    def tower(self, text: HiddenStates) -> Floats:
        return self._run(self._session("tower"), text)[0]

    def rerank(self, a: HiddenStates, b: HiddenStates) -> tuple[Floats, Floats]:
        cosine, evidence = self._run(self._session("reranker"), a, b)
        return cosine, evidence

    def _run(self, session: Any, *texts: HiddenStates) -> list[Floats]:
        names, outputs = [each.name for each in session.get_inputs()], []
        for rows, ends in _slices(*(text.tokens for text in texts)):
            inputs = []
            for (tokens, states), end in zip(texts, ends, strict=True):
                inputs += [tokens[:, rows, :end], states[rows, :end]]
            outputs.append(session.run(None, dict(zip(names, inputs, strict=True))))
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]

    def _session(self, graph: str) -> Any:
        """Opened on first use, and once, however many threads come."""
        with self._lock:
            if graph not in self._sessions:
                self._sessions[graph] = self._open(graph)
            return self._sessions[graph]

    def _open(self, graph: str) -> Any:
        used = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(values.astype(np.float32))
            for name, values in self._weights.items()
            if graph in _graphs_using(name)
        }
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the cores take whole batches instead
        options.enable_mem_pattern = False  # or it keeps a plan for every shape that it has met
        options.log_severity_level = 4  # failures arrive as exceptions
        # Its rewriting of rounded graphs would only repeat our conversions.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        options.add_external_initializers(list(used), list(used.values()))
        session = onnxruntime.InferenceSession(
            self._graphs[graph], options, providers=["CPUExecutionProvider"]
        )
        session.borrowed = used  # they must live as long as it does
        return session


def _graphs_using(weight: str) -> tuple[str, ...]:
    """ONNX Runtime refuses a weight that a graph does not name."""
    if weight.startswith("encoder."):
        return ("encoder",)
    only_pairs = "classes.", "comparison.token_evidence.", "comparison.contrast_evidence."
    return ("reranker",) if weight.startswith(only_pairs) else ("tower", "reranker")


def _slices(*sides: Tokens) -> Iterator[tuple[slice, list[int]]]:
    """A batch in slices of rows, each with the length that it needs on each side."""
    lengths = [np.count_nonzero(tokens[0], axis=1).tolist() for tokens in sides]
    start = 0
    while start < len(lengths[0]):
        rows = slice(start, start := start + max(1, SLICE_TOKENS // lengths[0][start]))
        yield rows, [max(side[rows]) for side in lengths]

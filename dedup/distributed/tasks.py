"""Encoding and reranking as Ray's tasks, behind the calls of a local model."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import ray
from numpy.typing import NDArray

from dedup import __version__
from dedup.config import Progress, silent
from dedup.errors import ModelError
from dedup.model.loading import load_model, model_folder, network_matcher
from dedup.model.model import Matcher, Model
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats

SMALLEST_TASK, LARGEST_TASK = 128, 2048  # texts or pairs


class _ModelSpec(NamedTuple):
    """What a worker needs to load the model."""

    version: str
    hash: str
    location: str
    files: Any  # our own network travels, so the nodes need no shared folder


def on_cluster(model: Model, cpus: int) -> Model:
    files = (
        ray.put(ModelFiles.read(model_folder(model.location))[0]) if model.matcher.reranks else None
    )
    spec = _ModelSpec(__version__, model.hash, model.location, files)
    return replace(model, matcher=_ClusterMatcher(model.matcher, spec, cpus))


class _ClusterMatcher:
    def __init__(self, local: Matcher, spec: _ModelSpec, cpus: int) -> None:
        self.dimensions, self.reranks = local.dimensions, local.reranks
        self._spec = spec
        self._cpus = cpus

    def with_cache(self) -> "_ClusterMatcher":
        return self

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        return np.concatenate(self._spread("encode", texts))

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        return np.concatenate([np.empty(0, np.float32), *self._spread("rerank", a, b)])

    def _spread(self, call: str, *columns: Sequence[str]) -> list[Any]:
        count = len(columns[0])
        size = min(max(SMALLEST_TASK, ceil(count / self._cpus)), LARGEST_TASK)
        parts = ([column[i : i + size] for column in columns] for i in range(0, count, size))
        return list(ray.get([_task.remote(self._spec, call, part) for part in parts]))


_loaded: dict[str, Matcher] = {}  # in a worker


def _work(spec: _ModelSpec, call: str, columns: list[Sequence[str]]) -> Any:
    if spec.hash not in _loaded:
        _loaded[spec.hash] = _load(spec)
    return getattr(_loaded[spec.hash], call)(*columns)


def _load(spec: _ModelSpec) -> Matcher:
    if __version__ != spec.version:
        raise ModelError(
            f"A node has dedup {__version__}, not {spec.version}. Install the same on all."
        )
    if spec.files is not None:
        return network_matcher(ray.get(spec.files), "cpu")
    model = load_model(spec.location, "cpu")
    if model.hash != spec.hash:
        raise ModelError(f"A node has another version of {spec.location}. Give all the same.")
    return model.matcher


_task = ray.remote(max_retries=10)(_work)

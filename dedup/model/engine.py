"""What runs the network: ONNX Runtime on a processor, or torch on a GPU and in training."""

from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from dedup.model.lexicon import Floats
from dedup.model.vocabulary import Tokens

States = NDArray[Any]  # [texts, longest, width], in the engine's own form


class Reading(NamedTuple):
    """A batch of texts after the convolutions, which are the same whatever the partner."""

    tokens: Tokens
    states: States


class Engine(Protocol):
    batch_tokens: int
    workers: int  # how many batches it takes at once

    def read(self, tokens: Tokens) -> Reading: ...

    def tower(self, text: Reading) -> Floats: ...

    def rerank(self, a: Reading, b: Reading) -> tuple[Floats, Floats]: ...

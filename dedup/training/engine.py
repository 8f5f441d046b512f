"""The torch network behind the same two calls as its ONNX export."""

from typing import Any

import torch
from numpy.typing import NDArray

from dedup.model.lexicon import Floats
from dedup.model.network import Network
from dedup.model.vocabulary import Tokens


class TorchEngine:
    def __init__(self, network: Network) -> None:
        self.network = network

    @torch.inference_mode()
    def tower(self, tokens: Tokens) -> Floats:
        return self.network.tower(self.network.read(self._tensor(tokens))).cpu().numpy()

    @torch.inference_mode()
    def rerank(self, a: Tokens, b: Tokens, contrasts: Floats) -> tuple[Floats, Floats]:
        texts = self.network.read(self._tensor(a)), self.network.read(self._tensor(b))
        cosine, doubt = self.network.rerank(*texts, self._tensor(contrasts))
        return cosine.cpu().numpy(), doubt.cpu().numpy()

    def _tensor(self, values: NDArray[Any]) -> torch.Tensor:
        return torch.as_tensor(values, device=self.network.base.weight.device)

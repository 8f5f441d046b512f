"""The torch network behind the same calls as its ONNX export."""

import numpy as np
import torch

from dedup.devices import cpu_threads
from dedup.model.model import HiddenStates
from dedup.model.network import Network, Text
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats
from dedup.model.tokenizer import Tokens


class TorchEngine:
    def __init__(self, network: Network, half: bool = False) -> None:
        """With `half`, the matrix products are in 16-bit floats."""
        self.network = network
        self._half = half
        self._device = network.base.weight.device
        on_gpu = self._device.type == "cuda"
        self.batch_tokens = 65_536 if on_gpu else 2048
        # A GPU runs a batch faster than one thread prepares it.
        self.workers = min(max(cpu_threads(), 2), 6) if on_gpu else 1

    def read(self, tokens: Tokens) -> HiddenStates:
        """No states: a GPU makes them again faster than it could fetch them."""
        return HiddenStates(tokens, np.empty((*tokens.shape[1:], 0), np.uint8))

    @torch.inference_mode()
    def tower(self, text: HiddenStates) -> Floats:
        with self._precision():
            return self.network.tower(self._text(text)).cpu().numpy()

    @torch.inference_mode()
    def rerank(self, a: HiddenStates, b: HiddenStates) -> tuple[Floats, Floats]:
        with self._precision():
            cosine, evidence = self.network.rerank(self._text(a), self._text(b))
        return cosine.float().cpu().numpy(), evidence.float().cpu().numpy()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.float16, enabled=self._half)

    def _text(self, text: HiddenStates) -> Text:
        return self.network.read(torch.as_tensor(text.tokens, device=self._device))


def load_network(files: ModelFiles) -> Network:
    network = Network(files.config, files.vocabulary.character_rows, files.vocabulary.word_rows)
    network.load_state_dict({name: torch.tensor(values) for name, values in files.weights.items()})
    return network.eval()

"""The torch network behind the same calls as its ONNX export, in 32-bit floats."""

import numpy as np
import torch

from dedup.model.model import HiddenStates
from dedup.model.network import Network, Text
from dedup.model.persistence import ModelFiles
from dedup.model.tfidf import Floats
from dedup.model.tokenizer import Tokens


class TorchEngine:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._device = network.base.weight.device
        on_gpu = self._device.type == "cuda"
        self.batch_tokens = 32_768 if on_gpu else 2048
        self.workers = 2 if on_gpu else 1  # one prepares a batch while the other waits for its own

    def read(self, tokens: Tokens) -> HiddenStates:
        """No states: a GPU makes them again faster than it could fetch them."""
        return HiddenStates(tokens, np.empty((*tokens.shape[1:], 0), np.uint8))

    @torch.inference_mode()
    def tower(self, text: HiddenStates) -> Floats:
        return self.network.tower(self._text(text)).cpu().numpy()

    @torch.inference_mode()
    def rerank(self, a: HiddenStates, b: HiddenStates) -> tuple[Floats, Floats]:
        cosine, evidence = self.network.rerank(self._text(a), self._text(b))
        return cosine.cpu().numpy(), evidence.cpu().numpy()

    def _text(self, text: HiddenStates) -> Text:
        return self.network.read(torch.as_tensor(text.tokens, device=self._device))


def load_network(files: ModelFiles) -> Network:
    network = Network(files.config, files.vocabulary.character_rows, files.vocabulary.word_rows)
    network.load_state_dict({name: torch.tensor(values) for name, values in files.weights.items()})
    return network.eval()

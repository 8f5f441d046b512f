"""From the torch network to the ONNX graphs of a model folder."""

import io
import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dedup.model.network import Network, Text
from dedup.model.tokenizer import Vocabulary
from dedup.training.quantize import quantise_network

OPSET = 17
SAMPLE_PAIRS, SAMPLE_LENGTH = 500, 100


def export_weights(network: Network) -> dict[str, NDArray[np.float16]]:
    return {name: values.cpu().half().numpy() for name, values in network.state_dict().items()}


def export_graphs(
    network: Network, vocabulary: Vocabulary, pairs: Sequence[tuple[str, str]]
) -> dict[str, bytes]:
    """`pairs` are like those that the model will meet: they fix the scales of its quantisation."""
    sample = random.Random(0).sample(pairs, min(len(pairs), SAMPLE_PAIRS))

    def tokens(texts: Sequence[str]) -> Tensor:
        cut = [text[:SAMPLE_LENGTH] for text in texts]
        return torch.from_numpy(vocabulary.tokenise(cut, network.config.tokens))

    exported, quantiser = quantise_network(
        network.cpu().eval(), *map(tokens, zip(*sample, strict=True))
    )

    def encoder(tokens: Tensor) -> Tensor:
        return quantiser.quantise(exported.read(tokens).states)

    def text(tokens: Tensor, states: Tensor) -> Text:
        return exported.read(tokens, quantiser.dequantise(states))

    def tower(tokens: Tensor, states: Tensor) -> Tensor:
        return exported.tower(text(tokens, states))

    def reranker(a: Tensor, x: Tensor, b: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return exported.rerank(text(a, x), text(b, y))

    a, b = tokens(["甲,乙,丙"] * 2), tokens(["甲,乙"] * 2)
    pair = {"a": a, "states_a": encoder(a), "b": b, "states_b": encoder(b)}
    return {
        "encoder": _graph(exported, encoder, {"tokens": a}),
        "tower": _graph(exported, tower, {"tokens": a, "states": encoder(a)}),
        "reranker": _graph(exported, reranker, pair),
    }


class _Pass(nn.Module):
    def __init__(self, network: Network, forward: Callable[..., Any]) -> None:
        super().__init__()
        self.network = network
        self.forward = forward


def _graph(network: Network, forward: Callable[..., Any], inputs: dict[str, Tensor]) -> bytes:
    """The graph of one pass, with every weight declared as external data."""
    axes = {}
    for name, example in inputs.items():
        length = f"length_{name.partition('_')[2] or name}".replace("states", "tokens")
        axes[name] = dict(enumerate(["batch", length], 1 if example.dtype == torch.int64 else 0))
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Pass(network, forward).eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            do_constant_folding=False,  # folding would rename and transpose the weights
            export_params=False,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    graph = model.graph
    del graph.input[len(inputs) :]
    for node in graph.node:
        node.input[:] = [name.removeprefix("network.") for name in node.input]
        node.doc_string = ""
    weights = network.state_dict()
    for name in sorted(weights.keys() & {name for node in graph.node for name in node.input}):
        weight = graph.initializer.add(name=name, dims=weights[name].shape)
        weight.data_type = onnx.TensorProto.FLOAT
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="weights.safetensors")
    serialised: bytes = model.SerializeToString()
    return serialised

"""From the torch network to a model folder, and back."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from dedup.model.calibration import Calibration
from dedup.model.contrast import KINDS
from dedup.model.folder import ModelFiles
from dedup.model.lexicon import Lexicon
from dedup.model.network import Network
from dedup.model.vocabulary import Vocabulary

OPSET = 17


class _Tower(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor) -> Tensor:
        return self.network.tower(self.network.read(tokens))


class _Reranker(_Tower):
    def forward(self, a: Tensor, b: Tensor, contrasts: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        cosine, doubt = self.network.rerank(self.network.read(a), self.network.read(b), contrasts)
        # Export drops an input that nothing uses, and one variant ignores the contrasts.
        return cosine, doubt + 0 * contrasts[:, 0]


def save_model(
    network: Network,
    vocabulary: Vocabulary,
    lexicon: Lexicon,
    calibration: Calibration,
    folder: Path,
) -> None:
    network = network.cpu().eval()
    weights = {name: values.half().numpy() for name, values in network.state_dict().items()}
    a, b = (
        torch.from_numpy(vocabulary.tokenise([text, text])) for text in ("甲乙丙丁戊", "甲乙丙")
    )
    tower = _graph(_Tower(network), {"tokens": a})
    reranker = _graph(_Reranker(network), {"a": a, "b": b, "contrasts": torch.ones(2, len(KINDS))})
    files = ModelFiles(network.config, calibration, vocabulary, lexicon, weights, tower, reranker)
    files.write(folder)


def load_network(files: ModelFiles) -> Network:
    network = Network(files.config, files.vocabulary.character_rows, files.vocabulary.word_rows)
    network.load_state_dict({name: torch.tensor(values) for name, values in files.weights.items()})
    return network.eval()


def _graph(module: _Tower, inputs: dict[str, Tensor]) -> bytes:
    """The module's graph, with every weight declared as external data."""
    axes = {
        name: {0: "batch"} if name == "contrasts" else {1: "batch", 2: f"length_{name}"}
        for name in inputs
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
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
    weights = module.network.state_dict()
    for name in sorted(weights.keys() & {name for node in graph.node for name in node.input}):
        weight = graph.initializer.add(name=name, dims=weights[name].shape)
        weight.data_type = onnx.TensorProto.FLOAT
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="weights.safetensors")
    serialised: bytes = model.SerializeToString()
    return serialised

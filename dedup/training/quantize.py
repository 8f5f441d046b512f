"""The network's large matrix products in 8-bit integers, for export.

Every input has a fixed scale, measured on sample pairs. A scale chosen for each batch would
make a score depend on the other texts of its batch.
"""

import copy
from collections import defaultdict
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dedup.model.network import Convolution, Network

ZERO_POINT = 128  # inputs are unsigned, which CPUs multiply fastest
# Not 127: a CPU without VNNI adds two products in 16 bits, which would overflow.
LARGEST_WEIGHT = 64
LEAST_RANGE = 12  # in root mean squares, so that a small sample leaves room for other texts


class _Quantise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        return ((x / scale).round() + zero_point).clamp(0, 255).to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("QuantizeLinear", *inputs)


class _Dequantise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        return (x.float() - zero_point) * scale

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("DequantizeLinear", *inputs)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        x, weight, scale, weight_scales, zero_point, _, bias = inputs
        return (x.float() - zero_point) @ weight.float() * scale * weight_scales + bias

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        product = graph.op("com.microsoft::MatMulIntegerToFloat", *inputs)
        return product.setType(inputs[2].type().with_sizes([None] * 3))


class Quantiser:
    """The 256 values to which one kind of input is rounded."""

    def __init__(self, samples: list[Tensor]) -> None:
        values = torch.cat([sample.flatten() for sample in samples])
        typical = values.square().mean().sqrt().clamp(min=1e-4)
        self.scale = values.abs().max().clamp(min=LEAST_RANGE * typical) / 127
        self.zero_point = torch.tensor(ZERO_POINT, dtype=torch.uint8)

    def quantise(self, x: Tensor) -> Tensor:
        integers: Tensor = _Quantise.apply(x, self.scale, self.zero_point)
        return integers

    def dequantise(self, integers: Tensor) -> Tensor:
        x: Tensor = _Dequantise.apply(integers, self.scale, self.zero_point)
        return x


class QuantisedLinear(nn.Module):
    """The graph rounds the weights itself, which ONNX Runtime does once, as it loads."""

    def __init__(self, layer: nn.Linear, quantiser: Quantiser) -> None:
        super().__init__()
        self.weight, self.bias, self.quantiser = layer.weight, layer.bias, quantiser
        self.windows = layer.windows if isinstance(layer, Convolution) else None

    def forward(self, x: Tensor, *exact: Tensor) -> Tensor:
        """`exact` stays in floats: a product of two states has too wide a range for 8 bits."""
        integers = self.quantiser.quantise(x)
        if self.windows is not None:  # after rounding, there is a quarter as much to copy
            integers = self.windows(integers, ZERO_POINT)
        rounded = int(integers.shape[-1])
        weight = self.weight[:, :rounded].T
        scales = weight.abs().amax(0).clamp(min=1e-8) / LARGEST_WEIGHT
        weight = (weight / scales).round().to(torch.int8)
        zero_points = self.quantiser.zero_point, torch.tensor(0, dtype=torch.int8)
        product: Tensor = _Product.apply(
            integers, weight, self.quantiser.scale, scales, *zero_points, self.bias
        )
        if exact:
            return product + F.linear(torch.cat(exact, -1), self.weight[:, rounded:])
        return product


@torch.no_grad()
def quantise_network(network: Network, a: Tensor, b: Tensor) -> tuple[Network, Quantiser]:
    """A copy for export, and the quantiser of its token states. `a` and `b` are sample tokens."""
    network = copy.deepcopy(network)
    inputs: dict[str, list[Tensor]] = defaultdict(list)
    hooks = [
        layer.register_forward_pre_hook(lambda _, given, name=name: inputs[name].append(given[0]))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and layer.bias is not None and layer.out_features > 1
    ]
    states = []
    for row in range(a.shape[1]):  # one at a time, so that no padding counts
        x, y = (network.read(side[:, row, side[0, row] != 0][:, None]) for side in (a, b))
        network.rerank(x, y)
        states += [x.states, y.states]
    for hook in hooks:
        hook.remove()
    for name, samples in inputs.items():
        layer = network.get_submodule(name)
        if isinstance(layer, nn.Linear) and samples[0].dim() == 3:  # it runs for every token
            network.set_submodule(name, QuantisedLinear(layer, Quantiser(samples)))
    return network, Quantiser(states)

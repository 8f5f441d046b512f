"""The network's large matrix products in 8-bit integers, for export.

Every input has a fixed step, measured on sample pairs. A step chosen for each batch would
make a score depend on the other texts of its batch.
"""

import copy
from collections import defaultdict
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dedup.model.network import Convolution, Network

ZERO = 128  # inputs are unsigned, which processors multiply fastest
# Not 127: a processor without VNNI adds two products in 16 bits, which would overflow.
LARGEST_WEIGHT = 64
LEAST_RANGE = 12  # in root mean squares, so that a small sample leaves room for other texts


class _ToIntegers(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, step: Tensor, zero: Tensor) -> Tensor:
        return ((x / step).round() + zero).clamp(0, 255).to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("QuantizeLinear", *inputs)


class _ToFloats(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, step: Tensor, zero: Tensor) -> Tensor:
        return (x.float() - zero) * step

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("DequantizeLinear", *inputs)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        x, weight, step, weight_steps, zero, _, bias = inputs
        return (x.float() - zero) @ weight.float() * step * weight_steps + bias

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        product = graph.op("com.microsoft::MatMulIntegerToFloat", *inputs)
        return product.setType(inputs[2].type().with_sizes([None] * 3))


class Grid:
    """The 256 values to which one kind of input is rounded."""

    def __init__(self, samples: list[Tensor]) -> None:
        values = torch.cat([sample.flatten() for sample in samples])
        typical = values.square().mean().sqrt().clamp(min=1e-4)
        self.step = values.abs().max().clamp(min=LEAST_RANGE * typical) / 127
        self.zero = torch.tensor(ZERO, dtype=torch.uint8)

    def to_integers(self, x: Tensor) -> Tensor:
        integers: Tensor = _ToIntegers.apply(x, self.step, self.zero)
        return integers

    def to_floats(self, integers: Tensor) -> Tensor:
        x: Tensor = _ToFloats.apply(integers, self.step, self.zero)
        return x


class IntegerLinear(nn.Module):
    """The graph rounds the weights itself, which ONNX Runtime does once, as it loads."""

    def __init__(self, layer: nn.Linear, grid: Grid) -> None:
        super().__init__()
        self.weight, self.bias, self.grid = layer.weight, layer.bias, grid
        self.windows = layer.windows if isinstance(layer, Convolution) else None

    def forward(self, x: Tensor, *exact: Tensor) -> Tensor:
        """`exact` stays in floats: a product of two states has too wide a range for 8 bits."""
        integers = self.grid.to_integers(x)
        if self.windows is not None:  # after rounding, there is a quarter as much to copy
            integers = self.windows(integers, ZERO)
        rounded = int(integers.shape[-1])
        weight = self.weight[:, :rounded].T
        steps = weight.abs().amax(0).clamp(min=1e-8) / LARGEST_WEIGHT
        weight = (weight / steps).round().to(torch.int8)
        zeros = self.grid.zero, torch.tensor(0, dtype=torch.int8)
        product: Tensor = _Product.apply(integers, weight, self.grid.step, steps, *zeros, self.bias)
        if exact:
            return product + F.linear(torch.cat(exact, -1), self.weight[:, rounded:])
        return product


@torch.no_grad()
def in_integers(network: Network, a: Tensor, b: Tensor) -> tuple[Network, Grid]:
    """A copy for export, and the grid of its token states. `a` and `b` are sample tokens."""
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
            network.set_submodule(name, IntegerLinear(layer, Grid(samples)))
    return network, Grid(states)

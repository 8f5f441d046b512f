"""Muon for the hidden matrices and AdamW for the rest, and mixed precision."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal (Jordan et al., 2024).

    torch's own always works in bfloat16, which is very slow on a CPU that lacks it.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 0.05)
                update = _orthogonalise(matrix.grad.lerp(momentum, 0.95))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of an AdamW step, so that one rate serves both.
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def make_optimisers(
    module: nn.Module, rate: float, embedding_rate: float
) -> list[torch.optim.Optimizer]:
    tables = [m.weight for m in module.modules() if isinstance(m, nn.Embedding)]
    layers = [m.weight for m in module.modules() if isinstance(m, nn.Linear)]
    matrices = [weight for weight in layers if min(weight.shape) >= 16]
    placed = {id(parameter) for parameter in tables + matrices}
    rest = [parameter for parameter in module.parameters() if id(parameter) not in placed]
    groups: list[dict[str, Any]] = [{"params": tables, "lr": embedding_rate}, {"params": rest}]
    return [
        Muon(matrices, rate, weight_decay=0.1),
        torch.optim.AdamW(groups, rate, weight_decay=0, fused=True),
    ]


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    with fast_precision(x.device):
        for _ in range(5):
            gram = x @ x.T
            x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x.T if tall else x


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 is four times as fast where the CPU has it, and sixty times slower elsewhere."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device.type))


@cache
def _has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

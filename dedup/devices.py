"""Where the work runs."""

import ctypes
import os
from functools import cache
from importlib.util import find_spec
from typing import Literal, get_args

from dedup.errors import InputError

Device = Literal["auto", "cpu", "cuda"]


def choose_device(device: Device) -> Literal["cpu", "cuda"]:
    if device not in get_args(Device):
        raise InputError(f"The device is one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cpu":
        return device
    obstacle = _why_no_cuda()
    if obstacle and device == "cuda":
        raise InputError(f"There is no CUDA here: {obstacle}. Use `device='cpu'`.")
    return "cpu" if obstacle else "cuda"


def cpu_threads() -> int:
    """As many as FAISS and torch take."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _why_no_cuda() -> str | None:
    # The driver first, since importing torch takes longer than a whole query.
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "NVIDIA's driver is not installed"
    if find_spec("torch") is None:
        return 'it needs torch, which `pip install ".[cuda]"` in dedup\'s folder installs'
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} finds no GPU"

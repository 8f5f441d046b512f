"""Where the work runs: on which device, and in which threads."""

import ctypes
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import Literal, TypeVar, get_args

from dedup.errors import InputError

Device = Literal["auto", "cpu", "cuda"]

T = TypeVar("T")
Item = TypeVar("Item")

# A core encodes so many characters in the four seconds that torch takes to start on a GPU.
GPU_START_CHARACTERS = 300_000
USEFUL_CORES = 8  # more mostly wait for the interpreter


def choose_device(device: Device) -> Literal["cpu", "cuda"]:
    if device not in get_args(Device):
        raise InputError(f"The device is one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cpu":
        return device
    obstacle = _why_no_cuda()
    if obstacle and device == "cuda":
        raise InputError(f"There is no CUDA here: {obstacle}. Use `device='cpu'`.")
    return "cpu" if obstacle else "cuda"


def defer_device(device: Device) -> Device:
    """Leaves "auto" open where there may be a GPU, since only loading torch would tell."""
    return device if device == "auto" and not _missing_for_cuda() else choose_device(device)


def device_for(device: str, characters: int) -> str:
    """Settles "auto" for a job of this size. A small one is done before a GPU could start."""
    if device != "auto":
        return device
    is_large = characters >= GPU_START_CHARACTERS * min(cpu_threads(), USEFUL_CORES)
    return choose_device("auto") if is_large else "cpu"


def cpu_threads() -> int:
    """As many as FAISS and torch take."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], T], items: Sequence[Item], threads: int) -> Iterator[T]:
    """Like `map`. The caller does what the shared pool has not begun, so jobs hold none up."""
    if min(len(items), threads) < 2:
        yield from map(work, items)
        return
    pool = _pool(threads, os.getpid())
    started: deque[tuple[Item, Future[T]]] = deque()

    def oldest() -> T:
        item, future = started.popleft()
        return work(item) if future.cancel() else future.result()

    try:
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > 2 * threads:
                yield oldest()
        while started:
            yield oldest()
    finally:
        for _, future in started:
            future.cancel()


def pipelined(work: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """Like `map`, in one other thread, while the caller makes the next item and uses the last."""
    pool, started = ThreadPoolExecutor(1), deque[Future[T]]()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 1:
                yield started.popleft().result()
        yield from map(Future.result, started)
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "dedup")


@cache
def _missing_for_cuda() -> str | None:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "NVIDIA's driver is not installed"
    if find_spec("torch") is None:
        return 'it needs torch, which `pip install ".[cuda]"` in dedup\'s folder installs'
    return None


@cache
def _why_no_cuda() -> str | None:
    # The driver first, since importing torch takes longer than a whole query.
    if missing := _missing_for_cuda():
        return missing
    import torch

    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available():
            return f"torch {torch.__version__} finds no GPU"
        try:  # torch also counts a card for which it has no kernels
            torch.ones(1, device="cuda").add(1).item()
        except (RuntimeError, AssertionError) as error:
            reason = str(error).strip().partition("\n")[0]
            return f"torch {torch.__version__} cannot run on this GPU ({reason})"
    return None

"""The jobs of the speed benchmark that no command does, each run as a process of its own.

`python -m benchmarks.jobs NAME ARGUMENT…` prints the job's figure. Each job imports only what it
needs, since the imports count.
"""

import json
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def measure(report: str, *command: str) -> None:
    """From this small process, since a child's peak memory starts at its parent's."""
    # Or the thread that writes while another encodes would have a core of its own.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(os.environ["OMP_NUM_THREADS"])])
    start = time.perf_counter()
    subprocess.run(command, check=True)
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    Path(report).write_text(f"{time.perf_counter() - start} {kilobytes * 1024 / 1e9}")


def distil(folder: str) -> None:
    from model2vec.distill import distill

    distill(MINILM, pca_dims=256).save_pretrained(folder)


def semhash(file: str, folder: str) -> int:
    from model2vec import StaticModel
    from semhash import SemHash

    index = SemHash.from_records(_lines(file), model=StaticModel.from_pretrained(folder))
    return len(index.self_deduplicate().filtered)


def minilm_rate(file: str) -> float:
    from sentence_transformers import SentenceTransformer

    return _rate(SentenceTransformer(MINILM, device="cpu").encode, _lines(file))


def dedup_rate(file: str) -> float:
    from dedup.model.loading import load_model
    from dedup.text import accept

    matcher = load_model(device="cpu").matcher
    return _rate(lambda lines: matcher.encode([accept(line, "") for line in lines]), _lines(file))


def minilm_latency(file: str) -> float:
    from sentence_transformers import SentenceTransformer

    return _median_seconds(SentenceTransformer(MINILM, device="cpu").encode, _lines(file))


def dedup_latency(file: str, db: str) -> float:
    import dedup

    with dedup.Index(db, device="cpu") as index:
        return _median_seconds(index.query, _lines(file))


def first_view(db: str) -> float:
    """Until the page has its conflicts, in a server that is running."""
    import dedup

    with dedup.Index(db, device="cpu") as index, index.review() as review:
        index.query("你好")
        return _median_seconds(lambda _: review.conflicts(wait=math.inf), [""])


def scoped(file: str, db: str) -> str:
    """The mean time of a scoped query and of an unscoped one, and the share of neighbours found."""
    import dedup
    from benchmarks.agreement import in_scopes

    asked = [tuple(json.loads(line)) for line in _lines(file)]
    with dedup.Index(db, device="cpu") as index:
        index.query("你好")
        means = []
        for scopes in (True, False):
            start = time.perf_counter()
            for text, scope in asked:
                index.query(text, scope=scope if scopes else None)
            means.append((time.perf_counter() - start) / len(asked))
    return f"{means[0]} {means[1]} {in_scopes(Path(db), asked)}"


def agreement(method: str, db: str, groups: str) -> float:
    from benchmarks.agreement import sample, whole_run

    return {"sample": sample, "whole_run": whole_run}[method](Path(db), Path(groups))


def matrix_rate() -> float:
    """Multiply-adds a second in float32, by numpy's BLAS on large matrices."""
    import numpy as np

    square = np.ones((2048, 2048), np.float32)
    return 2048**3 / _median_seconds(lambda _: square @ square, [""] * 9)


def _lines(file: str) -> list[str]:
    return Path(file).read_text("utf-8").split("\n")[:-1]


def _rate(work: Callable[[list[str]], object], lines: list[str]) -> float:
    work(lines[:64])
    start = time.perf_counter()
    work(lines)
    return len(lines) / (time.perf_counter() - start)


def _median_seconds(work: Callable[[str], object], lines: list[str]) -> float:
    times = []
    for line in lines:
        start = time.perf_counter()
        work(line)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


if __name__ == "__main__":
    if (figure := globals()[sys.argv[1]](*sys.argv[2:])) is not None:
        print(figure)

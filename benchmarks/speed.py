"""dedup against SemHash and MiniLM, as whole processes with equal threads. For Linux.

`python -m benchmarks.speed CORPUS` needs a file of distinct questions, one a line, shuffled.
"""

import json
import re
import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks import features
from benchmarks.bench import PEER_SIZE, Bench, Line, Run, together
from benchmarks.data import markdown
from dedup.model.persistence import BUNDLED, ModelFiles

ADDED = 1000
TABLE = re.compile(r"(?<=# Speed\n\n)(\|.*\n)+")
LIBRARIES = (
    "faiss, numpy, onnxruntime, opencc, rich.console, rjieba, safetensors, sqlalchemy, typer"
)


def main(
    corpus: Path,
    largest: int = 960_000,
    threads: int = 2,
    repeats: int = 2,
    work: Path = Path("build/speed"),
    page: Path = Path("docs/speed.md"),
) -> None:
    """Write the table into the page, and the plot beside it. `--repeats` is for the race."""
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(corpus.read_text("utf-8").split("\n")[:-1], work, threads)
    if len(bench.lines) < max(largest, PEER_SIZE):
        sys.exit(f"{corpus} has only {len(bench.lines):,} lines.")
    if not (work / "static").exists():
        bench.run("-m", "benchmarks.jobs", "distil", work / "static")

    # In turns, so that a busy spell of the machine slows both.
    race = [(bench.semhash(PEER_SIZE), bench.index_and_group(PEER_SIZE)) for _ in range(repeats)]
    theirs = {PEER_SIZE: min(peer for peer, _ in race)}
    theirs |= {size: bench.semhash(size) for size in (10_000, 30_000)}
    steps = {size: bench.index_and_group(size) for size in (10_000, 30_000, largest // 10, largest)}
    steps[PEER_SIZE] = min((steps for _, steps in race), key=together)
    ours = {size: together(runs) for size, runs in steps.items()}
    seconds = ours[PEER_SIZE].seconds
    table = [
        *_encoding(bench),
        *_grouping(bench, steps, theirs[PEER_SIZE], largest),
        *features.threads(bench, seconds),
        *features.formats(bench, steps[PEER_SIZE][0].seconds, seconds),
        *features.fine_tuned(bench, seconds),
        *_at_full_size(bench, largest, steps[largest][0]),
        *features.scopes(bench, largest),
        *_serving(bench, corpus),
        *features.long_lines(bench),
        *features.faq_jobs(bench),
        *_repetitive(bench),
    ]
    print(written := markdown(("Job", "dedup's figure", "Compared with"), table))
    page.write_text(TABLE.sub(lambda _: written, page.read_text("utf-8")), "utf-8")
    draw({"dedup": ours, "SemHash": theirs}, page.with_suffix(".png"))


def _encoding(bench: Bench) -> Iterator[Line]:
    lines = bench.lines[:PEER_SIZE]
    ours = bench.figure("dedup_rate", bench.file(PEER_SIZE, lines))
    theirs = bench.figure("minilm_rate", bench.file("some", lines[:2000]))
    yield "Encoding", f"{ours:,.0f} a second", f"{ours / theirs:.0f} × MiniLM's {theirs:.0f}"
    weights = ModelFiles.read(BUNDLED)[0].weights
    layers: tuple[str, ...] = ("encoder.stacks", "encoder.widen_words", "attention")
    layers += ("comparison.hidden", "comparison.blocks")
    per_token = sum(
        w.size for name, w in weights.items() if name.startswith(layers) and w.ndim == 2
    )
    rate, peak = ours * per_token * statistics.mean(map(len, lines)), bench.figure("matrix_rate")
    against = f"{rate / peak:.0%} of a large float32 product's {peak / 1e9:.0f}"
    yield "Multiply-adds in encoding", f"{rate / 1e9:.0f} billion a second", against


def _grouping(
    bench: Bench, steps: dict[int, tuple[Run, Run]], peer: Run, largest: int
) -> Iterator[Line]:
    def times(size: int) -> str:
        return " + ".join(f"{run.seconds:.0f} s" for run in steps[size])

    ours, small, large = (together(steps[size]) for size in (PEER_SIZE, largest // 10, largest))
    against = f"{peer.seconds / ours.seconds:.2f} × as fast as SemHash's {peer.seconds:.0f} s"
    yield f"`index` + `find-duplicates`, {PEER_SIZE:,} lines", times(PEER_SIZE), against
    against = (
        f"{large.seconds / small.seconds:.1f} × its {small.seconds:.0f} s on {largest // 10:,}"
    )
    yield (
        f"`index` + `find-duplicates`, {largest:,} lines",
        f"{times(largest)}, {large.gigabytes:.1f} GB",
        against,
    )
    yield (
        f"Pairs found, {PEER_SIZE:,} lines",
        bench.found(PEER_SIZE, "whole_run"),
        "a whole exact run",
    )
    yield (
        f"Pairs found, {largest:,} lines",
        bench.found(largest, "sample"),
        "exact search, on a sample",
    )


def _at_full_size(bench: Bench, size: int, build: Run) -> Iterator[Line]:
    # Lines backwards: new texts of the usual length.
    added = [line[::-1] for line in bench.lines[:ADDED]]
    queries = bench.file("queries", [f"请问{line}" for line in bench.lines[:300]])
    ours = bench.figure("dedup_latency", queries, bench.db(size))
    theirs = bench.figure("minilm_latency", queries)
    against = f"{ours / theirs:.2f} × MiniLM's {1000 * theirs:.1f} ms to encode it"
    yield f"A reranked query in a running process, {size:,} lines", f"{1000 * ours:.1f} ms", against
    terminal = replace(bench, colour=True)  # where a query also highlights words
    starts = [
        (terminal.dedup(size, "query", "怎么改密码"), terminal.run("-c", f"import {LIBRARIES}"))
        for _ in range(11)
    ]
    ours, theirs = (
        statistics.median(r.seconds for r in runs) for runs in zip(*starts, strict=True)
    )
    against = f"{ours / theirs:.2f} × the {theirs:.2f} s to import its libraries"
    yield "`dedup query` from a cold start", f"{ours:.2f} s", against
    longer = [*bench.lines[:size], *(f"请问{line}" for line in added)]
    for how, file in (
        ("a new file", ("added", added)),
        ("the end of the first file", (size, longer)),
    ):
        seconds = bench.dedup(size, "index", bench.file(*file)).seconds
        against = f"{seconds / build.seconds:.1%} of the first build"
        yield f"Adding {ADDED:,} lines as {how}", f"{seconds:.1f} s", against


def _serving(bench: Bench, corpus: Path) -> Iterator[Line]:
    bench.run("-m", "benchmarks.serving", corpus, bench.db(PEER_SIZE))
    figures = json.loads(bench.output())
    rate, alone = figures["served"], figures["alone"]
    yield (
        "Queries over HTTP: 16 clients, 5 writes a second",
        f"{rate:.0f} a second",
        (
            f"{rate / alone:.1f} × the {alone:.0f} of single queries in one process; "
            f"{figures['lost']} of {figures['writes']} writes lost"
        ),
    )
    beside, idle = (f"{1000 * figures[name]:.0f} ms" for name in ("beside", "idle"))
    yield "The slowest short query beside a long request", beside, f"{idle} with none"


def _repetitive(bench: Bench) -> Iterator[Line]:
    for name, template in (
        ("copies of one line", "怎么退款"),
        ("lines of one template", "订单{}发货了吗"),
    ):
        own = replace(bench, lines=[template.format(10**6 + n) for n in range(PEER_SIZE)])
        small, large = (together(own.index_and_group(n)) for n in (PEER_SIZE // 2, PEER_SIZE))
        against = f"{large.seconds / small.seconds:.1f} × its time on half as many"
        yield f"{PEER_SIZE:,} {name}", f"{large.seconds:.0f} s, {large.gigabytes:.1f} GB", against


def draw(systems: dict[str, dict[int, Run]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for column, (axes, label) in enumerate(
        zip(figure.subplots(1, 2), ("Seconds", "Peak memory, GB"), strict=True)
    ):
        for name, runs in systems.items():
            axes.plot(sorted(runs), [runs[size][column] for size in sorted(runs)], "o-", label=name)
        axes.set(xscale="log", yscale="linear" if column else "log", xlabel="Lines", ylabel=label)
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    typer.run(main)

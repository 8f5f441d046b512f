"""One machine against a real Ray cluster of two nodes, also with a worker or a node killed.

`python -m benchmarks.cluster CORPUS` prints its figures as JSON. It needs Linux, `unshare` and
`ip`. A starting Ray asks cloud metadata addresses, so it runs with no network but loopback.
"""

import json
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import ray
import typer

import dedup
from dedup.config import Progress, silent
from dedup_indexer import ann

ADDRESS = "127.0.0.1:6379"
WORKERS = b"ray::IDLE", b"ray::_work", b"ray::_Shard"
BOOTSTRAP = "ray_bootstrap_config.yaml"  # with this in its home, Ray does not look for a cloud
# With its own process ids too, so that all that it starts ends with it.
ISOLATED = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc".split()


def main(corpus: Path, exact_up_to: int = ann.EXACT_UP_TO) -> None:
    if os.getpid() != 1:
        with tempfile.TemporaryDirectory() as home:
            Path(home, BOOTSTRAP).write_text("cluster_name: test\n")
            private = {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}
            private |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
            command = [*ISOLATED, sys.executable, "-m", "benchmarks.cluster", *sys.argv[1:]]
            sys.exit(subprocess.run(command, env=os.environ | private).returncode)
    networks = [name for _, name in socket.if_nameindex()]
    if networks != ["lo"] or not (Path.home() / BOOTSTRAP).exists():
        sys.exit("This must run with no network but loopback, and a home of its own.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    ann.EXACT_UP_TO = exact_up_to
    print(json.dumps(_measure(corpus.absolute(), Path.home())))


def _measure(corpus: Path, work: Path) -> dict[str, dict[str, float]]:
    command = [sys.executable, "-m", "dedup_cli", "index", str(corpus)]
    seconds = [_timed([*command, "--db", str(work / "one.db")])]
    _start_node("--head", "--include-dashboard=false")
    second = _start_node(f"--address={ADDRESS}", "--node-ip-address=127.0.0.2")
    seconds.append(_timed([*command, "--db", str(work / "two.db"), "--ray", ADDRESS]))
    figures = {"index": dict(zip(("seconds alone", "seconds"), seconds, strict=True))}

    def kill_workers() -> None:
        """Every task's and every shard's. Only our own processes have ids in this namespace."""
        names = {
            int(path.parent.name): _read(path) for path in Path("/proc").glob("[0-9]*/cmdline")
        }
        workers = [id for id, name in names.items() if name.startswith(WORKERS)]
        if not any(b"Shard" in names[id] for id in workers):
            sys.exit("There was no shard to kill.")
        for id in workers:
            os.kill(id, signal.SIGKILL)

    alone, figures["one machine"] = _pairs(work / "one.db", None, silent, set())
    ray.init(ADDRESS, log_to_driver=False, logging_level=logging.ERROR)
    if sum(node["Alive"] for node in ray.nodes()) != 2:
        sys.exit("The cluster does not have two nodes.")
    ray.shutdown()
    for name, harm in (
        ("cluster", lambda: None),
        ("workers killed", kill_workers),
        ("node killed", lambda: os.killpg(second.pid, signal.SIGKILL)),
    ):
        figures[name] = _pairs(work / "two.db", ADDRESS, _on_the_way(harm), alone)[1]
    if second.poll() is None:
        sys.exit("The corpus is too small to kill anything on the way.")
    return figures


def _on_the_way(harm: Callable[[], None]) -> Progress:
    waiting = [harm]

    def progress(step: str, done: int, total: int) -> None:
        if waiting and total / 3 < done < total:
            waiting.pop()()

    return progress


def _start_node(*arguments: str) -> "subprocess.Popen[bytes]":
    log = Path.home() / f"node-{secrets.token_hex(4)}.log"
    options = "--block --num-cpus=1 --object-store-memory=200000000 --disable-usage-stats".split()
    with log.open("wb") as file:
        node = subprocess.Popen(
            [str(Path(sys.executable).with_name("ray")), "start", *arguments, *options],
            stdout=file,
            stderr=file,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
    while b"runtime started" not in log.read_bytes():
        if node.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.2)
    return node


def _pairs(
    db: Path, address: str | None, progress: Progress, expected: set[tuple[object, object]]
) -> tuple[set[tuple[object, object]], dict[str, float]]:
    start = time.perf_counter()
    with dedup.Index(db, device="cpu", progress=progress) as index:
        groups = index.find_duplicates(ray=address)
    pairs: set[tuple[object, object]] = {(g.keep.id, m.id) for g in groups for m in g.duplicates}
    figures = {"seconds": round(time.perf_counter() - start, 1), "pairs": len(pairs)}
    return pairs, figures | ({"share": len(pairs & expected) / len(expected)} if expected else {})


def _timed(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return round(time.perf_counter() - start, 1)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # the process has just ended
        return b""


if __name__ == "__main__":
    typer.run(main)

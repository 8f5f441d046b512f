"""The server under 16 clients and a writer, against single queries in one process.

`python -m benchmarks.serving CORPUS DB` needs an index of the first 100,000 lines. It asks and adds
others, and prints its figures as JSON.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import typer

import dedup

RECORDS, CLIENTS, WRITES_A_SECOND = 100_000, 16, 5


def main(corpus: Path, db: Path, seconds: int = 20) -> None:
    lines = corpus.read_text("utf-8").split("\n")[:-1]
    if len(lines) < RECORDS + 10_000:
        sys.exit(f"{corpus} needs at least {RECORDS + 10_000:,} lines.")
    texts = itertools.cycle(lines[RECORDS:])
    with dedup.Index(db, must_exist=True) as index:
        rates = [_rate_in_process(index, texts, seconds / 6)]
        command = [sys.executable, "-m", "dedup_cli", "serve", "--port", "0", "--db", index.name]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr is not None
                port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
                end = time.monotonic() + seconds
                with ThreadPoolExecutor(CLIENTS + 1) as pool:
                    clients = [pool.submit(_ask, port, texts, end) for _ in range(CLIENTS)]
                    added, removed = pool.submit(_write, port, texts, end).result()
                    wait(clients)
                    idle = _ask(port, texts, time.monotonic() + 3)
                    beside = _ask_beside_long_request(pool, port, texts, "，".join(lines[:9000]))
            finally:
                server.kill()  # what it acknowledged must outlive it
        times = [took for client in clients for took in client.result()]
        rates.append(_rate_in_process(index, texts, seconds / 6))
        answers = index.query_many(added.values(), rerank=False)
        lost = sum(
            id not in {m.id for m in a.matches} for id, a in zip(added, answers, strict=True)
        )
        lost += abs(index.status().records - RECORDS - len(added))
    served, alone = len(times) / seconds, statistics.mean(rates)
    figures = {"served": served, "alone": alone, "idle": max(idle), "beside": max(beside)}
    print(json.dumps(figures | {"writes": len(added) + 2 * removed, "lost": lost}))


def _rate_in_process(index: dedup.Index, texts: Iterator[str], seconds: float) -> float:
    index.query(next(texts))
    count, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        index.query(next(texts))
        count += 1
    return count / seconds


def _ask(port: int, texts: Iterator[str], end: float) -> list[float]:
    connection, times = HTTPConnection("127.0.0.1", port), []
    while (start := time.monotonic()) < end:
        _post(connection, "/query", text=next(texts))
        times.append(time.monotonic() - start)
    return times


def _ask_beside_long_request(
    pool: ThreadPoolExecutor, port: int, texts: Iterator[str], text: str
) -> list[float]:
    long = [text[start : start + 2000] for start in range(0, 40_000, 2000)]
    request = pool.submit(_post, HTTPConnection("127.0.0.1", port), "/queries", texts=long)
    times: list[float] = []
    while not (times and request.done()):
        times += _ask(port, texts, time.monotonic() + 0.1)
    request.result()
    return times


def _write(port: int, texts: Iterator[str], end: float) -> tuple[dict[int, str], int]:
    """The records that should be there, and how many it removed again: one write in ten."""
    connection, removed = HTTPConnection("127.0.0.1", port), 0
    added: dict[int, str] = {}
    for turn in itertools.count(1):
        if (start := time.monotonic()) > end:
            break
        if turn % 10:
            text = next(texts)
            added[_post(connection, "/add", texts=[text])["ids"][0]] = text
        else:
            removed += _post(connection, "/remove", ids=[added.popitem()[0]])["removed"]
        time.sleep(max(0, start + 1 / WRITES_A_SECOND - time.monotonic()))
    return added, removed


def _post(connection: HTTPConnection, path: str, **body: object) -> Any:
    connection.request(
        "POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"{path} gave {response.status}: {response.read().decode()}")
    return json.load(response)


if __name__ == "__main__":
    typer.run(main)

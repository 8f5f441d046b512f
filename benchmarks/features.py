"""The rows of the speed table for threads, long texts, formats, scopes and the FAQ's jobs."""

import csv
import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import PEER_SIZE, Bench, Line, together
from dedup.files.table import Sheet
from dedup.files.write import table_writer

SMALL_BASE = 1000  # phrasings; the large one has ten times as many
TUNING_PHRASINGS = 1000
SCOPES = 1000


def threads(bench: Bench, seconds: float) -> Iterator[Line]:
    alone = together(replace(bench, threads=1).index_and_group(PEER_SIZE)).seconds
    against = f"{alone / seconds:.2f} × as fast on {bench.threads}"
    yield f"One thread, {PEER_SIZE:,} lines", f"{alone:.0f} s", against


def long_lines(bench: Bench) -> Iterator[Line]:
    """The same characters as long lines and as short ones, less the time of a start."""
    short = bench.lines[:20_000]
    text = "，".join(short)
    long = [text[start : start + 2000] for start in range(0, len(text), 2000)]
    start, ten, many, usual = (
        bench.clean(bench.file("long", lines)) for lines in (short[:2], long[:10], long, short)
    )
    ratio = (many.seconds - start.seconds) / (usual.seconds - start.seconds)
    figure = f"{ten.seconds:.1f} s, {ten.gigabytes:.1f} GB"
    against = f"a character costs {ratio:.1f} × what it does in a short line"
    yield "`clean` of ten lines of 2,000 characters", figure, against


def formats(bench: Bench, index_seconds: float, seconds: float) -> Iterator[Line]:
    """Only `index` reads the file, so grouping takes the time that it took for plain text."""
    rows = list(enumerate(bench.lines[:PEER_SIZE]))
    for ending in ("csv", "xlsx", "jsonl", "parquet"):
        path = bench.work / f"table.{ending}"
        table_writer(path, [Sheet(None, ["编号", "问题"], rows)])(path)
        total = bench.index(ending, path).seconds + seconds - index_seconds
        yield f"The same lines in {ending}", f"{total:.0f} s", f"{total / seconds:.2f} × plain text"


def fine_tuned(bench: Bench, seconds: float) -> Iterator[Line]:
    if not (model := bench.work / "tuned").exists():
        bench.run(
            "-m", "dedup_cli", "train", _faq(bench, TUNING_PHRASINGS), "-o", model, "--epochs", 1
        )
    indexing = bench.index(
        "tuned", bench.file(PEER_SIZE, bench.lines[:PEER_SIZE]), "--model", model
    )
    total = indexing.seconds + bench.dedup("tuned", "find-duplicates", "--json").seconds
    against = f"{total / seconds:.2f} × the bundled model"
    yield "The same lines with a fine-tuned model", f"{total:.0f} s", against


def faq_jobs(bench: Bench) -> Iterator[Line]:
    """The log has as many lines as the base has phrasings. A third of them reword one."""
    times = []
    for size in (SMALL_BASE, 10 * SMALL_BASE):
        faq, out = _faq(bench, size), bench.work / "out.csv"
        asked = [f"我想问{line}" for line in bench.lines[: size // 4]] * 2
        log = bench.file("log", asked[: size // 3] + bench.lines[-size + size // 3 :])
        bench.index("faq", faq)
        runs = {
            "`conflicts`": bench.dedup("faq", "conflicts", "--json"),
            "`check`": bench.dedup("faq", "check", log, "--json"),
            "`merge --add`": bench.dedup("faq", "merge", faq, "--add", log, "-o", out, "--force"),
            "`clean --against`": bench.clean(log, "--against", faq),
        }
        times.append({name: run.seconds for name, run in runs.items()})
        times[-1]["The page's first view"] = bench.figure("first_view", bench.db("faq"))
    for name, large in times[1].items():
        against = f"{large / times[0][name]:.1f} × its time on a tenth"
        yield f"{name}, {10 * SMALL_BASE:,} phrasings", f"{large:.1f} s", against


def _faq(bench: Bench, phrasings: int) -> Path:
    with (path := bench.work / "faq.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["标准问", "相似问", "答案"])
        for number, line in enumerate(bench.lines[: phrasings // 4]):
            writer.writerow([line, f"请问{line}\n{line}呢\n你好，{line}", f"答案{number % 50}"])
    return path


def scopes(bench: Bench, size: int) -> Iterator[Line]:
    """Sizes follow Zipf's law. The scopes are set in SQL, which spares encoding it all again."""
    weights = [1 / rank for rank in range(1, SCOPES + 1)]
    names = random.Random(0).choices(list(map(str, range(SCOPES))), weights, k=size)
    with closing(sqlite3.connect(bench.db(size))) as database, database:
        numbered = zip(names, range(1, size + 1), strict=True)
        database.executemany("UPDATE dedup_records SET scope = ? WHERE id = ?", numbered)
    # Lines backwards have no duplicate, which is the hard case for approximate search.
    asked = [
        (f"请问{line}" if n % 2 else line[::-1], names[-n])
        for n, line in enumerate(bench.lines[:200])
    ]
    queries = bench.file("scoped", list(map(json.dumps, asked)))
    bench.run("-m", "benchmarks.jobs", "scoped", queries, bench.db(size))
    scoped, unscoped, found = map(float, bench.output().split())
    against = (
        f"{scoped / unscoped:.2f} × an unscoped one; {found:.1%} of exact search's ten nearest"
    )
    yield f"A query in one of {SCOPES:,} scopes, {size:,} lines", f"{1000 * scoped:.1f} ms", against

"""Real processes that are killed, crowded, or left with no room.

DEDUP_TEST_KILLS=50 kills each of four commands 50 times, on each database.
"""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

import dedup
from dedup import ModelError
from dedup.model.persistence import FILE_NAMES
from dedup.store import open_database
from tests.conftest import missing, on_both_databases, other_model, run, run_json, write

KILLS = int(os.environ.get("DEDUP_TEST_KILLS", 2))
COMMAND = [sys.executable, "-m", "dedup_cli"]


def start(*arguments):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def stop_when(process, is_writing):
    """Lets it run a moment at a time, and leaves it stopped inside its write."""
    while True:
        process.send_signal(signal.SIGSTOP)
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        assert os.WIFSTOPPED(status), "it ended before it was seen to write"
        if is_writing():
            return
        process.send_signal(signal.SIGCONT)
        time.sleep(0.002)


def kill_while_writing(arguments, is_writing, delay):
    """With a delay, the kill may also land on the commit or after it."""
    with start(*arguments) as process:
        stop_when(process, is_writing)
        if delay:
            process.send_signal(signal.SIGCONT)
            time.sleep(delay)
        process.kill()


@contextmanager
def write_lock_probe(db):
    """Gives a function that says whether some process is inside a write."""
    if "://" in db:
        with psycopg.connect(db, autocommit=True) as connection:
            held = (
                "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database"
                " WHERE locktype = 'advisory' AND datname = current_database()"
            )
            yield lambda: bool(connection.execute(held).fetchone())
        return

    with closing(sqlite3.connect(db, timeout=0, isolation_level=None)) as connection:

        def is_locked():
            try:
                connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
            except sqlite3.OperationalError:
                return True
            return False

        connection.execute("PRAGMA journal_mode = WAL")
        yield is_locked


def timed(*arguments):
    started = time.monotonic()
    run(*arguments)
    return time.monotonic() - started


def state(db, probes):
    """All that the store holds, and what a search makes of its vectors."""
    with closing(open_database(db)) as database, database.read() as reader:
        ids = [row.id for block in reader.all_texts() for row in block]
        records = [each.record for each in sorted(reader.records(ids), key=lambda r: r.id)]
        stored = reader.model(), reader.decisions(), reader.count_texts()
    with dedup.Index(db) as index:
        found = [
            [(m.text, m.score) for m in a.matches] for a in index.query_many(probes, rerank=False)
        ]
    # A transaction that PostgreSQL undoes uses up ids all the same.
    return [(r.text, r.source, r.line) for r in records], stored, found


@on_both_databases
@pytest.mark.parametrize("job", ["index", "remove", "change of model"])
def test_a_killed_command_leaves_the_state_before_or_after(db, job, many, request):
    lines = [f"{opening}{text}" for opening in ("", "请问", "那") for text in many]
    with dedup.Index("start.db") as index:
        index.index_files(write("faq.txt", *lines[:3000]), write("log.txt", *lines[3000:4000]))
        index.set_verdict(*lines[:2], "same")
    write("faq.txt", *lines[1000:])
    arguments = {
        "index": ["index", "faq.txt"],
        "remove": ["remove", "--source", "faq.txt"],
        "change of model": ["index", "--model", other_model("mine")],
    }[job]

    def fresh(name):
        target = (
            f"{name}.db" if db == "dedup.db" else request.getfixturevalue("postgres").new_database()
        )
        with dedup.Index("start.db") as index:
            index.backup(target)
        return target

    probes, rng, target = lines[::600], random.Random(job), fresh("whole")
    before, start_up = state(target, probes), timed("status", "--db", target)
    whole, after = timed(*arguments, "--db", target), state(target, probes)
    assert before != after
    for attempt in range(KILLS):
        target = fresh(attempt)
        assert state(target, probes) == before
        delay = attempt and rng.uniform(0, max(whole - start_up, 0.05))
        with write_lock_probe(target) as is_writing:
            kill_while_writing([*arguments, "--db", target], is_writing, delay)
        left = state(target, probes)
        assert left in ((before, after) if delay else (before,))
        print(f"killed {job}: {'before' if left == before else 'after'}")
        if left == before or job != "remove":
            run(*arguments, "--db", target)
        assert state(target, probes) == after


def test_a_killed_clean_leaves_no_output_or_the_whole_one(many):
    arguments = ["clean", write("log.txt", *many[:600] * 40), "--output", "clean.csv"]
    outputs = [Path("clean.removed.csv"), Path("clean.csv")]
    run(*arguments)
    expected, rng = [path.read_bytes() for path in outputs], random.Random(0)
    for attempt in range(KILLS):
        for path in outputs:
            path.unlink()
        delay = attempt and rng.uniform(0, 0.05)
        kill_while_writing(arguments, lambda: any(Path().glob(".*partial*")), delay)
        left = [path.read_bytes() for path in outputs if path.exists()]
        assert left in (([], expected[:1], expected) if delay else ([],))
        print(f"killed clean: {'after' if left == expected else 'before'}")
        if left != expected:
            run(*arguments, "--force")
        assert [path.read_bytes() for path in outputs] == expected
        assert not list(Path().glob(".*partial*"))


@pytest.mark.parametrize("module", ["typer", "numpy", "onnxruntime", "sqlalchemy"])
def test_ctrl_c_while_a_library_loads_is_quiet(module, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with start("index", "-") as process:  # it cannot end, since its input stays open
        next(line for line in process.stderr if module in line)
        process.send_signal(signal.SIGINT)
        # Python drops an interrupt that lands in a callback of its importer. A user presses again.
        again = threading.Timer(10, process.send_signal, [signal.SIGINT])
        again.start()
        printed = list(process.stderr)
        again.cancel()
        assert [line for line in printed if not line.startswith("import time:")] == []
    assert process.returncode == 130


def test_ctrl_c_inside_a_write_is_quiet_and_undoes_it(index, many):
    index.add(["怎么退款"])
    file = write("faq.txt", *(opening + text for opening in "那请你" for text in many))
    with write_lock_probe("dedup.db") as is_writing, start("index", file) as process:
        stop_when(process, is_writing)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        assert process.stderr.read() == ""
    assert (process.returncode, index.status().records) == (130, 1)


WRITER = """
import sys, dedup
with dedup.Index(sys.argv[1]) as index:
    for number, text in enumerate(sys.argv[2:]):
        (id, spare) = index.add([text, "请问" + text]).ids
        if number % 2:
            index.remove(spare)
"""


@on_both_databases
def test_writers_readers_and_backups_at_once_lose_and_confuse_nothing(db, index, many):
    index.add(many[100:110])
    command = [sys.executable, "-c", WRITER, db]
    writers = [subprocess.Popen([*command, *texts]) for texts in (many[:40], many[40:80])]

    def while_writing(action):
        turn = 0
        while turn == 0 or any(writer.poll() is None for writer in writers):
            action(turn := turn + 1)

    def read(turn):
        with dedup.Index(db) as own:
            matches = (own if turn % 2 else index).query(query := many[turn % 80], rerank=False)
        scores = dedup.score_pairs([(query, match.text) for match in matches], rerank=False)
        assert [m.score for m in matches] == pytest.approx([s.score for s in scores], abs=0.002)

    def back_up(turn):
        status = index.backup(f"{turn}.db")
        with dedup.Index(f"{turn}.db") as copy:
            assert len(copy.query("问", k=1000, rerank=False)) == status.records == status.texts

    with ThreadPoolExecutor() as pool:
        list(pool.map(while_writing, [read, read, back_up]))
    assert [writer.wait() for writer in writers] == [0, 0]
    expected = {*many[:80], *many[100:110], *(f"请问{text}" for text in many[:80:2])}
    assert {match.text for match in index.query("问", k=1000, rerank=False)} == expected


@on_both_databases
def test_a_writer_that_must_wait_says_so_and_then_writes(db, index):
    index.add(["怎么退款"])
    with closing(open_database(db)) as database, database.write():
        waiting = start("index", write("faq.txt", "怎么开票"))
        assert "Waiting for another program" in waiting.stderr.readline()
        assert len(index.query("问")) == 1
    assert waiting.communicate()[1] == ""
    assert index.status().records == 2


def on_a_small_disk(script):
    """Runs shell commands in a private 2 MB file system, mounted at ./disk."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        missing("unshare, and the right to use it")
    Path("disk").mkdir()
    opening = 'dedup() { "$0" -m dedup_cli "$@"; }; mount -t tmpfs -o size=2m none disk; cd disk; '
    done = subprocess.run(
        [*private, "sh", "-c", opening + script, sys.executable], capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr
    return done.stdout, done.stderr.splitlines()


def test_a_full_disk_is_a_clear_error_and_the_index_stays_as_it_was(many):
    write("small.txt", *many[:50])
    write("large.txt", *(f"{opening}{text}" for opening in "那请你" for text in many))
    printed, messages = on_a_small_disk(
        "dedup index ../small.txt; dedup index ../large.txt; dedup backup ../safe.db;"
        "cat /dev/zero > filler 2> /dev/null; dedup clean ../small.txt -o clean.xlsx;"
        "dedup backup copy.db --db ../safe.db; dedup query 问 --json --db ../safe.db > out;"
        "rm filler out; dedup status; ls -A"
    )
    assert len(messages) == 4
    assert all("full" in line or "No space left" in line for line in messages)
    assert "dedup.db: 50 records" in printed
    assert printed.split("50\n")[-1].split() == ["dedup.db", "dedup.db.faiss"]


def test_a_read_only_folder_is_a_clear_error(many):
    write("small.txt", *many[:50])
    _, messages = on_a_small_disk(
        "dedup index ../small.txt; mount -o remount,ro,bind .; dedup query 问;"
        "dedup index ../small.txt --db new.db; dedup clean ../small.txt -o clean.csv"
    )
    assert len(messages) == 3
    assert all("read-only" in line for line in messages)


@pytest.mark.parametrize("name", FILE_NAMES)
@pytest.mark.parametrize("content", ["cut", b"[1]", None])
def test_a_damaged_or_foreign_model_file_is_a_clear_error(name, content):
    file = Path(other_model("mine"), name)
    if content is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:300] if content == "cut" else content)
    with pytest.raises(ModelError, match=r"is damaged|no model at"):
        dedup.score("问", "答", model="mine")


def test_a_database_that_was_cut_short_is_a_clear_error(many):
    run_json("index", write("faq.txt", *many))
    os.truncate("dedup.db", Path("dedup.db").stat().st_size // 2)
    assert "damaged" in run("query", "问", status=1).stderr

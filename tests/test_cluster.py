"""Work on a real Ray cluster of two nodes, which starts with no network but loopback."""

import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

import dedup
from benchmarks.cluster import ISOLATED
from dedup_indexer.ann import regions
from tests.conftest import EXAMPLES, missing, write


def test_a_cluster_finds_what_one_machine_finds_whatever_is_killed(many):
    if (
        not (shutil.which("ip") and shutil.which("unshare"))
        or subprocess.run([*ISOLATED, "true"]).returncode
    ):
        missing("unshare and ip, and the right to use them")
    corpus = write(
        "corpus.txt",
        *(
            f"{opening}{text}"
            for opening in ("", "苹果", "安卓", "网页版", "电脑")
            for text in many
        ),
    )
    command = [sys.executable, "-m", "benchmarks.cluster", corpus.absolute(), "--exact-up-to=500"]
    done = subprocess.run(command, cwd=EXAMPLES.parent, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    assert figures["one machine"]["pairs"] > 1000
    for name in ("cluster", "workers killed", "node killed"):
        assert figures[name]["share"] >= 0.98


@pytest.mark.parametrize("address", ["local", "", "closed"])
def test_it_never_starts_a_cluster(index, address, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)  # it must not even get as far as importing it
    index.add(["怎么退款"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.replace("closed", f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(dedup.DedupError, match=r"running Ray cluster|No Ray cluster answers"):
            index.find_duplicates(ray=address)


def test_a_region_holds_neighbouring_cells():
    rng = np.random.default_rng(0)
    along = rng.permutation(300)
    centroids = np.outer(along, [1, 2, 3]) + rng.normal(0, 0.01, (300, 3))
    numbers = regions(centroids.astype(np.float32), 3)
    assert np.bincount(numbers).tolist() == [100] * 3
    assert all(len(set(numbers[along // 100 == third])) == 1 for third in range(3))

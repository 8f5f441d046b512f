import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import dedup
from dedup.model.model import load_model

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DEDUP_DB", "DEDUP_MODEL", "FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def corpus():
    return (EXAMPLES / "corpus.txt").read_text("utf-8").splitlines()


@pytest.fixture
def index():
    with dedup.Index() as opened:
        yield opened


def write(name, *lines, encoding="utf-8", ending="\n"):
    path = Path(name)
    path.write_bytes("".join(line + ending for line in lines).encode(encoding))
    return path


def texts_of(group):
    return [record.text for record in (group.keep, *group.duplicates)]


def run(*arguments, status=0, stdin=None, **environment):
    """The real command, in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-m", "dedup_cli", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_json(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]

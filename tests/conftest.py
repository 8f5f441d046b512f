import itertools
import json
import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

import dedup
from dedup.devices import choose_device
from dedup.model.loading import load_model
from dedup.model.persistence import BUNDLED, ModelFiles
from dedup.store import open_database
from tests.postgres import Server, find_programs

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and choose_device("auto") != "cuda":
        pytest.skip("needs a GPU with CUDA")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "DEDUP_DB",
        "DEDUP_MODEL",
        "DEDUP_DEVICE",
        "FORCE_COLOR",
        "NO_COLOR",
        "TTY_COMPATIBLE",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def model():
    return load_model(device="cpu")


@pytest.fixture(scope="session")
def corpus():
    return (EXAMPLES / "corpus.txt").read_text("utf-8").splitlines()


@pytest.fixture(scope="session")
def postgres():
    with closing(Server(find_programs() or missing("PostgreSQL's initdb"))) as server:
        yield server


@pytest.fixture
def db(request, monkeypatch, tmp_path):
    """SQLite, or in a module marked `on_both_databases`, each in turn."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return "dedup.db"
    url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("DEDUP_DB", url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return url


on_both_databases = pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def index(db):
    with dedup.Index(db) as opened:
        yield opened


@pytest.fixture
def cache(db):
    return open_database(db).cache


def sql(db, statement):
    with closing(open_database(db)) as database, database.write() as writer:
        writer.connection.exec_driver_sql(statement)


def other_model(folder, factor=-1):
    files, _ = ModelFiles.read(BUNDLED)
    files.weights["base.weight"] = files.weights["base.weight"] * factor
    files.write(Path(folder))
    return folder


@pytest.fixture(scope="session")
def many():
    """About 2,000 questions, with duplicates and near misses among them."""
    things = (
        "密码 地址 头像 昵称 订单 发票 套餐 账号 邮箱 银行卡 行程 简历 合同 账单 车票 积分".split()
    )
    actions = "修改 更改 删除 查看 查询 分享 导出 找回 绑定 取消".split()
    forms = (
        "怎么{0}{1} 如何{0}{1} {1}在哪里{0} 为什么不能{0}{1} 请问{1}可以{0}吗 {0}{1}要钱吗".split()
    )
    parts = itertools.product(("", "手机上"), forms, actions, things)
    texts = [place + form.format(action, thing) for place, form, action, thing in parts]
    random.Random(0).shuffle(texts)
    return texts


def missing(what):
    """Skips a test, except in CI, which must run it."""
    (pytest.fail if os.environ.get("DEDUP_TEST_ALL") else pytest.skip)(f"needs {what}")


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
        timeout=300,
        env=os.environ | environment,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_json(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]

"""The example scripts, and the guides for data sets and applications as they are printed."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import dedup
from tests.conftest import EXAMPLES, missing, run
from tests.serving import serving


def blocks(guide, language):
    text = (EXAMPLES.parent / "docs" / guide).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def follow(guide):
    """Runs its Python, which holds its own assertions, and returns what its commands print."""
    shutil.copytree(EXAMPLES, "examples")
    for block in blocks(guide, "python"):
        exec(block, {})
    commands = [line for block in blocks(guide, "sh") for line in block.splitlines()]
    return [run(*shlex.split(command)[1:]).stdout for command in commands]


def instructions(file):
    return [json.loads(line)["instruction"] for line in Path(file).read_text("utf-8").splitlines()]


LEFT = ["把下面的句子翻译成英文。"] * 2 + ["怎么煮米饭？", "写一个求和函数。"]


def test_the_guide_to_training_data():
    *_, ranking = follow("datasets.md")
    assert (len(instructions("distinct.jsonl")), instructions("final.jsonl")) == (6, LEFT)
    assert re.findall(r"Group \d: (\d+)", ranking) == ["900", "19", "1"]


def test_the_script_that_cleans_a_data_set(monkeypatch):
    monkeypatch.setattr("sys.argv", ["clean_dataset.py"])
    runpy.run_path(str(EXAMPLES / "clean_dataset.py"))
    assert instructions("cleaned/final.jsonl") == LEFT


def test_the_guide_to_applications():
    *_, matches = follow("applications.md")
    assert ["屏幕三年" in matches, "压缩机十年" in matches] == [True, False]
    curl = shutil.which("curl") or missing("curl")
    with serving() as client:
        lines = blocks("applications.md", "console")[0].replace("8000", str(client.base_url.port))
        calls = [[curl, "--noproxy", "*", *shlex.split(line)[2:]] for line in lines.splitlines()]
        put, query, get, delete = (
            json.loads(subprocess.run(c, capture_output=True).stdout) for c in calls
        )
    assert (put["added"], query["matches"][0]["id"], get["scope"], delete["records"]) == (
        1,
        "a-1",
        "shop-a",
        0,
    )


@pytest.mark.parametrize("chat", [True, False])
def test_the_semantic_cache_serves_only_the_same_question_in_the_same_setting(chat):
    from langchain_core.language_models import FakeListChatModel, FakeListLLM

    with dedup.Index(":memory:") as index:
        cache = runpy.run_path(str(EXAMPLES / "semantic_cache.py"))["SemanticCache"](index)
        model = (FakeListChatModel if chat else FakeListLLM)(
            responses=list("01234567"), cache=cache
        )

        def ask(prompt):
            return getattr(reply := model.invoke(prompt), "content", reply)

        asked = "怎么修改密码", "如何修改密码？", "3加5等于几", "3加6等于几", "长" * 3000
        assert list(map(ask, asked)) == list("00123")
        cache.clear()
        assert ask(asked[1]) == "4"
        if chat:
            talks = (
                [("system", role), ("human", asked[0])] for role in ("用英文", "用中文", "用英文")
            )
            assert list(map(ask, talks)) == list("565")

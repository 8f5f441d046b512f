"""Runs the commands of the FAQ guides as they print them."""

import re
import shlex
import shutil

import openpyxl

from tests.conftest import EXAMPLES, run
from tests.test_faq_jobs import csv_rows


def report(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def follow(name):
    shutil.copytree(EXAMPLES, "examples")
    guide = (EXAMPLES.parent / "docs" / name).read_text("utf-8")
    for block in re.findall(r"```sh\n(.*?)```", guide, re.DOTALL):
        for command in block.splitlines():
            run(*shlex.split(command.removeprefix("dedup ")))


def test_the_guide_does_what_it_says():
    follow("faq-guide.md")
    assert {frozenset([row["id_a"], row["id_b"]]) for row in report("conflicts.xlsx")} == {
        frozenset(["001", "006"]),
        frozenset(["005", "105"]),
    }
    changes = {(row["change"], row["text"]) for row in report("merged.changes.xlsx")}
    assert {("kept apart", "如何开具发票"), ("to write", "怎么注销账号")} <= changes
    assert ("added", "啥时候发货啊") in changes
    invoice, postage, installation = (row["verdict"] for row in report("check.xlsx"))
    assert (invoice, installation) == ("duplicate", "new")
    assert postage != "duplicate"
    top = report("most-asked.xlsx")[0]
    assert (top["text"], top["size"], top["covered"]) == ("怎么注销账号", 6, False)
    assert len(csv_rows("log-clean.csv")) + len(csv_rows("log-clean.removed.csv")) == 2 + 16
    assert csv_rows("verdicts.csv")[1:] == [["怎么找回密码", "登录不上去了", "same"]]


def test_the_chinese_guide_gives_chinese_reports():
    follow("zh.md")
    assert len(report("冲突.xlsx")) == 2
    assert report("查重.xlsx")[0]["判定"] == "重复"

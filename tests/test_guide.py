"""Runs the commands of the FAQ guide as it prints them."""

import re
import shlex
import shutil

import openpyxl

from tests.conftest import EXAMPLES, run
from tests.test_faq_jobs import csv_rows


def report(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_guide_does_what_it_says():
    shutil.copytree(EXAMPLES, "examples")
    guide = (EXAMPLES.parent / "docs" / "faq-guide.md").read_text("utf-8")
    for block in re.findall(r"```sh\n(.*?)```", guide, re.DOTALL):
        for command in block.splitlines():
            run(*shlex.split(command.removeprefix("dedup ")))

    assert {frozenset([row["id_a"], row["id_b"]]) for row in report("conflicts.xlsx")} == {
        frozenset(["001", "006"]),
        frozenset(["005", "105"]),
    }
    invoice, postage, installation = (row["verdict"] for row in report("check.xlsx"))
    assert (invoice, installation) == ("duplicate", "new")
    assert postage != "duplicate"
    top = report("most-asked.xlsx")[0]
    assert (top["text"], top["size"], top["covered"]) == ("怎么注销账号", 6, False)
    assert len(csv_rows("log-clean.csv")) + len(csv_rows("log-clean.removed.csv")) == 2 + 16
    assert csv_rows("verdicts.csv")[1:] == [["怎么找回密码", "登录不上去了", "same"]]

"""Reports and messages in Chinese."""

import ast
import re
import time
import tomllib
from pathlib import Path

import pytest

import dedup
from dedup.files.labelled import read_examples
from tests.conftest import run, write
from tests.serving import serving

ROOT = Path(__file__).parent.parent
CATALOGUE = tomllib.loads((ROOT / "dedup/zh.toml").read_text("utf-8"))
TRANSLATED = """
    dedup/*.py dedup/files/*.py dedup/cleaning/*.py dedup/faq/*.py dedup/grouping/*.py
    dedup/training/train.py dedup/training/data.py dedup/training/trainer.py
    dedup/model/loading.py dedup/model/persistence.py dedup/model/matcher.py
    indexer/dedup_indexer/database.py indexer/dedup_indexer/sqlite.py
    cli/dedup_cli/app.py cli/dedup_cli/console.py cli/dedup_cli/server/*.py
    cli/dedup_cli/commands/faq.py cli/dedup_cli/commands/search.py
    cli/dedup_cli/commands/verdicts.py
""".split()
SPEAKS = re.compile(
    r"(Dedup|Input|TooLong|Stale|Model|Database|NoIndex|Column)Error|HTTPException"
    r"|log\.(info|warning)|(console\.)?(say|tell)|_fail|_error|.*\.unclear"
)
# These have no such template in the source: their words come from a library, or from parts.
INDIRECT = {
    "Method Not Allowed",
    "{} verdict.",
    "{} verdicts.",
    "{} Its columns are:{}",
    "{}: questions from column {}.",
    "{}: questions from column {}; {}.",
    "{} in {}, at the threshold {}.",
}
RESHAPED = {
    "{} {}. Its columns are:{}": "{} Its columns are:{}",
    "Cannot listen on {}:{}: {}. Try another --port.": (
        "Cannot listen on {}: {}. Try another --port."
    ),
}


def templates(node):
    if isinstance(node, ast.IfExp):
        return templates(node.body) | templates(node.orelse)
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in parts)
    text = re.sub(r"(\{\})+", "{}", text)
    return {RESHAPED.get(text, text)} if re.search("[a-z]{2}", text) else set()


def test_the_catalogue_has_every_message_and_no_other():
    spoken, written = set(), set(INDIRECT)
    for path in (path for pattern in TRANSLATED for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                written |= {form for text in templates(node) for form in (text, "{} " + text)}
            elif isinstance(node, ast.Call) and SPEAKS.fullmatch(name := ast.unparse(node.func)):
                texts = {text for arg in node.args for text in templates(arg) if " " in text}
                spoken |= {f"{{}} {t}." for t in texts} if name.endswith("unclear") else texts
    known = set(CATALOGUE["messages"])
    missing, stale = sorted(spoken - known), sorted(known - spoken - written)
    assert not missing + stale, "\n".join(["Missing:", *missing, "No longer used:", *stale])


def test_every_message_is_reached_and_keeps_its_python_spellings():
    for english, chinese in CATALOGUE["messages"].items():
        counts = re.findall(r"\{(\d):count\}", chinese)
        parts = [f"{7000 + n}" + " rows" * (str(n) in counts) for n in range(9)]
        message = english.format(*parts)
        expected = re.sub(r"\{(\d)[^}]*\}", lambda field: f"700{field[1]}", chinese)
        assert dedup.translate(message, "zh") == expected
        assert set(re.findall("`.*?`", message)) == set(re.findall("`.*?`", expected))


@pytest.mark.parametrize("name", ["verdicts.xlsx", "verdicts.csv"])
def test_a_chinese_verdict_report_can_be_trained_on(name):
    verdicts = [dedup.Verdict("怎么退货", "如何退货", "same")]
    verdicts.append(dedup.Verdict("怎么退货", "怎么换货", "different"))
    dedup.write_report(name, dedup.Verdict, verdicts, language="zh")
    pairs = read_examples([name], dedup.Layout()).pairs
    assert pairs == [("怎么退货", "如何退货", True), ("怎么退货", "怎么换货", False)]


def test_reports_tables_and_summaries():
    write("faq.csv", "标准问,答案", "怎么修改密码,去设置", "如何修改密码,找客服", "运费多少,八元")
    with dedup.Index("dedup.db") as index:
        index.index_files("faq.csv")
        reports = {
            dedup.Answer: index.query_many(["怎么改密码"]),
            dedup.Group: index.find_duplicates(),
            dedup.Check: index.check_file("faq.csv"),
            dedup.Conflict: index.conflicts(),
            dedup.Score: index.score_pairs([("怎么改密码", "运费多少")]),
        }
    for kind, results in reports.items():
        dedup.write_report("r.csv", kind, results, threshold=0.85, language="zh", overwrite=True)
        report = Path("r.csv").read_text("utf-8-sig").replace("faq.csv", "")
        assert results
        assert not re.search("[a-z]{2}", report)
    done = run("find-duplicates", "--lang", "zh")
    assert "第 1 组：2 条" in done.stdout
    assert not re.search("[a-z]{2}", done.stdout.replace("faq.csv", ""))
    assert "共 1 组，1 条重复，阈值为 0.85。" in done.stderr


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (
            dedup.Layout("The query"),
            "Query log.csv 没有“The query”这一列。它有这些列：\n  1. id: 7\n  2. 问题: The answer",
        ),
        (
            dedup.Layout(id_column="id"),
            "编号不能重复，以下编号出现了多次：\n  7：Query log.csv 第 2 行、Query log.csv 第 3 行",
        ),
    ],
)
def test_a_composed_error_is_chinese_but_for_the_users_text(layout, expected):
    write("Query log.csv", "id,问题", "7,The answer", "7,怎么退货")
    with pytest.raises(dedup.InputError) as caught:
        dedup.read_texts("Query log.csv", layout)
    assert dedup.translate(f"Error: {caught.value}", "zh") == f"错误：{expected}"


@pytest.mark.parametrize("words", ["Error: ", ", line 1 is not valid ", " has , row 1 and "])
def test_a_long_message_is_quick(words):
    start = time.process_time()
    assert dedup.translate(words * 20_000 + " is empty. Give a question.", "zh")
    assert time.process_time() - start < 2


def test_the_server_refuses_in_chinese():
    with dedup.Index("dedup.db") as index:
        index.index_files(write("faq.txt", "怎么退货"))
    with serving() as client:
        for path, body, expected in [
            ("/query", {"text": " "}, "所查问题是空的。请输入问题。"),
            ("/query", {}, "缺少问题（text）。"),
            ("/query", {"text": "退货", "k": 101}, "“k”不能大于 100。"),
            ("/query", {"text": "退货", "threshold": "高"}, "阈值（threshold）的值无效。"),
            ("/nowhere", {}, "找不到这个地址。"),
        ]:
            answer = client.post(path, json=body, headers={"Accept-Language": "zh-CN"})
            assert answer.json() == {"detail": expected}

"""Cleaning, checking, conflicts and reports."""

import csv
import datetime
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import dedup
from dedup import InputError, Layout, search, voting
from dedup.checking import duplicates_of
from dedup.config import silent
from dedup.files.labelled import read_examples
from dedup.text import accept_list
from tests.conftest import on_both_databases, texts_of, write
from tests.test_reading import workbook

REFUND, REFUND_AGAIN, INVOICE = "怎么申请退款", "如何申请退款", "怎么开发票"


def csv_rows(path, encoding="utf-8-sig"):
    with Path(path).open(encoding=encoding, newline="") as file:
        return list(csv.reader(file))


def sheet_rows(path, sheet):
    return [list(row) for row in openpyxl.load_workbook(path)[sheet].values]


@pytest.fixture
def faq(index):
    rows = [
        ["编号", "标准问", "相似问", "答案"],
        ["007", REFUND, "退款怎么申请##请问怎么申请退款", "在订单页"],
        ["008", "退货退款的流程", REFUND_AGAIN, "联系客服"],
        ["009", INVOICE, "如何开发票##发票怎么开", "在发票中心"],
        ["010", "保修期是多久", None, "一年"],
    ]
    index.index_files(workbook(库=rows), layout=Layout(id_column="编号"))
    return index


def test_a_query_returns_distinct_entries_with_their_answers(faq):
    matches = faq.query(REFUND)
    assert [(m.id, m.answer) for m in matches[:2]] == [("007", "在订单页"), ("008", "联系客服")]
    assert len(matches) == len({match.entry for match in matches}) == 4
    assert faq.remove("007").removed == 3


@on_both_databases
def test_one_large_entry_does_not_hide_the_others(index):
    rows = [f"第{n}笔订单怎么申请退款,退款" for n in range(300)]
    file = write(
        "faq.csv",
        "问题,意图",
        *rows,
        "订单怎么开发票,发票",
        "保修期是多久,保修",
        "第7笔订单如何申请退款,售后",
    )
    index.index_files(file, layout=Layout(entry_column="意图"))
    assert [match.entry for match in index.query("第9笔订单怎么申请退款", k=4)] == [
        "退款",
        "售后",
        "发票",
        "保修",
    ]
    assert [conflict.entries for conflict in index.conflicts()] == [("退款", "售后")]


def test_conflicts_give_one_row_for_a_pair_of_entries(faq):
    (conflict,) = faq.conflicts()
    assert conflict.entries == (REFUND, "退货退款的流程")
    assert conflict.answers == ("在订单页", "联系客服")
    assert conflict.score == max(pair.score for pair in conflict.pairs)
    assert len(conflict.pairs) > 1
    for pair in conflict.pairs:
        faq.set_verdict(pair.a.text, pair.b.text, "different")
    faq.set_verdict("保修期是多久", INVOICE, "same")
    assert [conflict.entries for conflict in faq.conflicts()] == [(INVOICE, "保修期是多久")]


@on_both_databases
def test_one_question_with_two_answers_is_a_conflict(index):
    index.index_files(write("faq.csv", "问题,答案", f"{REFUND},甲", f"{REFUND},乙", f"{REFUND},乙"))
    assert [(c.answers, c.score, len(c.pairs)) for c in index.conflicts()] == [(("甲", "乙"), 1, 1)]


@on_both_databases
def test_conflicts_need_entries(index):
    index.add([REFUND, REFUND])
    with pytest.raises(InputError, match="entry_column"):
        index.conflicts()


def test_phrasings_of_one_entry_are_no_group(faq):
    (group,) = faq.find_duplicates()
    assert REFUND_AGAIN in texts_of(group)


def test_a_log_is_ranked_against_the_faq(faq):
    with dedup.Index("log.db") as log:
        log.add(["怎么注销账号"] * 3 + ["发票怎么开"] * 2)
        uncovered, covered = log.find_duplicates(against=faq)
    assert (uncovered.cumulative_share, uncovered.nearest.duplicate) == (0.6, False)
    assert (covered.nearest.entry, covered.nearest.duplicate) == (INVOICE, True)


def test_checking_gives_verdicts_and_changes_nothing(faq):
    before = faq.status()
    known, new = faq.check_file(write("new.txt", "请问发票怎么开", "", "明天会下雨吗"))
    assert (known.verdict, known.matches[0].entry) == ("duplicate", INVOICE)
    assert (new.verdict, new.line, len({match.entry for match in new.matches})) == ("new", 3, 3)
    assert faq.check(["请问发票怎么开"], known.matches[0].score + 0.001)[0].verdict == "review"
    assert faq.status() == before


def test_a_log_in_several_blocks_gets_the_same_answers_as_in_one(faq, corpus, monkeypatch):
    whole = faq.check(corpus)
    monkeypatch.setattr(search, "PAIRS_AT_ONCE", 70)
    assert faq.check(corpus) == whole


def test_the_quick_search_for_duplicates_finds_those_that_check_does(faq, corpus):
    quick = faq._store.read(lambda view: duplicates_of(view, accept_list(corpus), 0.85, silent))
    plain = [[match for match in each.matches if match.duplicate] for each in faq.check(corpus)]
    assert quick == plain
    assert any(quick) and not all(quick)


def test_votes_match_a_plain_sum_for_each_entry(model, corpus):
    query, *phrasings = model.matcher.encode(corpus[:12]).astype(float)
    vectors, entries = np.array(phrasings), [{"a"}] * 5 + [{"a", "b"}, {"b"}, set()] + [{"c"}] * 3
    kernel = np.exp(vectors @ vectors.T - 1) + voting.RIDGE * np.eye(11)
    weights = np.linalg.inv(kernel) @ np.exp(vectors @ query - 1)
    votes = voting.votes(query, vectors, entries)
    for entry in "abc":
        own = [entry in each for each in entries]
        centroid = vectors[own].sum(0) / np.linalg.norm(vectors[own].sum(0))
        plain = weights[own].sum(), -1 if entry == "b" else centroid @ query
        assert votes[entry] == pytest.approx(plain, abs=1e-4)
    assert voting.votes(query, vectors, [set()] * 11) == {}


def test_cleaning_keeps_columns_and_order_and_accounts_for_every_row():
    rows = [
        ["编号", "问题", "答案"],
        ["007", REFUND, "甲"],
        ["2", INVOICE, "丙"],
        ["3", REFUND_AGAIN, "甲"],
        ["4", "请问怎么申请退款", "乙"],
        ["5", "请问怎么申请退款", "乙"],
        ["6", "", "丁"],
        ["7", "长" * 2001, "戊"],
    ]
    done = dedup.clean(
        write("in.csv", *map(",".join, rows), encoding="gbk"), "out.csv", keep="first"
    )
    assert (done.rows, done.kept, done.removed, done.conflicts, done.unjudged) == (7, 5, 2, 1, 2)
    assert csv_rows("out.csv", "gbk") == [rows[i] for i in (0, 1, 2, 4, 6, 7)]
    assert [row[:-1] for row in csv_rows("out.removed.csv")] == [
        [*rows[0], "row", "duplicate_of_row", "duplicate_of"],
        [*rows[3], "4", "2", REFUND],
        [*rows[5], "6", "5", "请问怎么申请退款"],
    ]
    assert [row[0] for row in csv_rows("out.conflicts.csv")] == ["编号", "4"]


def test_cleaning_a_workbook_keeps_types_titles_and_other_sheets():
    day, header = datetime.datetime(2024, 5, 1), ["编号", "问题", "日期"]
    first = [["问题汇总表", None, None], header, ["007", REFUND, day], [1001, INVOICE, day]]
    file = workbook(
        一=first,
        二=[header, [3, REFUND_AGAIN, day]],
        说明=[[None], ["请每周更新这份表格里面的内容。"]],
    )
    dedup.clean(file, "out.xlsx")
    assert sheet_rows("out.xlsx", "一") == first
    assert sheet_rows("out.xlsx", "二") == [header]
    assert sheet_rows("out.xlsx", "说明") == sheet_rows(file, "说明")
    assert sheet_rows("out.removed.xlsx", "二")[1][3:7] == [2, "一", 3, REFUND]
    with pytest.raises(InputError, match="several sheets"):
        dedup.clean(file, "out.csv")


def test_cleaning_json_keeps_objects_as_they_are():
    rows = [*[{"q": REFUND, "tags": {"n": [1]}}] * 2, {"q": INVOICE, "id": None}]
    dedup.clean(write("in.jsonl", *map(json.dumps, rows)), "out.jsonl")
    assert list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines())) == rows[::2]


def test_a_row_that_others_take_their_entry_from_stays():
    lines = ["意图,问题,答案", f"退款,{REFUND},甲", ",请问怎么申请退款,", ",退款要多久,"]
    layout = Layout(entry_column="意图")
    dedup.clean(write("in.csv", *lines), "out.csv", keep="longest", layout=layout)
    assert csv_rows("out.csv")[1] == ["退款", REFUND, "甲"]


def test_cleaning_follows_verdicts_and_always_writes_the_removed_rows(faq):
    faq.set_verdict(REFUND, REFUND_AGAIN, "different")
    file = write("in.txt", REFUND, REFUND_AGAIN)
    assert dedup.clean(file, "a.txt").removed == 1
    assert dedup.clean(file, "b.txt", db="dedup.db").removed == 0
    assert Path("b.txt").read_bytes() == file.read_bytes()
    assert len(csv_rows("b.removed.csv")) == 1


def test_cleaning_never_overwrites_its_input_and_other_files_only_when_told():
    file = write("out.removed.csv", REFUND, REFUND)
    Path("link.csv").symlink_to(file)
    for output in (file, "link.csv", "out.csv"):
        with pytest.raises(InputError, match="also the input"):
            dedup.clean(file, output, overwrite=True)
    write("old.csv", "旧")
    with pytest.raises(InputError, match="overwrite=True"):
        dedup.clean(file, "old.csv")
    assert dedup.clean(file, "old.csv", overwrite=True).kept == 1


FORMULAS = [
    "=1+1等于几",
    "+86怎么填",
    "-5度冷吗",
    "@客服 在吗",
    "'=是什么",
    "{=A1}",
    "<r>好</r>",
    "http://a.example",
]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".tsv", ".jsonl", ".parquet"])
def test_text_stays_text_in_a_report_and_reads_back(suffix):
    verdicts = [dedup.Verdict(text, "怎么退款", "different") for text in FORMULAS]
    dedup.write_report(f"out{suffix}", dedup.Verdict, verdicts)
    assert [a for a, _ in dedup.read_pairs(f"out{suffix}")] == FORMULAS
    assert {p.same for p in read_examples([f"out{suffix}"], dedup.Layout()).pairs} == {False}
    if suffix == ".xlsx":
        cells = openpyxl.load_workbook("out.xlsx").active["A"]
        assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    if suffix == ".csv":
        assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
        assert not any(row[0].startswith(tuple("=+-@")) for row in csv_rows("out.csv"))


def test_a_report_cites_sheet_and_row(faq):
    dedup.write_report("out.xlsx", dedup.Conflict, faq.conflicts())
    row = dict(zip(*sheet_rows("out.xlsx", "conflicts"), strict=True))
    assert [row[name] for name in ("id_a", "sheet_a", "row_a", "row_b")] == ["007", "库", 2, 3]
    assert (row["answer_a"], row["answer_b"]) == ("在订单页", "联系客服")


def test_a_report_that_fails_leaves_the_old_one_whole():
    write("out.xlsx", "旧")
    with pytest.raises(InputError, match="32,767"):
        dedup.write_report(
            "out.xlsx", dedup.Score, [dedup.Score("长" * 40_000, "b", 1)], overwrite=True
        )
    assert [path.read_text("utf-8") for path in Path().iterdir()] == ["旧\n"]


def test_status_counts_the_entries_that_conflicts_finds(index):
    rows = "怎么退款,找客服", "如何退款,自己点", "怎么退款,找客服"
    index.index_files(write("qa.csv", "问题,答案", *rows))
    (conflict,) = index.conflicts()
    assert index.status().entries == len(conflict.entries) == 2

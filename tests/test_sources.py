"""A file that is indexed again, under another name, or from another folder."""

from pathlib import Path

import pytest

import dedup
from dedup import InputError, Layout
from tests.conftest import on_both_databases, run, run_json, write
from tests.test_reading import workbook

ROWS = "q1,怎么开发票,甲", "q2,怎么退货,乙", "q3,怎么改密码,丙"


@on_both_databases
def test_a_source_remembers_its_options_and_counts_what_changes(index):
    file = write("faq.csv", "id,问题,处理", *ROWS)
    index.index_files(file, layout=Layout(id_column="id", answer_column="处理"))
    assert index.index_files(file) == dedup.Changes(unchanged=3, records=3)
    changes = index.index_files(write("faq.csv", "id,问题,处理", *ROWS[:2], "q9,怎么改密码,丁"))
    assert (changes.changed, changes.unchanged, index.get("q9")[0].answer) == (1, 2, "丁")
    with pytest.raises(InputError, match=r"lose their id.*replace=True"):
        index.index_files(file, layout=Layout(id_column=""))
    assert index.index_files(file, layout=Layout(id_column=""), replace=True).changed == 3


def test_answers_are_not_dropped_when_their_header_is_renamed(index):
    index.index_files(write("faq.csv", "id,问题,答案", *ROWS))
    with pytest.raises(InputError, match=r"lose their answer.*answer_column"):
        index.index_files(write("faq.csv", "id,问题,处理", *ROWS))


def test_each_sheet_keeps_its_options_and_its_turn(index):
    file = workbook(
        A=[["问题"], ["怎么开发票"], ["怎么退货"], ["怎么申请退款"]],
        B=[["单号", "问题"], ["b1", "如何申请退款"]],
    )
    index.index_files(file)
    for layout in (
        Layout(sheets="B"),
        Layout(sheets="2", id_column="单号"),
        Layout(),
        Layout(sheets="A"),
    ):
        index.index_files(file, layout=layout)
        assert [group.keep.sheet for group in index.find_duplicates()] == ["A"]
    assert [record.text for record in index.get("b1")] == ["如何申请退款"]


def test_a_newer_copy_is_noticed_with_the_command_that_mends_it(index):
    index.index_files(
        write("faq.csv", "id,问题,答案", *ROWS), write("log.txt", "怎么退货", "怎么充值")
    )
    write("faq (1).csv", "id,问题,答案", *ROWS[:2], "q3,怎么改密码,新的")
    said = run("index", "faq (1).csv").stderr
    assert "looks like a copy of faq.csv" in said
    assert "`dedup remove --source faq.csv`" in said
    assert "log.txt" not in said


def test_a_path_means_to_remove_what_it_means_to_index(index, monkeypatch):
    Path("sub").mkdir()
    index.index_files(write("faq.txt", "怎么退款"), write("sub/faq.txt", "怎么开票"))
    monkeypatch.chdir("sub")
    index.remove(source="faq.txt")
    with pytest.raises(InputError, match="another file"):
        index.remove(source="faq.txt")
    assert index.status().sources == {"faq.txt": 1}


def test_a_row_that_is_too_long_is_reported_and_the_rest_is_done():
    file = write("faq.txt", "怎么退款", "长" * 2001, "怎么开票")
    done = run("index", file, status=4)
    assert "faq.txt, line 2 has 2,001 characters" in done.stderr
    checks = run_json("check", file, status=4)
    assert [check["verdict"] for check in checks] == ["duplicate", "skipped", "duplicate"]

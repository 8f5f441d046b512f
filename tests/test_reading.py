"""Files as people save them."""

import json
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

import dedup
from dedup import InputError, Layout, read_texts
from dedup.files.labelled import read_examples
from dedup.files.layout import AUTOMATIC
from dedup.files.questions import read_questions
from tests.conftest import write

QUESTIONS = ["怎么修改密码", "你好,退款多久到账？", "满99元包邮吗"]
TABLE = [["编号", "问题", "答案"], ["007", QUESTIONS[0], "在设置里"], [1001, QUESTIONS[1], "三天"]]
EXPECTED = [("007", QUESTIONS[0], "在设置里"), ("1001", QUESTIONS[1], "三天")]


def read_labelled_pairs(file, layout=AUTOMATIC):
    return read_examples([file], layout).pairs


def workbook(name="faq.xlsx", merge=(), hide=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merge:
            sheet.merge_cells(cells)
        sheet.sheet_state = "hidden" if title in hide else "visible"
    book.save(name)
    return name


def read(file, *fields, **layout):
    rows = read_questions(file, Layout(**layout))
    return [tuple(getattr(row, field) for field in fields) for row in rows]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "gbk", "gb18030", "utf-16", "utf-16-le"]
)
def test_encodings_and_line_endings(encoding, ending):
    file = write("q.txt", QUESTIONS[0], "", *QUESTIONS[1:], encoding=encoding, ending=ending)
    assert read(file, "text", "line") == list(zip(QUESTIONS, [1, 3, 4], strict=True))


def test_big5_as_windows_writes_it():
    lines = ["請問怎麼修改密碼", "退款多久會到帳", "發票在哪裏下載"]
    assert read_texts(write("q.txt", *lines, encoding="cp950")) == lines


def test_a_named_encoding_is_obeyed():
    file = write("q.txt", "ok", *QUESTIONS, encoding="gbk")
    with pytest.raises(InputError, match="line 2 is not valid utf-8"):
        read_texts(file, Layout(encoding="utf-8"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no file"),
        (b"", "no questions"),
        (b"\xef\xbb\xbf \r\n", "no questions"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04" + bytes(50), "damaged"),
        (b'{"question": "a"}\n{"question": \n', "line 2 is not valid JSON"),
    ],
)
def test_files_that_cannot_be_read(content, message):
    if content is not None:
        Path("q.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_texts("q.txt")


def test_quotes_commas_and_a_stray_tab_mean_nothing_in_lines():
    lines = ['"你好,怎么退款', "a,b\tc", '再见",谢谢', "怎么\u2028开票"]
    assert read_texts(write("q.txt", *lines)) == lines


@pytest.mark.parametrize("name", ["q.csv", "q.tsv"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("above", [[], ["常见问题", ""], ["导出时间{}2024-01-01"]])
def test_delimiters_and_titles(name, delimiter, above):
    rows = [delimiter.join(f'"{cell}"' for cell in row) for row in TABLE]
    file = write(name, *(line.format(delimiter) for line in above), *rows, delimiter * 2)
    assert read(file, "own_id", "text", "answer", id_column="编号") == EXPECTED


@pytest.mark.parametrize("header", [[], ["问题"], ["常见问题列表", "question"]])
def test_one_column_whose_questions_contain_commas(header):
    assert read_texts(write("q.csv", *header, *QUESTIONS)) == QUESTIONS


def test_a_quoted_line_break_keeps_later_line_numbers_true():
    file = write("q.csv", "问题,答案", '"怎么\n退款","他说""好"""', "怎么开票,联系客服")
    assert read(file, "text", "answer", "line") == [
        ("怎么\n退款", '他说"好"', 2),
        ("怎么开票", "联系客服", 4),
    ]


@pytest.mark.parametrize("last", ["再见", '再见"'])
def test_no_row_of_a_tsv_is_lost_to_a_stray_quote(last):
    file = write("p.tsv", '"怎么退款\t如何退款\t1', "怎么开票\t怎么退款\t0", f"{last}\t你好吗\t0")
    assert [a for a, _ in dedup.read_pairs(file)] == ['"怎么退款', "怎么开票", last]


@pytest.mark.parametrize(
    ("row", "message"),
    [("你好,怎么退款,联系客服", "line 2 has more cells"), ('"怎么退款,好,的', "stray quote")],
)
def test_a_broken_csv_row_is_named(row, message):
    with pytest.raises(InputError, match=message):
        read_texts(write("q.csv", "问题,答案", row, "怎么开票,联系客服"))


def save_as(suffix):
    name, objects = f"faq{suffix}", [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
    if suffix == ".xlsx":
        workbook(name, 问答=[["常见问题"], [], *TABLE])
    elif suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("问答")
        for number, row in enumerate(TABLE):
            for column, value in enumerate(row):
                sheet.write(number, column, value)
        book.save(name)
    elif suffix == ".ods":
        book, table = OpenDocumentSpreadsheet(), Table(name="问答")
        for row in TABLE:
            table.addElement(cells := TableRow())
            for value in row:
                cells.addElement(cell := TableCell(valuetype="string"))
                cell.addElement(P(text=str(value)))
        book.spreadsheet.addElement(table)
        book.save(name)
    elif suffix == ".parquet":
        rows = [{key: str(value) for key, value in row.items()} for row in objects]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), name)
    elif suffix == ".txt":
        write(name, *("\t".join(map(str, row)) for row in TABLE), encoding="utf-16")
    elif suffix in (".jsonl", ".lines.json"):
        write(name, *map(json.dumps, objects))
    else:
        write(name, json.dumps(objects if suffix == ".json" else {"data": objects}, indent=2))
    return name


@pytest.mark.parametrize(
    "suffix", ".xlsx .xls .ods .parquet .txt .jsonl .lines.json .json .wrapped.json".split()
)
def test_every_format_gives_the_same_rows(suffix):
    assert read(save_as(suffix), "own_id", "text", "answer", id_column="编号") == EXPECTED
    assert read_texts(save_as(suffix)) == QUESTIONS[:2]


def test_sheets_of_notes_and_hidden_sheets_are_skipped_unless_named():
    notes = [["请每周更新这份表格里面的全部内容。"], ["有疑问时联系运营组。"]]
    file = workbook(说明=notes, 售前=TABLE, 售后=[[], *TABLE[:2]], 旧=TABLE, hide=["旧"])
    assert read(file, "sheet", "line") == [("售前", 2), ("售前", 3), ("售后", 3)]
    assert read(file, "sheet", sheets="旧") == [("旧",)] * 2
    with pytest.raises(InputError, match="说明, 售前, 售后, 旧"):
        read(file, sheets="无")


def test_sheets_indexed_one_at_a_time_do_not_replace_each_other(index):
    file = workbook(售前=TABLE, 售后=TABLE[:2])
    for sheet in ("售前", "售后", "售前"):
        changes = index.index_files(file, layout=Layout(sheets=sheet))
    assert (changes.unchanged, changes.records) == (2, 3)


A, B, C, D = "怎么退款", "如何退款", "退款流程", "怎么开票"
ENTRIES = [(A, A, "找客服"), (B, A, "找客服"), (C, A, "找客服"), (D, D, "在订单页")]
HEADER = ["标准问", "相似问", "答案"]


@pytest.mark.parametrize(
    ("rows", "merge", "layout"),
    [
        ([HEADER, [A, B, "找客服"], [A, C, "找客服"], [D, None, "在订单页"]], [], {}),
        ([HEADER, [A, A, "找客服"], [A, B, None], [A, C, None], [D, D, "在订单页"]], [], {}),
        ([HEADER, [A, B, "找客服"], [None, C, None], [D, None, "在订单页"]], [], {}),
        (
            [HEADER, [A, B, "找客服"], [None, C, None], [D, None, "在订单页"]],
            ["A2:A3", "C2:C3"],
            {},
        ),
        (
            [HEADER, [A, B, "找客服"], [A, C, "找客服"], [D, None, "在订单页"]],
            [],
            {"columns": "相似问", "entry_column": "标准问"},
        ),
        ([HEADER, [A, f"{B}\n{C}", "找客服"], [D, None, "在订单页"]], [], {}),
        (
            [HEADER, [A, f"{B}&&&{C}", "找客服"], [D, None, "在订单页"]],
            [],
            {"columns": "相似问", "split": "&&&"},
        ),
        (
            [["问题", "答案"], [f"{A}##{B} ## {C}##", "找客服"], [D, "在订单页"]],
            [],
            {"split": "##"},
        ),
        ([["问题", "答案"], [f"{A}\n{B}\n{C}", "找客服"], [D, "在订单页"]], [], {"split": "\\n"}),
        (
            [
                ["问题", "相似问1", "相似问2", "答案"],
                [A, B, C, "找客服"],
                [D, None, None, "在订单页"],
            ],
            [],
            {},
        ),
        (
            [["甲", "乙", "丙", "丁"], [A, B, C, "找客服"], [D, None, None, "在订单页"]],
            [],
            {"columns": ["甲", "2", "C"], "answer_column": "丁"},
        ),
    ],
)
def test_every_way_to_lay_out_entries(rows, merge, layout):
    assert read(workbook(库=rows, merge=merge), "text", "entry", "answer", **layout) == ENTRIES


def test_a_json_list_holds_phrasings():
    rows = [
        {"question": A, "similar": [B, C], "answer": "找客服"},
        {"question": D, "answer": "在订单页"},
    ]
    assert read(write("q.jsonl", *map(json.dumps, rows)), "text", "entry", "answer") == ENTRIES


def test_a_topic_names_an_entry_but_is_no_phrasing():
    file = write("q.tsv", f"{A}\t售后", f"{D}\t财务", f"{B}\t售后", f"{C}\t")
    found = read(file, "text", "entry", columns="1", entry_column="2")
    assert found == [(A, "售后"), (D, "财务"), (B, "售后"), (C, None)]


def test_the_only_text_column_is_chosen_and_said(caplog):
    caplog.set_level("INFO", "dedup")
    assert read_texts(write("q.csv", "流水,客户原话,渠道", f"1,{A},web", f"2,{D},app")) == [A, D]
    assert "questions from column 客户原话" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{A},{B}", f"{D},{C}吗"], f"Layout.columns.*\n.*{A}\n.*{B}"),
        (["序号,答案", "1,请联系客服"], "Layout.columns"),
        (["问题,标准问", f"{A},{B}"], "Layout.columns"),
        (["客户原话", A, D], "Layout.header"),
    ],
)
def test_what_is_not_plain_is_asked(lines, message):
    with pytest.raises(InputError, match=message):
        read_texts(write("q.csv", *lines))


def test_the_user_can_say_whether_there_is_a_header():
    file = write("q.csv", "客户原话", A)
    assert read_texts(file, Layout(header=True)) == read_texts(file, Layout("客户原话")) == [A]
    assert read_texts(file, Layout(header=False)) == ["客户原话", A]


def test_repeated_ids_name_their_rows():
    file = write("q.csv", "id,问题", f"7,{A}", f"8,{B}", f"7,{C}")
    with pytest.raises(InputError, match=r"7: q\.csv, line 2 and q\.csv, line 4"):
        read(file, id_column="id")


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("p.tsv", [f"{A}\t{B}\t1", f"{A}\t{D}\t0"]),
        ("p.csv", [f"\ufeff1\t\ufeff{A}\t{B}\t1", f"2\t{A}\t{D}\t0"]),
        ("p.csv", ["标签,句子1,句子2", f"是,{A},{B}", f"否,{A},{D}"]),
        ("p.txt", [f"TRUE\t{A}\t{B}", f"FALSE\t{A}\t{D}"]),
        ("p.jsonl", [json.dumps({"a": A, "b": b, "label": b == B}) for b in (B, D)]),
    ],
)
def test_pair_files(name, lines):
    assert read_labelled_pairs(write(name, *lines)) == [(A, B, True), (A, D, False)]


def test_an_unreadable_label_is_named():
    with pytest.raises(InputError, match="line 2 has the label '2'"):
        read_labelled_pairs(write("p.tsv", f"{A}\t{B}\t1", f"{A}\t{D}\t2"))


@pytest.mark.parametrize("first", [0, 2])
def test_data_that_reads_like_a_header_is_not_one(first):
    lines = [f"{A},丙,丁", f"{B},A,B", f"{D},A,B", "怎么注销,A,B"][first:]
    assert len(read(write("q.csv", *lines), "text", columns="1")) == len(lines)


def test_a_sheet_that_explains_the_columns_is_not_read():
    notes = [["字段", "内容"], ["标准问", "必须填写"], ["相似问", "一行一个"]]
    assert read_texts(workbook(说明=notes, 库=TABLE)) == QUESTIONS[:2]


def test_a_file_in_two_encodings_names_the_line():
    Path("q.txt").write_bytes("\n".join(QUESTIONS * 9).encode() + "\n怎么退款".encode("gbk"))
    with pytest.raises(InputError, match="line 28 is not valid"):
        read_texts("q.txt")


def test_a_header_may_itself_be_a_question():
    assert read_texts(write("q.csv", "序号,您遇到了什么问题？", f"1,{A}", f"2,{D}")) == [A, D]


def test_a_first_question_without_a_comma_is_no_title():
    lines = [D, f"你好,{A}", f"请问,{B}"]
    assert read_texts(write("q.csv", *lines)) == lines


def test_the_only_text_column_is_not_chosen_if_it_holds_answers():
    with pytest.raises(InputError, match=r"Layout.columns"):
        read_texts(write("q.csv", "id,机器人回答详情", "1,请联系客服"))


def test_a_comes_before_b_whatever_the_order_of_the_keys():
    assert dedup.read_pairs(write("p.jsonl", json.dumps({"b": B, "a": A}))) == [(A, B)]

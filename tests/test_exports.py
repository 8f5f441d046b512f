"""What chatbot platforms export, and text that only looks like it, with no options."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from dedup import InputError, Layout, read_texts
from tests.conftest import write
from tests.test_reading import read, workbook

A, B, C, D = "怎么借书", "如何借书", "借书流程", "几点闭馆"
ENTRIES = [(A, A, "到一楼"), (B, A, "到一楼"), (C, A, "到一楼"), (D, D, "九点")]
PAIRS = [(A, None, "先办证\n再到一楼"), (D, None, "九点"), ("能带水吗", None, "可以")]


def save(name, content):
    if name.endswith(".xlsx"):
        return workbook(name, 库=content)
    if name.endswith(".json"):
        return write(name, json.dumps(content, ensure_ascii=False))
    return write(name, *content)


def replies(text):
    return [{"rtype": "plain", "content": text}]


WEKNORA = [
    {
        "tag_name": "借阅",
        "standard_question": A,
        "similar_questions": [B, C],
        "answers": ["到一楼"],
    },
    {"standard_question": D, "negative_questions": ["几点开馆"], "answers": ["九点"]},
]
MAXKB = [["借阅", "到一楼", f"{A}\n{B}\n{C}"], ["须知", "请保持安静", None], [None, "九点", D]]
WITH_ENTRIES = {
    "weknora.csv": [
        "标签(必填),问题(必填),相似问题(选填-多个用##分隔),反例问题(选填-多个用##分隔),"
        "机器人回答(必填-多个用##分隔),是否全部回复(选填-默认FALSE),是否停用(选填-默认FALSE)",
        f"借阅,{A},{B}##{C},怎么还书,到一楼,FALSE,FALSE",
        f"时间,{D},,,九点,FALSE,FALSE",
    ],
    "weknora.json": WEKNORA,
    "weknora-api.json": {"success": True, "data": {"tags": [{"name": "借阅"}], "data": WEKNORA}},
    "maxkb.xlsx": [
        [
            "分段标题（选填）",
            "分段内容（必填，问题答案，最长不超过4096个字符）",
            "问题（选填，单元格内一行一个）",
        ],
        *MAXKB,
    ],
    "maxkb-english.xlsx": [
        [
            "Section title (optional)",
            "Section content (required, question answer, no more than 4096 characters)",
            "Question (optional, one per line in the cell)",
        ],
        *MAXKB,
    ],
    "chatopera.json": [
        {"post": A, "replies": replies("到一楼"), "similarQuestions": [B, C], "enabled": True},
        {"post": D, "replies": replies("九点"), "similarQuestions": [], "categories": ["时间"]},
    ],
    "chatopera.xlsx": [
        ["分类", "是否启用", "标准问", "答案", "扩展问1", "扩展问2"],
        ["借阅", "是", A, "到一楼", B, C],
        ["时间", "是", D, "九点"],
    ],
    "unnamed.xlsx": [["标准问", "答案", "扩展问"], [A, "到一楼", B, C], [D, "九点"]],
    "keyed.json": {
        "借书": {"question_list": [A, B, C], "answer_list": ["到一楼"]},
        "时间": {"question_list": [D], "answer_list": ["九点"]},
    },
    "pandas.csv": ["标准问,相似问,答案", f'{A},"{[B, C]}",到一楼', f"{D},[],九点"],
    "own-name.csv": ["原话|答案|相似问", f"{A}|到一楼|{B}##{C}", f"{D}|九点|"],
}
LOOSE = ["怎么借书{0}先办证", "再到一楼", "几点闭馆{0}九点", "能带水吗{0}可以"]
QUOTED = [f'{question},"{answer}"' for question, _, answer in PAIRS]
WITH_PAIRS = {
    "fastgpt.csv": ["index,content", *QUOTED],
    "fastgpt-backup.csv": ["q,a,indexes", f"{QUOTED[0]},借书,办证,一楼", *QUOTED[1:]],
    "ragflow.xlsx": [[question, answer] for question, _, answer in PAIRS],
    "ragflow.txt": [line.format("\t") for line in LOOSE],
    "ragflow-tabs.csv": [line.format("\t") for line in LOOSE],
    "ragflow.csv": [line.format(",") for line in LOOSE],
    "ragflow-header.csv": ["问题,答案", *(line.format(",") for line in LOOSE)],
    "wen-da.txt": ["图书馆须知", "", *(f"问：{q}\n答：{a}\n" for q, _, a in PAIRS)],
    "q-a.txt": [f"Q{n}: {q}\nA{n}: {a}" for n, (q, _, a) in enumerate(PAIRS, 1)],
}


@pytest.mark.parametrize("name", WITH_ENTRIES | WITH_PAIRS)
def test_an_export_is_read_with_no_options(name):
    file = save(name, (WITH_ENTRIES | WITH_PAIRS)[name])
    assert read(file, "text", "entry", "answer") == (PAIRS if name in WITH_PAIRS else ENTRIES)


def test_an_answer_over_several_rows_is_that_of_the_whole_entry():
    rows = [["标准问", "相似问", "答案"], [A, B, "先办证"], [None, C, None], [None, None, "再借"]]
    assert set(read(workbook(库=[*rows, [None, "哪里借书"]]), "answer")) == {("先办证\n再借",)}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("nlu.txt", ["nlu:", "- intent: borrow", "  examples: |", f"    - {A}"], "is YAML"),
        ("faq.md", [f"## {A}", "到一楼"], "is Markdown"),
        ("faq.txt", ["借阅须知", f"## {A}", "到一楼", f"## {D}", "九点"], "is Markdown"),
        ("nlu.txt", ["## intent:a", f"- {A}", f"- {B}", "## intent:b", f"- {D}"], "is Markdown"),
        ("faq.xls", ["<meta charset=utf-8>", "<table>", f"<tr><td>{A}</td></tr>"], "web page"),
        (
            "columns.json",
            {"question": [A, D], "answer": ["到一楼", "九点"]},
            "list for each column",
        ),
        ("piped.txt", ["\ufeff????", "??????", "??VIP????"], "PowerShell"),
    ],
)
def test_what_is_not_read_is_refused_by_name(name, content, message):
    with pytest.raises(InputError, match=message):
        read_texts(save(name, content))


@pytest.mark.parametrize(
    "lines",
    [
        ["# 号键怎么打", A, "# 是注释吗", B, D],
        ["nlu:", "- intent: 是什么意思", A],
        ["<table>标签怎么用", A, D],
        ["问题：登录不上", A, B, "答案：在哪里看", D, "能带水吗"],
        ["Q: 键坏了怎么办", "Q: 是什么意思", A],
        ["why???", "what is it?", "how do I log in?"],
    ],
)
def test_questions_that_look_like_markup_are_questions(lines):
    assert read_texts(write("q.txt", *lines)) == lines


def test_a_wrapped_list_of_questions_is_not_one_entry():
    file = save("q.json", {"version": "1", "tags": ["借阅"], "questions": [A, B]})
    assert read(file, "text", "entry", "line") == [(A, None, 1), (B, None, 2)]


def test_an_item_of_a_list_is_not_split():
    file = save("q.json", [{"question": A, "similar": ["a || b 是什么"]}])
    assert read_texts(file) == [A, "a || b 是什么"]


def test_rich_text_is_read_as_it_is_shown():
    assert read_texts(write("q.csv", "问题", f"<p><b>{A}</b></p>", f"<b>{D}</b>&nbsp;")) == [
        A,
        f"{D}\xa0",
    ]


@pytest.mark.parametrize("text", ["满100€包邮吗", "€怎么付款", "能用欧元€付款吗"])
def test_the_euro_sign_as_windows_writes_it(text):
    data = f"问题,答案\r\n{text},可以\r\n".replace("€", "\0").encode("gbk")
    Path("q.csv").write_bytes(data.replace(b"\0", b"\x80"))
    assert read_texts("q.csv") == [text]


def test_big5_as_hong_kong_writes_it():
    lines = ["請問點樣改我嘅密碼", "退款幾時到", "喺邊度攞發票"]
    assert read_texts(write("q.txt", *lines, encoding="big5hkscs")) == lines


def test_gbk_that_is_mostly_ascii():
    lines = [f"where is shelf {number}" for number in range(200)] + [A]
    assert read_texts(write("q.txt", *lines, encoding="gbk")) == lines


def test_codes_in_a_series_are_no_header():
    assert read_texts(write("q.csv", "Q1,额度太低", f"Q2,{A}", f"Q3,{D}")) == ["额度太低", A, D]


def test_a_long_id_is_read_as_excel_shows_it():
    file = workbook(库=[["编号", "问题"], [2.02403051234567e17, A]])
    assert read(file, "own_id", id_column="编号") == [("202403051234567000",)]


def test_times_in_nanoseconds_do_not_stop_reading():
    table = pyarrow.table({"问题": [A], "t": pyarrow.array([1], pyarrow.timestamp("ns"))})
    pyarrow.parquet.write_table(table, "q.parquet")
    assert read_texts("q.parquet") == [A]


def test_a_nested_field_is_a_column():
    file = write("q.jsonl", *(json.dumps({"data": {"question": q, "by": "小王"}}) for q in (A, D)))
    assert read_texts(file) == read_texts(file, Layout("data.question")) == [A, D]

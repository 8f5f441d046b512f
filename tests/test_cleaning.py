"""`clean` gives back the user's file, less just the rows of which nothing is lost."""

import csv
import datetime
import decimal
import io
import json
import random
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import dedup
from dedup import Layout
from tests.conftest import write
from tests.test_faq_jobs import csv_rows, sheet_rows
from tests.test_merging import PHRASINGS
from tests.test_reading import workbook

A, SAME, OTHER = "怎么申请退款", "如何申请退款", "怎么开发票"
HEADER = ["编号", "问题", "答案"]
AWKWARD = [
    "+8613800138000",
    "-5%",
    "=1+1",
    "'=1",
    "007",
    " 前有空格",
    "a,b;c",
    '他说"好"',
    "一\n二",
]
SEEDS = range(2)


def made_up(rng, answers=AWKWARD):
    """Rows, and the places of those that do not repeat an earlier one."""
    pairs = [(question, rng.choice(answers)) for question in rng.sample(PHRASINGS[:7], 5)]
    chosen = rng.choices(pairs, k=12)
    rows = [[f"{number:03}", *pair] for number, pair in enumerate(chosen)]
    return rows, [place for place, pair in enumerate(chosen) if chosen.index(pair) == place]


def cleaned(file, ending=None, **options):
    output = Path(f"out{ending or Path(file).suffix}")
    dedup.clean(file, output, keep="first", **options)
    return output


def delimited(row, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerow(row)
    return text.getvalue()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ending", [".txt", ".csv", ".tsv", ".jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
def test_surviving_lines_keep_their_bytes(encoding, ending, seed):
    rng = random.Random(f"{encoding}{ending}{seed}")
    (rows, kept), newline = made_up(rng), rng.choice(["\n", "\r\n", "\r"])
    if ending == ".txt":
        head, lines = "", [question + rng.choice(["", " "]) + newline for _, question, _ in rows]
    elif ending == ".jsonl":
        head, lines = "", [as_object(rng, row) + newline for row in rows]
    else:
        delimiter = "\t" if ending == ".tsv" else rng.choice(",;|")
        quotings = [rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]) for _ in range(len(rows) + 1)]
        head, *lines = (
            delimited(row, delimiter=delimiter, quoting=quoting)[:-2] + newline
            for row, quoting in zip([HEADER, *rows], quotings, strict=True)
        )
        head = rng.choice(["", f"常见问题汇总{newline}{newline}"]) + head
    lines[kept[0]] += newline  # an empty line is the user's too
    (file := Path(f"in{ending}")).write_bytes((head + "".join(lines)).encode(encoding))
    expected = head + "".join(lines[place] for place in kept)
    assert cleaned(file).read_bytes() == expected.encode(encoding)


def as_object(rng, row):
    """With its keys in any order, and numbers that a float would change."""
    escapes = rng.random() < 0.5
    fields = [
        json.dumps({k: v}, ensure_ascii=escapes)[1:-1] for k, v in zip(HEADER, row, strict=True)
    ]
    fields.append(f'"n" :{rng.choice(["1.10", "1e400", "12345678901234567.89"])}')
    return "{" + ",".join(rng.sample(fields, len(fields))) + "}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "wrapper",
    ["[\n %s\n]", '{"v": 1.0, "tags": [{"a": 1}], "data": {"list": [%s]}, "z": "]"}', "{ %s }\n"],
)
def test_json_keeps_its_wrapper_and_its_spelling(wrapper, seed):
    rng = random.Random(f"{wrapper}{seed}")
    (rows, kept), gap = made_up(rng), rng.choice([",", ",\r\n  "])
    key = '"{}": ' if wrapper.startswith("{ ") else ""
    items = [key.format(row[0]) + as_object(rng, row) for row in rows]
    file = write("in.json", wrapper % gap.join(items), ending="")
    assert cleaned(file).read_bytes().decode() == wrapper % gap.join(items[i] for i in kept)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_workbook_keeps_its_values(seed):
    rows, kept = made_up(random.Random(seed), [*AWKWARD[:2], *AWKWARD[3:], 1.5, True, None])
    assert sheet_rows(cleaned(workbook(库=[HEADER, *rows])), "库") == [HEADER] + [
        rows[i] for i in kept
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_parquet_keeps_its_schema(seed):
    rows, kept = made_up(random.Random(seed))
    columns = dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))
    columns["答案"] = pyarrow.array(columns["答案"]).dictionary_encode()
    columns["u"] = pyarrow.array([2**64 - 1 - n for n in range(12)], pyarrow.uint64())
    columns["t"] = pyarrow.array(range(1, 13), pyarrow.timestamp("ns"))
    columns["d"] = pyarrow.array([decimal.Decimal("1.10")] * 12)
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata={"by": "x"}), "in.parquet")
    old, new = map(pyarrow.parquet.read_table, ("in.parquet", cleaned("in.parquet")))
    assert new.schema.equals(old.schema, check_metadata=True)
    assert new.drop_columns("答案").equals(old.take(kept).drop_columns("答案"))
    assert new["答案"].to_pylist() == [rows[place][2] for place in kept]


def test_windows_euro_and_hong_kong_characters_keep_their_bytes():
    euro = "满100€包邮吗\n€怎么付款\n".replace("€", "\0").encode("gbk").replace(b"\0", b"\x80")
    hong_kong = "點樣申請退款嘅\n請問幾時到帳\n".encode("big5hkscs")
    for name, data in (("euro.txt", euro), ("hk.txt", hong_kong)):
        Path(name).write_bytes(data + data)
        assert cleaned(name, overwrite=True).read_bytes() == data


def test_a_conversion_keeps_values():
    time = datetime.datetime(2024, 1, 1, 5, 30)
    file = workbook(库=[["问题", "n", "时间"], [A, 1001, time], [OTHER, None, time]])
    assert json.loads(cleaned(file, ".json").read_text("utf-8")) == [
        {"问题": A, "n": 1001, "时间": "2024-01-01 05:30:00"},
        {"问题": OTHER, "n": None, "时间": "2024-01-01 05:30:00"},
    ]
    table = pyarrow.parquet.read_table(cleaned(file, ".parquet"))
    assert table.to_pydict() == {"问题": [A, OTHER], "n": [1001, None], "时间": [time, time]}


def test_values_that_parquet_has_no_type_for_become_text():
    file = write("in.jsonl", *(json.dumps({"q": q, "v": {}, "n": 2**70}) for q in (A, OTHER)))
    row = pyarrow.parquet.read_table(cleaned(file, ".parquet")).to_pylist()[0]
    assert row == {"q": A, "v": "{}", "n": str(2**70)}


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["产品线,问题,答案", f"冰箱,{A},找客服", f"电视,{SAME},找客服"], "产品线"),
        (["问题,小助手说", f"{A},找客服", f"{A},自己点"], "小助手说"),
        (["text,label", f"{A},0", f"{A},1"], "label"),
        (["型号,标准问,相似问,答案", f"X1,{A},,找客服", f"X2,{A},,"], "型号"),
        (["分类,问题", f"发票,{OTHER}", f",{A}", "售后,几点闭馆", f",{SAME}"], "分类"),
        (
            ["分类,问题", f"售后,{A}", "财务,几点闭馆", f"售后,{SAME}", f",{OTHER}"],
            "(the rows below it)",
        ),
        (["问题,答案", f"{A},打开设置", ",点击退款", f"{SAME},打开设置", ",点击售后"], "答案"),
        (
            ["标准问,相似问,答案", f"{A},退款流程,找客服", f"{A},退款流程##钱能退吗,找客服"],
            "(another phrasing)",
        ),
    ],
)
def test_a_row_stays_if_anything_of_it_would_be_lost(lines, reason):
    done = dedup.clean(file := write("in.csv", *lines), "out.csv", keep="first")
    assert Path("out.csv").read_bytes() == file.read_bytes()
    assert reason in done.kept_by


def test_bookkeeping_and_ignored_columns_keep_no_row():
    rows = [
        ["id", "用户", "渠道", "时间", "问题", "心情"],
        ["a1", "小王", "网页", "2024-01-01", A, "好"],
    ]
    file = write("in.csv", *map(",".join, rows), f"b2,小李,电话,2024-03-05 10:00,{SAME},差")
    assert dedup.clean(file, "kept.csv").kept_by == {"心情": 1}
    assert csv_rows(cleaned(file, layout=Layout(ignore_columns="心情"))) == rows


def test_indentation_tells_programs_apart():
    programs = ["if x:\n    a()\n    b()", "if x:\n    a()\nb()"]
    file = write("in.jsonl", *(json.dumps({"question": program}) for program in programs))
    assert cleaned(file).read_bytes() == file.read_bytes()


@pytest.mark.parametrize(
    "entry", ["问：{0}\n答：{1}\n第二行\n\n", "Q: {0}\nA: {1}\n", "{0}\t{1}\n第二行\n"]
)
def test_a_question_goes_with_all_the_lines_of_its_answer(entry):
    pairs = [(A, "找客服"), (OTHER, "在订单页"), (SAME, "找客服"), (SAME, "自己点")]
    entries = [entry.format(*pair) for pair in pairs]
    file = write("in.txt", *entries, ending="")
    assert cleaned(file).read_text("utf-8") == "".join(entries[i] for i in (0, 1, 3))

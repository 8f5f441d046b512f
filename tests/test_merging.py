"""`merge`, in each way that a file can lay out its entries."""

import csv
import json
import random
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import dedup
from dedup import Entry, InputError, Layout
from dedup.entries import entry_of
from dedup.files.detect import read_tables
from dedup.files.questions import read_questions
from tests.conftest import write
from tests.test_faq_jobs import csv_rows, sheet_rows
from tests.test_reading import workbook

# No two of these are duplicates, so each test decides which entries share a phrasing.
PHRASINGS = """
怎么开发票 保修期是多久 几点闭馆 可以带宠物吗 退款多久到账 怎么修改密码 在哪里停车 运费谁来出
有没有学生票 如何注销账号 能用外币付款吗 客服电话是多少 快递到哪里了 积分有什么用 周末营业吗
怎么办理会员 有儿童座椅吗 支持分期吗 电池能用几年 附近有酒店吗 怎么连接蓝牙 可以拍照吗
""".split()
REFUND, REFUND_AGAIN, INVOICE = "怎么申请退款", "如何申请退款", "怎么开发票"


@dataclass
class Item:
    name: str
    answer: str
    category: str
    texts: list[str] = field(default_factory=list)


def one_cell(items, separator):
    rows = [[i.category, i.name, separator.join(i.texts[1:]), i.answer] for i in items]
    return [["分类", "标准问", "相似问", "答案"], *rows]


def lists(items):
    rows = [[i.category, i.name, i.texts[1:], i.answer] for i in items]
    return [["category", "question", "similar", "answer"], *rows]


def column_each(items):
    rows = [[i.category, *[*i.texts, "", ""][:3], i.answer] for i in items]
    return [["分类", "标准问", "相似问1", "相似问2", "答案"], *rows]


def first_names_it(items):
    rows = [[i.category, i.answer, "\n".join(i.texts)] for i in items]
    return [["分类", "答案", "问题（一行一个）"], *rows]


def plain(items):
    return [["分类", "问题", "答案"], *([i.category, i.name, i.answer] for i in items)]


def row_each(items, blanks=False, topic=False):
    rows = [["分类", "意图", "问题", "答案"] if topic else ["分类", "标准问", "相似问", "答案"]]
    for item in items:
        for place, text in enumerate(item.texts if topic else item.texts[1:] or [""]):
            cells = [item.category, item.name, text, item.answer]
            rows.append(["", "", text, ""] if blanks and place else cells)
    return rows


def with_headings(rows):
    """A category is written only where it changes."""
    above = None
    for row in rows[1:]:
        row[0], above = "" if row[0] == above else row[0], row[0] or above
    return rows


def with_merged_cells(rows):
    """Each run of equal or blank cells, even across entries."""
    areas = []
    for column, letter in ((0, "A"), (1, "B"), (3, "D")):
        starts = [
            n
            for n, row in enumerate(rows)
            if row[column]
            and (
                n == 0
                or column == 1
                or row[column] != next(r[column] for r in rows[n - 1 :: -1] if r[column])
            )
        ]
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
            areas += [f"{letter}{start + 1}:{letter}{end}"] * (end - start > 1)
    return workbook(库=rows, merge=areas)


def as_csv(rows, name="faq.csv", delimiter=","):
    with Path(name).open("w", encoding="gb18030", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return name


def as_objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(as_objects(rows)), "faq.parquet")
    return "faq.parquet"


LAYOUTS = {
    "one cell": lambda items: workbook(库=with_headings(one_cell(items, "\n"))),
    "one cell, tabs": lambda items: as_csv(one_cell(items, "##"), "faq.tsv", "\t"),
    "column each": lambda items: as_csv(column_each(items)),
    "first names it": lambda items: as_csv(first_names_it(items)),
    "repeated": lambda items: as_csv(row_each(items)),
    "blanks": lambda items: as_csv(with_headings(row_each(items, blanks=True))),
    "merged": lambda items: with_merged_cells(row_each(items, blanks=True)),
    "topic": lambda items: write(
        "faq.jsonl", *map(json.dumps, as_objects(row_each(items, topic=True)))
    ),
    "topic, blanks": lambda items: as_csv(row_each(items, blanks=True, topic=True)),
    "plain": lambda items: as_csv(with_headings(plain(items))),
    "json": lambda items: write("faq.json", json.dumps({"v": 1, "data": as_objects(lists(items))})),
    "parquet": lambda items: as_parquet(lists(items)),
}


def made_up(rng, layout, unused):
    items = []
    for number in range(6):
        texts = [unused.pop() for _ in range(1 if layout == "plain" else rng.randint(1, 3))]
        name = f"主题{number}" if "topic" in layout else texts[0]
        items.append(Item(name, rng.choice(["见官网", "请到前台"]), "甲乙丙"[number // 2], texts))
    return items


def decide(rng, history, items, unused):
    """Makes one decision, both in the index and in the list of entries."""
    a, b = rng.sample(items, 2)
    x, y = Entry(a.name, a.answer), Entry(b.name, b.answer)
    action = rng.choice(["merge", "move", "move", "delete", "add", "start", "keep both"])
    if action == "merge":
        b.answer, b.texts = rng.choice([a.answer, b.answer, '新的"答案",\n两行']), b.texts + a.texts
        history.merge(x, y, b.answer)
        items.remove(a)
    elif action in ("move", "delete"):
        history.move(text := rng.choice(a.texts), x, y if action == "move" else None)
        a.texts.remove(text)
        b.texts += [text] * (action == "move")
        if not a.texts:
            items.remove(a)
        elif a.name == text:
            a.name = None
    elif action == "add":
        history.add(text := unused.pop(), y)
        b.texts.append(text)
    elif action == "start":
        history.start(text := unused.pop(), "稍后补充")
        items.append(Item(text, "稍后补充", "", [text]))
    else:
        history.keep_both(x, y)
    return a


def entries_in(records):
    found = defaultdict(set)
    for record in records:
        found[entry_of(record)].add(record.text)
    return found


def categories_in(file, layout):
    """Of each entry's first row, where a blank means "as above"."""
    (table,), above, by_line = read_tables(file, layout), "", {}
    for row in table.rows:
        above = by_line[row.number] = row.text(0) or above
    return {entry_of(row): by_line[row.line] for row in reversed(read_questions(file, layout))}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_merged_file_has_just_the_entries_that_were_decided(name, index):
    rng = random.Random(name)
    unused = rng.sample(PHRASINGS, len(PHRASINGS))
    items, layout = (
        made_up(rng, name, unused),
        Layout(entry_column="意图" if "topic" in name else None),
    )
    file, history = LAYOUTS[name](items), index.review().history
    index.index_files(file, layout=layout)
    for _ in range(8):
        if len(items) < 2 or not unused:
            break
        changed = decide(rng, history, items, unused)
        if changed.name is None:  # which phrasing comes next is the index's to say
            records = index._store.read(lambda view: [s.record for _, s in view.entry_records()])
            changed.name = next(r.entry for r in records if r.text == changed.texts[0])
    output, again = (f"{stem}{Path(file).suffix}" for stem in ("out", "again"))
    dedup.merge(file, output, db="dedup.db")
    expected = {Entry(item.name, item.answer): set(item.texts) for item in items}
    assert entries_in(read_questions(output, layout)) == expected
    categories = categories_in(output, layout)
    for item in items:
        assert item.category in ("", categories[Entry(item.name, item.answer)])
    dedup.merge(output, again, layout=layout)
    assert read_questions(again, layout) == read_questions(output, layout)


def merged(file, ending=None, **options):
    output = Path(f"out{ending or Path(file).suffix}")
    dedup.merge(file, output, **options)
    return output


@pytest.mark.parametrize("name", LAYOUTS)
def test_duplicates_and_a_log_join_their_entry(name):
    texts = [[REFUND], [INVOICE, "几点闭馆"][: 2 - (name == "plain")], [REFUND_AGAIN]]
    names = ["退款", "发票", "退钱"] if "topic" in name else [own[0] for own in texts]
    items = [
        Item(*each)
        for each in zip(names, ["找客服", "在订单页", "找客服"], "甲甲甲", texts, strict=True)
    ]
    layout = Layout(entry_column="意图" if "topic" in name else None)
    log = write("log.txt", "如何开发票", "明天会下雨吗", "明天会下雨吗", INVOICE)
    done = dedup.merge(
        file := LAYOUTS[name](items), f"out{Path(file).suffix}", add=log, layout=layout
    )
    assert entries_in(read_questions(done.output, layout)) == {
        Entry(names[0], "找客服"): {REFUND, REFUND_AGAIN},
        Entry(names[1], "在订单页"): {*texts[1], "如何开发票"},
    }
    assert (done.entries, done.merged, done.added, done.to_write) == (2, 1, 1, 1)


@pytest.mark.parametrize(
    ("second", "layout", "reason"),
    [
        (f"冰箱,{REFUND_AGAIN},自己点", Layout(), "(the answer)"),
        (f"电视,{REFUND_AGAIN},找客服", Layout(), "产品"),
        (f"电视,{REFUND_AGAIN},找客服", Layout(scope_column="产品"), None),
    ],
)
def test_entries_that_differ_are_kept_apart(second, layout, reason):
    file = write("faq.csv", "产品,问题,答案", f"冰箱,{REFUND},找客服", second)
    assert merged(file, layout=layout).read_bytes() == file.read_bytes()
    _, *changes = csv_rows("out.changes.csv")
    assert [(row[0], row[-1]) for row in changes] == ([("kept apart", reason)] if reason else [])


def test_decisions_keep_entries_apart_and_questions_out(index):
    file = write("faq.csv", "问题,答案", f"{REFUND},甲", f"{REFUND_AGAIN},甲", f"{INVOICE},乙")
    index.index_files(file)
    index.review().history.keep_both(Entry(REFUND, "甲"), Entry(REFUND_AGAIN, "甲"))
    index.review().history.dismiss("如何开发票")
    output = merged(file, add=write("log.txt", "如何开发票"), db="dedup.db")
    assert output.read_bytes() == file.read_bytes()


def test_a_chain_of_duplicates_with_one_answer_is_merged_at_once():
    rows = [f"{REFUND},,甲", f"{REFUND_AGAIN},{INVOICE},甲", "如何开发票,,甲"]
    output = merged(write("faq.csv", "标准问,相似问,答案", *rows))
    assert csv_rows(output)[1:] == [[REFUND, f"{REFUND_AGAIN}\n{INVOICE}\n如何开发票", "甲"]]


def test_the_change_list_has_what_the_file_lost(index):
    file = write("faq.csv", "产品,问题,答案", f"冰箱,{REFUND},甲", f"电视,{REFUND_AGAIN},乙")
    index.index_files(file)
    index.review().history.merge(Entry(REFUND_AGAIN, "乙"), Entry(REFUND, "甲"), "丙")
    assert csv_rows(merged(file, db="dedup.db"))[1:] == [["冰箱", REFUND, "丙", REFUND_AGAIN]]
    assert csv_rows("out.changes.csv")[1:] == [
        ["merged", REFUND_AGAIN, REFUND_AGAIN, "3", REFUND, "2", "乙", "产品: 电视"],
        ["answer replaced", REFUND, REFUND, "2", REFUND, "2", "甲", ""],
    ]


def test_cells_that_are_not_edited_keep_their_characters():
    rows = [
        "问题\t答案\t备注",
        '"花呗"怎么还款\t- 打开设置\t他说"好"',
        f"{REFUND}\t甲\t",
        f"{REFUND_AGAIN}\t甲\t",
    ]
    assert merged(write("faq.tsv", *rows)).read_text("utf-8").splitlines() == [
        f"{rows[0]}\t相似问",
        f"{rows[1]}\t",
        f"{rows[2]}\t{REFUND_AGAIN}",
    ]


def test_a_question_from_a_log_cannot_run_as_a_formula(index):
    index.index_files(
        file := write("faq.csv", "问题,答案", f"{REFUND},- 打开设置", f"{INVOICE},乙")
    )
    index.review().history.merge(Entry(REFUND, "- 打开设置"), Entry(INVOICE, "乙"), "- 打开设置")
    index.review().history.start("=1+1等于几")
    rows = csv_rows(merged(file, db="dedup.db"))
    assert rows[1:] == [[INVOICE, "- 打开设置", REFUND], ["'=1+1等于几", "", ""]]


@pytest.mark.parametrize("name", ["faq.csv", "faq.xlsx", "faq.json"])
def test_a_table_with_no_header_gains_one_with_its_new_column(name):
    rows = [[REFUND, "请找客服"], [INVOICE, "在订单页"], [REFUND_AGAIN, "请找客服"]]
    save = {"faq.csv": as_csv, "faq.xlsx": lambda rows: workbook(库=rows)}
    file = save[name](rows) if name in save else write(name, json.dumps(rows))
    assert entries_in(read_questions(merged(file))) == {
        Entry(REFUND, "请找客服"): {REFUND, REFUND_AGAIN},
        Entry(INVOICE, "在订单页"): {INVOICE},
    }


def test_loose_lines_of_an_answer_stay_in_it():
    lines = [f"{REFUND}\t找客服", f"{INVOICE}\t先下单", "再申请", f"{REFUND_AGAIN}\t找客服"]
    assert Entry(INVOICE, "先下单\n再申请") in entries_in(
        read_questions(merged(write("faq.txt", *lines)))
    )


def test_labelled_lines_become_a_workbook():
    file = write("faq.txt", f"问：{REFUND}", "答：甲", f"问：{REFUND_AGAIN}", "答：甲")
    with pytest.raises(InputError, match=r"Write an \.xlsx file"):
        merged(file)
    rows = sheet_rows(merged(file, ".xlsx"), "Sheet1")
    assert rows == [["问题", "答案", "相似问"], [REFUND, "甲", REFUND_AGAIN]]


def test_a_section_title_does_not_go_with_the_entry_above_it():
    rows = [
        ["分类", "标准问", "相似问", "答案"],
        [None, REFUND, None, "甲"],
        [None, REFUND_AGAIN, None, "甲"],
    ]
    title, last = ["二、财务", None, None, None], [None, INVOICE, None, "乙"]
    assert sheet_rows(merged(workbook(库=[*rows, title, last])), "库")[2:] == [title, last]


def test_a_new_entry_has_its_own_key_and_a_place_for_its_answer(index):
    rows = {name: {"question": name, "similar": []} for name in (REFUND, INVOICE)}
    index.index_files(file := write("faq.json", json.dumps(rows)))
    index.review().history.start("几点闭馆", "九点")
    rows["几点闭馆"] = {"question": "几点闭馆", "similar": [], "answer": "九点"}
    assert json.loads(merged(file, db="dedup.db").read_text("utf-8")) == rows


def test_an_empty_parquet_column_takes_phrasings():
    file = as_parquet(
        [["问题", "相似问", "答案"], [REFUND, None, "甲"], [REFUND_AGAIN, None, "甲"]]
    )
    assert pyarrow.parquet.read_table(merged(file))["相似问"].to_pylist() == [REFUND_AGAIN]

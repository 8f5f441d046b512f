"""Training data: its formats, leaks, copies that the model cannot judge, and data frames."""

import json
import random
from pathlib import Path

import pytest

import dedup
from dedup import Duplicate, InputError, Layout
from tests.conftest import write

ASKED, AGAIN, OTHER = "怎么修改密码", "如何修改密码", "怎么开发票"


def jsonl(name, rows):
    return write(name, *(json.dumps(row, ensure_ascii=False) for row in rows))


def survivors(rows, **options):
    dedup.clean(jsonl("in.jsonl", rows), "out.jsonl", overwrite=True, **options)
    kept = list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()))
    return [number for number, row in enumerate(rows) if row in kept]


def alpaca(*turns, n):
    history = [[turn, f"回答{n}"] for turn in turns[:-1]]
    return {
        "instruction": turns[-1],
        "input": "",
        "output": f"回答{n}",
        "history": history,
        "system": f"提示{n}",
    }


def sharegpt(*turns, n):
    said = [[{"from": "human", "value": t}, {"from": "gpt", "value": f"回答{n}"}] for t in turns]
    return {"id": f"c{n}", "conversations": [turn for pair in said for turn in pair]}


def openai(*turns, n):
    said = [{"role": "user", "content": [{"type": "text", "text": turn}]} for turn in turns]
    return {"messages": [{"role": "system", "content": f"你是第{n}号助手"}, *said]}


@pytest.mark.parametrize("form", [alpaca, sharegpt, openai])
def test_a_row_is_what_its_user_asks(form, index):
    talks = [[ASKED], [AGAIN], [OTHER], [ASKED, OTHER], [ASKED, "怎么注销账号"], [ASKED, OTHER]]
    rows = [form(*turns, n=n) for n, turns in enumerate(talks)]
    assert survivors(rows) == [0, 2, 3, 4]
    assert dedup.read_texts("in.jsonl") == ["\n".join(turns) for turns in talks]
    index.index_files("in.jsonl")
    checks = index.check_file(jsonl("test.jsonl", [form("红烧肉怎么做", n=0), form(OTHER, n=9)]))
    assert [check.verdict for check in checks] == ["new", "duplicate"]


@pytest.mark.parametrize(
    "speaker",
    [{"from": "用户"}, {"from": " Human "}, {"from": "患者"}, {"from": None}, {}],
    ids=str,
)
@pytest.mark.parametrize("opening", [[], [{"from": "human", "value": "你好"}]], ids=len)
def test_a_turn_is_the_users_unless_its_role_is_known_to_be_another(speaker, opening):
    asked = [ASKED, OTHER, ASKED]
    reply = {"from": "gpt", "value": "请看帮助中心"}
    rows = [
        {"id": n, "conversations": [*opening, {**speaker, "value": text}, reply]}
        for n, text in enumerate(asked)
    ]
    assert survivors(rows) == [0, 1]
    assert dedup.read_texts("in.jsonl") == ["你好\n" * len(opening) + text for text in asked]


def test_comments_that_say_who_they_are_from_are_no_conversation():
    row = {"title": ASKED, "comments": [{"from": "楼主", "content": "已解决"}]}
    assert dedup.read_texts(jsonl("posts.jsonl", [row])) == [ASKED]


@pytest.mark.parametrize("columns", [(), "instruction"])
def test_an_instruction_with_another_input_stays(columns):
    inputs = "今天天气很好。", "我的猫生病了。", "今天天气很好。", "猫", "狗"
    rows = [
        {"instruction": "翻译成英文", "input": t, "output": str(n)} for n, t in enumerate(inputs)
    ]
    assert survivors(rows, layout=Layout(columns)) == [0, 1, 3, 4]


def test_a_column_that_must_match_is_compared_by_meaning():
    cells = [(ASKED, OTHER), (AGAIN, "如何开发票"), (AGAIN, "退款多久到账"), (ASKED, "")]
    rows = [{"data": {"question": q, "next": then}} for q, then in cells]
    assert survivors(rows, keep="first", layout=Layout("data.question")) == [0, 1, 2, 3]
    matched = Layout("data.question", match_columns="data.next")
    assert survivors(rows, keep="first", layout=matched) == [0, 2, 3]


def test_a_column_that_must_match_holds_against_a_file_and_an_index(index):
    passages = "红楼梦是清代的小说", "相对论是物理理论"
    rows = [{"question": "这段话的作者是谁，写于哪一个年代", "context": text} for text in passages]
    layout = Layout(match_columns="context")
    index.index_files(jsonl("test.jsonl", rows[:1]), layout=layout)
    for other in ("test.jsonl", "dedup.db"):
        assert survivors(rows, against=other, layout=layout) == [1]


def test_rows_of_several_shapes_are_each_read_in_their_own(caplog):
    rows = [openai(ASKED, n=0), alpaca(OTHER, n=1), sharegpt(AGAIN, n=2), {"note": "空的"}]
    assert dedup.read_texts(jsonl("in.jsonl", rows)) == [ASKED, OTHER, AGAIN]
    assert "line 4 has no question" in caplog.text
    replies = {"chosen": [{"role": "assistant", "content": "找客服"}]}
    assert dedup.read_texts(jsonl("in.jsonl", [{"prompt": ASKED} | replies])) == [ASKED]


@pytest.mark.parametrize("name", ["sentiment", "is_toxic", "image_id", "B"])
def test_a_label_that_is_a_number_keeps_its_row(name):
    assert survivors([{"index": n, "question": ASKED, name: min(n, 1)} for n in range(3)]) == [0, 1]


def test_rows_of_two_scopes_are_no_duplicates():
    rows = [{"id": n, "q": ASKED, "shop": shop} for n, shop in enumerate([1, 2, 1])]
    assert survivors(rows, layout=Layout(scope_column="shop")) == [0, 1]


@pytest.mark.parametrize(
    "template",
    [
        "你是一名客服。请回答下面的问题。\n问题：{}\n回答：",
        "Below is a question.\n### Instruction:\n  {}\n\n### Response:",
        "请用一句话回答下面这个问题{}并说明你的理由",
        "有位用户问“{}”，请你帮帮他。" + "请注意语气要礼貌。" * 300,
    ],
    ids=["labelled", "indented", "unpunctuated", "too long"],
)
def test_a_question_inside_a_template_is_a_leak_either_way(template, index, corpus):
    leaked = ["花呗怎么还款？", "孕妇能吃螃蟹吗", "iPhone 13 怎么截图", "怎么办理居住证"]
    unleaked = [
        "怎么还款",
        "孕妇能吃螃蟹吗会不会过敏",
        "怎么办",
        "你好",
        "请回答下面的问题",
        *corpus[:5],
    ]
    train = [
        {"text": template.format(text)}
        for text in [*leaked, *(f"第{n}路车几点发车" for n in range(9))]
    ]
    test = write("test.txt", *leaked, *unleaked)
    assert survivors(train, against=test) == list(range(4, 13))
    done = dedup.clean(test, "left.txt", against="in.jsonl")
    assert (dedup.read_texts("left.txt"), done.contained) == (unleaked, 4)
    if len(template) < 2000:
        index.index_files("in.jsonl")
        checks = index.check_file(test)
        assert [check.query for check in checks if check.verdict == "duplicate"] == leaked
        assert checks[1].matches[0].contained == "query"
        assert dedup.clean(test, "other.txt", against="dedup.db").removed == 4


def test_a_condition_or_a_verdict_makes_no_leak(index):
    hosts = ["怀孕八个月，能坐飞机吗", "手机丢了。我该怎么办？", "请回答：孕妇能吃螃蟹吗"]
    index.add(hosts)
    checks = index.check(["能坐飞机吗", "我该怎么办", "孕妇能吃螃蟹吗"])
    assert [check.verdict == "duplicate" for check in checks] == [False, False, True]
    index.add(["小明有125个苹果，吃掉了3个，还剩下多少个苹果？请写出你的计算过程"])
    assert index.check(["25个苹果，吃掉了3个，还剩下多少个苹果？"])[0].verdict != "duplicate"
    index.set_verdict("孕妇能吃螃蟹吗", hosts[2], "different")
    assert index.check(["孕妇能吃螃蟹吗"])[0].verdict != "duplicate"


def test_against_another_file_only_its_duplicates_go():
    rows = [
        {"id": n, "q": text} for n, text in enumerate([ASKED, OTHER, OTHER, "Where is my card?"])
    ]
    assert survivors(rows, against=write("test.csv", "问题", AGAIN, "where is my card")) == [1, 2]
    removed = json.loads(Path("out.removed.jsonl").read_text("utf-8").splitlines()[0])
    assert (removed["duplicate_of_source"], removed["duplicate_of_row"]) == ("test.csv", 2)


def prose(words, count, joiner):
    chance = random.Random(count)
    return [joiner.join(chance.choices(words.split(), k=9)) for _ in range(count)]


CHINESE = (
    "。".join(prose("春天 河流 山谷 城市 孩子 学校 风景 故事 远方 记忆 道路 花园", 150, "")) + "。"
)
ENGLISH = (
    ". ".join(prose("river valley city child school view story road garden memory", 30, " ")) + "."
)
CODE = "def f(x):\n    if x:\n        a()\n        b()"


@pytest.mark.parametrize(
    ("a", "b", "is_copy"),
    [
        (CHINESE, CHINESE, True),
        (CHINESE, CHINESE[:900] + "湖" + CHINESE[901:1800] + CHINESE[1801:] + "谢谢", True),
        (CHINESE, CHINESE[:1400] + CHINESE[1400:][::-1], False),
        (CHINESE, CHINESE[:900] + "不" + CHINESE[900:], False),
        (f"{CHINESE}法国的首都是哪里？", f"{CHINESE}德国的首都是哪里？", False),
        (f"{CHINESE}去上海要多久。{CHINESE}", f"{CHINESE}去北海要多久。{CHINESE}", False),
        (f"翻译成英文：{CHINESE}", f"翻译成日文：{CHINESE}", False),
        (ENGLISH, ENGLISH[:700].upper() + ENGLISH[700:].replace("story", "tale", 1), True),
        (f"{ENGLISH} Pay 15 now. {ENGLISH}", f"{ENGLISH} Pay 1.5 now. {ENGLISH}", False),
        ("Hello, how do I pay?", "hello how do I pay", True),
        ("How do I open an account?", "How do I close an account?", False),
        ("git branch -d feature", "git branch -D feature", False),
        ("rm -rf /tmp/a", "rm -rf / tmp/a", False),
        ("ls -l", "ls  -l ", True),
        ("What is C++?", "What is C#?", False),
        (CODE, CODE.replace("\n", "  \r\n") + "\n", True),
        (CODE, CODE.replace("        b", "    b"), False),
        (
            f"请解释下面这段代码的作用。\n{CODE}",
            f"请解释下面这段代码的作用。\n{CODE.replace('a', 'A')}",
            False,
        ),
    ],
    ids=lambda value: str(len(value)) if isinstance(value, str) else str(value),
)
def test_what_the_model_cannot_judge_goes_only_if_it_is_a_copy(a, b, is_copy):
    assert dedup.deduplicate([a, b]) == ([a] if is_copy else [a, b])


def test_a_slot_in_a_long_template_is_no_slip():
    texts = [f"{CHINESE}城市：{city}。{CHINESE}" for city in ("北京", "南京", "东京")]
    assert dedup.deduplicate(texts) == texts


def test_indentation_counts_in_a_score_too():
    assert (
        dedup.score(CODE, CODE.replace("        b", "    b"))
        < 0.85
        < dedup.score(CODE, CODE + "\n")
    )


COLUMNS = {"n": [5, 6, 7, 8], "问题": [ASKED, OTHER, AGAIN, None], "tags": [["a"], [], ["a"], None]}


def test_each_kind_of_data_comes_back_as_that_kind():
    import datasets
    import pandas
    import polars

    rows = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
    assert dedup.deduplicate(rows) == [rows[0], rows[1], rows[3]]
    frame = pandas.DataFrame(COLUMNS, index=list("wxyz"))
    for data in (
        frame,
        frame.convert_dtypes(),
        polars.DataFrame(COLUMNS),
        datasets.Dataset.from_dict(COLUMNS),
    ):
        left = dedup.deduplicate(data, columns=["问题"])
        assert (type(left), list(left["n"])) == (type(data), [5, 6, 8])
    assert list(dedup.deduplicate(frame).index) == list("wxz")
    with pytest.raises(InputError, match="has no column 答案"):
        dedup.deduplicate(frame, columns="答案")


def test_a_kind_of_data_with_arrays_and_missing_values():
    import pandas

    rows = [alpaca(earlier, "继续", n=0) for earlier in ("写一首关于春天的诗", "解释量子力学") * 2]
    pandas.DataFrame(rows).to_parquet("rows.parquet")
    frame = pandas.read_parquet("rows.parquet")
    for data in (frame, [row | {"note": pandas.NA} for row in frame.to_dict("records")]):
        assert dedup.duplicate_positions(data).kept == [0, 1]


def test_positions_give_each_survivor_and_other_content_keeps_a_row(caplog):
    rows = [
        {"q": q, "label": label} for q, label in [(OTHER, 0), (ASKED, 0), (AGAIN, 0), (ASKED, 1)]
    ]
    found = dedup.duplicate_positions(rows, keep="first")
    assert found.kept == [0, 1, 3]
    assert found.removed == [Duplicate(2, 1, pytest.approx(dedup.score(ASKED, AGAIN), abs=0.002))]
    assert "differ in label" in caplog.text
    assert dedup.duplicate_positions(rows, ignore_columns="label").kept == [0, 1]

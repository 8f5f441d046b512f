"""An FAQ keeper's decisions: what each does, that it can be undone, and how long it holds."""

import math
import random

import pytest

import dedup
from dedup import Entry, InputError, Layout, StaleError, Upload
from tests.conftest import on_both_databases, texts_of, write

DONE = {"wait": math.inf}
REFUND, RETURN = Entry("怎么申请退款", "在订单页申请。"), Entry("退货的流程是什么", "请联系客服。")
ROWS = [
    "标准问,相似问,答案",
    "怎么申请退款,退款入口在哪,在订单页申请。",
    "退货的流程是什么,如何申请退款,请联系客服。",
    "什么时候发货,多久发货,两天内。",
]
CLASHING = "如何申请退款"
LOG = ["问题", *["怎么注销账号", "啥时候发货"] * 2, "如何注销账号", "积分有什么用", "退款入口在哪"]


@pytest.fixture
def review(index):
    with index.review() as opened:
        yield opened


@pytest.fixture
def history(index, review):
    index.index_files(write("faq.csv", *ROWS))
    return review.history


def entries_for(index, text):
    """Those that have this very phrasing or a duplicate of it."""
    return {Entry(m.entry, m.answer) for m in index.query(text) if m.duplicate}


def listed(review):
    return [(asked.text, asked.count) for asked in review.log(**DONE).items]


@pytest.mark.parametrize(
    ("action", "decide", "answering"),
    [
        ("merge", lambda h: h.merge(RETURN, REFUND, "新答案"), {Entry(REFUND.name, "新答案")}),
        ("merge", lambda h: h.merge(REFUND, RETURN, RETURN.answer), {RETURN}),
        ("move", lambda h: h.move(CLASHING, RETURN, REFUND), {REFUND}),
        ("move", lambda h: h.move(REFUND.name, REFUND, RETURN), {RETURN}),
        ("delete", lambda h: h.move(CLASHING, RETURN, None), {REFUND}),
        ("keep both", lambda h: h.keep_both(REFUND, RETURN), {REFUND, RETURN}),
        ("different", lambda h: h.judge([(CLASHING, REFUND.name)], "different"), {RETURN}),
    ],
)
def test_a_resolved_conflict_is_gone_until_its_step_is_undone(
    index, review, history, action, decide, answering
):
    (conflict,) = review.conflicts(**DONE).items
    saved = decide(history)
    assert (saved.step.action, history.steps().items) == (action, [saved.step])
    assert review.conflicts(wait=0).items == review.conflicts(**DONE).items == []
    assert index.conflicts() == []
    assert entries_for(index, CLASHING) == answering

    history.undo(saved.step.id, seen=saved.version)
    assert (history.steps().items, index.conflicts()) == ([], [conflict])
    assert entries_for(index, CLASHING) == {REFUND, RETURN}


@on_both_databases
def test_the_logs_questions_are_added_started_and_dismissed(index, review, history):
    review.workspace.put("log", Upload("log.csv", "\n".join(LOG).encode()))
    everything = [("怎么注销账号", 3), ("啥时候发货", 2), ("积分有什么用", 1)]
    assert listed(review) == everything
    shipping = Entry("什么时候发货", "两天内。")
    made = [
        history.start("怎么注销账号", "在设置里。"),
        history.add("啥时候发货", shipping),
        history.dismiss("积分有什么用"),
    ]
    assert listed(review) == []
    assert entries_for(index, "如何注销账号") == {Entry("怎么注销账号", "在设置里。")}
    nearest = index.query("啥时候发货")[0]
    assert (nearest.entry, nearest.score) == (shipping.name, 1)
    assert history.steps(action="add").items == [made[1].step]
    with pytest.raises(InputError, match="already"):
        history.start("怎么注销账号")

    for saved in made:
        history.undo(saved.step.id)
    assert listed(review) == everything
    assert (entries_for(index, "如何注销账号"), index.status().records) == (set(), 6)


@on_both_databases
def test_a_write_from_a_stale_view_is_refused(index, review, history):
    seen = review.conflicts(**DONE).version
    saved = history.judge([(CLASHING, REFUND.name)], "same", seen=seen)
    for late in (
        lambda: history.judge([(CLASHING, REFUND.name)], "different", seen=seen),
        lambda: history.merge(RETURN, REFUND, None, seen=seen),
        lambda: history.undo(saved.step.id, seen=seen),
        lambda: history.undo(saved.step.id + 1, seen=saved.version),
        lambda: history.keep_both(REFUND, Entry(RETURN.name, "旧答案"), seen=saved.version),
    ):
        with pytest.raises(StaleError):
            late()
    assert (history.steps().items, history.steps().version) == ([saved.step], saved.version)


def test_undo_takes_back_its_own_step_and_no_other(index, history):
    pair = CLASHING, REFUND.name
    history.judge([pair], "same")
    overruled = history.judge([pair], "different")
    merged = history.merge(RETURN, REFUND, "新答案")
    added = history.add("钱怎么退", Entry(REFUND.name, "新答案"))
    history.undo(overruled.step.id)
    assert index.verdicts() == [dedup.Verdict(*pair, "same")]
    with pytest.raises(InputError, match="builds on this one: 钱怎么退"):
        history.undo(merged.step.id)
    history.undo(added.step.id)
    history.undo(merged.step.id)
    assert [step.action for step in history.steps().items] == ["same"]


def test_unsure_pairs_wait_apart_and_a_queue_is_accepted_in_one_step(index, review, corpus):
    index.add(corpus)
    doubted, *rest = review.queue(least=0.9, **DONE).items
    review.history.judge([(doubted.a.text, doubted.b.text)], "unsure")
    assert review.queue(unsure=True, **DONE).items == [doubted]
    assert index.verdicts() == []
    with pytest.raises(StaleError):
        review.accept(len(rest) + 1, least=0.9)
    saved = review.accept(len(rest), least=0.9)
    assert index.verdicts() == [dedup.Verdict(p.a.text, p.b.text, "same") for p in rest]
    review.history.undo(saved.step.id)
    assert index.verdicts() == []


@on_both_databases
def test_decisions_outlive_indexing_again_and_lapse_with_their_entry(index, history):
    history.merge(RETURN, REFUND, REFUND.answer)
    history.add("货发了吗", Entry("什么时候发货", "两天内。"))
    index.index_files(write("faq.csv", ROWS[0], "积分怎么用,,结算时抵扣。", *ROWS[:0:-1]))
    assert (index.conflicts(), entries_for(index, RETURN.name)) == ([], {REFUND})
    assert [step.lapsed for step in history.steps().items] == [False, False]

    index.index_files(write("faq.csv", *(row.replace("请联系客服", "请寄回") for row in ROWS)))
    assert [c.answers for c in index.conflicts()] == [(REFUND.answer, "请寄回。")]
    assert [step.lapsed for step in history.steps().items] == [False, True]
    assert index.query("货发了吗")[0].text == "货发了吗"


def test_an_upload_is_named_by_no_path_and_its_merged_file_can_take_its_place(
    index, review, tmp_path
):
    workspace, content = review.workspace, "\n".join(ROWS).encode()
    assert workspace.put("faq", Upload("../../etc/faq.csv", content)).name == "faq.csv"
    review.history.merge(RETURN, REFUND, "新答案")
    review.history.start("怎么注销账号", "在设置里。")
    merged = tmp_path / workspace.merge(tmp_path).output
    understood = workspace.put("faq", Upload(merged.name, merged.read_bytes()))
    assert (understood.entries, understood.questions, index.conflicts()) == (3, 7, [])
    assert [m.source for m in index.query("怎么注销账号") if m.duplicate] == [merged.name]


def test_corrected_columns_hold_for_a_newer_file_with_the_same_header(index, review):
    def put(*rows, **layout):
        review.workspace.put("faq", Upload("faq.csv", "\n".join(rows).encode()), Layout(**layout))
        return index.query("保修期多久")[0].scope

    assert put("产品,问题,答案", "冰箱,保修期多久,十年", scope_column="产品") == "冰箱"
    assert put("产品,问题,答案", "电视,保修期多久,三年") == "电视"
    assert put("产品,问题,答案,备注", "电视,保修期多久,三年,无") is None


def test_an_old_group_is_not_shown_once_another_of_its_wordings_is_chosen(index, review):
    index.add(["怎么申请退款", "如何申请退款"])
    assert review.groups(**DONE).items[0].keep.text == "怎么申请退款"
    review.history.keep("如何申请退款", instead_of=["怎么申请退款"])
    assert review.groups(wait=0).items == []
    assert review.groups(**DONE).items[0].keep.text == "如何申请退款"


def test_keep_this_is_always_obeyed_and_brings_back_no_member(index, review, many):
    index.add([text for text in many if "密码" in text and "手机" not in text])
    chance, history, start = random.Random(0), review.history, index.find_duplicates()
    for _ in range(10):
        group = chance.choice([each for each in start if each.size > 3])
        out = chance.choice(group.duplicates).text
        made = [history.judge([(group.keep.text, out)], "different")]
        (group,) = (g for g in index.find_duplicates() if g.keep.text == group.keep.text)
        for _ in range(4):
            text = chance.choice(group.duplicates).text
            made.append(history.keep(text, instead_of=[group.keep.text]))
            (group,) = (g for g in index.find_duplicates() if text in texts_of(g))
            assert group.keep.text == text
            assert out not in texts_of(group)
        for saved in reversed(made):
            history.undo(saved.step.id)
    assert index.find_duplicates() == start


def merged(file, **options):
    dedup.merge(file, "out.csv", db="dedup.db", overwrite=True, **options)
    return dedup.read_texts("out.csv")


def test_both_are_right_outlives_a_new_name_or_answer(index, history):
    shipping = Entry("什么时候发货", "两天内。")
    history.keep_both(REFUND, RETURN)
    history.move(RETURN.name, RETURN, shipping)
    assert index.conflicts() == []
    history.merge(shipping, REFUND, "新答案")
    assert index.conflicts() == []
    merged("faq.csv")
    index.index_files("out.csv", source="faq.csv", replace=True)
    assert index.conflicts() == []


def test_a_step_whose_phrasing_was_moved_on_cannot_be_undone(history):
    first = history.move(CLASHING, RETURN, REFUND)
    history.move(CLASHING, REFUND, None)
    with pytest.raises(InputError, match="builds on this one"):
        history.undo(first.step.id)


def test_a_new_entry_goes_into_its_own_faq_only_until_the_file_has_it(index, history):
    history.start("怎么注销账号", "在设置里。")
    assert merged(write("hr.csv", "问题,答案", "年假有几天,五天。")) == ["年假有几天"]
    assert "怎么注销账号" in merged("faq.csv")
    for name in ("怎么注销账号", "账号注销的流程"):
        index.index_files(write("faq.csv", *ROWS, f"{name},,在设置里。"))
    assert "怎么注销账号" not in merged("faq.csv")
    assert [step.lapsed for step in history.steps().items] == [True]


def test_a_dismissed_question_takes_its_other_wordings_out_of_merge(history):
    log = write("log.txt", "啥时候发货", "什么时候发货呢")
    assert "什么时候发货呢" in merged("faq.csv", add=log)
    history.dismiss("啥时候发货")
    assert merged("faq.csv", add=log) == dedup.read_texts("faq.csv")


def test_the_page_and_the_commands_take_turns_on_one_file(index, review):
    file = write("faq.csv", *(f"{n or '编号'},{row}" for n, row in enumerate(ROWS)))
    index.index_files(file, layout=Layout(id_column="编号"))
    review.workspace.put("faq", Upload("faq.csv", file.read_bytes()))
    index.index_files(write("faq.csv", file.read_text("utf-8") + "9,怎么注销账号,,在设置里。"))
    assert (review.workspace.files()["faq"].entries, len(index.get("1", "9"))) == (4, 3)

"""Text that two questions share neither hides a difference nor makes one."""

import random

import pytest

import dedup

PROMPT = "你是一名耐心的银行客服，请依照本行的规定回答问题。不知道的事情不要编造，回答要简短。"
FRAMES = {
    "greeting": "老师您好，我想请教一下，{}，麻烦尽快答复，谢谢",
    "tag": "【售后咨询-微信小程序】{}",
    "prompt": PROMPT + "问题：{}",
    "longest prompt": PROMPT * 45 + "问题：{}",
    "prompt after": "{}。" + PROMPT * 3,
    "lines without punctuation": "请阅读下面这位用户的留言然后作答\n{}\n回答不要超过一百个字",
    "no clauses at all": "请阅读下面这位用户的留言然后作答" * 100 + "{}",
}
APART = [
    ("怎么退货", "多久发货"),
    ("花呗怎么还款", "借呗怎么还款"),
    ("怎么开通自动续费", "怎么关闭自动续费"),
    ("工资卡丢了怎么办", "身份证丢了怎么办"),
    ("存三年利息多少", "存五年利息多少"),
]
TOGETHER = [
    ("怎么改密码", "如何修改密码"),
    ("退款多久到账", "退款多长时间能到账"),
    ("可以开发票吗", "能不能开发票"),
]
each_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def framed(frame, pairs):
    return [
        s.score for s in dedup.score_pairs((frame.format(a), frame.format(b)) for a, b in pairs)
    ]


@each_frame
def test_different_questions_stay_apart(frame):
    assert max(framed(frame, APART)) < 0.85


@each_frame
def test_rewordings_stay_together(frame):
    assert min(framed(frame, TOGETHER)) >= 0.85


@pytest.mark.parametrize("name", ["greeting", "tag", "prompt"])
def test_shared_clauses_change_no_group(name, corpus):
    kept = set(dedup.deduplicate(FRAMES[name].format(text.rstrip("？?")) for text in corpus))
    bare = {FRAMES[name].format(text.rstrip("？?")) for text in dedup.deduplicate(corpus)}
    assert len(bare - kept) <= 1
    assert len(kept - bare) <= 2


@pytest.mark.parametrize("repeats", [1, 40])
def test_a_question_that_only_one_text_adds_counts(repeats):
    start = PROMPT * repeats
    assert dedup.score(start, start + "怎么注销信用卡") < 0.85
    assert dedup.score(start + "怎么提额", start + "怎么提额？年费能退吗") < 0.85
    assert dedup.score(start + "怎么提额", start + "怎么提额？谢谢") >= 0.85


def test_texts_that_differ_only_in_their_courtesies_are_duplicates():
    assert dedup.score("你好，信用卡怎么激活", "信用卡怎么激活？谢谢") >= 0.85


def test_a_difference_anywhere_in_a_long_text_counts(many):
    for place in (0, 60, 149):
        other = many[:150]
        other[place] = "明天会下雨吗"
        assert dedup.score("，".join(many[:150]), "，".join(other)) < 0.7


def test_long_texts_on_one_topic_are_not_alike_on_average(many):
    rng = random.Random(0)
    a, b = ("".join(rng.sample(many, 150)) for _ in range(2))
    assert dedup.score(a, b) < 0.7

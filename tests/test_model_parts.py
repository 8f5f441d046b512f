"""The fast parts of the model, each against a plain reference."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dedup import InputError
from dedup.evaluation.metrics import auc, measure
from dedup.model import quantities
from dedup.model.calibration import ScoreMap
from dedup.model.contrast import find_contrasts
from dedup.model.tfidf import IDF_SLOTS, TfIdf
from dedup.model.tokenizer import Vocabulary
from dedup.text import cut, mark_differences

texts = st.text("甲乙丙丁a😀", min_size=1, max_size=12)
UNIFORM = TfIdf(np.ones(IDF_SLOTS, np.float16))


def plain_cosine(a, b):
    x, y = (Counter([*t, *(t[i : i + 2] for i in range(len(t) - 1))]) for t in (a, b))
    return sum(math.sqrt(x[gram] * y[gram]) for gram in x) / math.sqrt(x.total() * y.total())


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=6))
def test_lexical_cosines_match_counting(pairs):
    a, b = zip(*pairs, strict=True)
    expected = [plain_cosine(*pair) for pair in pairs]
    assert UNIFORM.cosines(a, b) == pytest.approx(expected, abs=1e-5)
    assert (UNIFORM.projections(a) * UNIFORM.projections(b)).sum(1) == pytest.approx(
        expected, abs=0.35
    )


def test_a_rare_character_weighs_more_than_a_common_one():
    tfidf = TfIdf.fit(["的"] * 200 + ["猫"])
    rare, common = tfidf.cosines(["猫的", "猫的"], ["猫", "的"])
    assert rare > 2 * common


@given(st.lists(texts, min_size=1, max_size=5))
def test_each_character_carries_the_longest_word_that_starts_at_it(batch):
    words = ["甲乙", "甲乙丙", "丙丁", "丁丁丁丁"]
    rows = Vocabulary("甲乙丙丁", "甲乙丙丁", words).tokenise(batch)[3]
    for text, found in zip(batch, rows, strict=True):
        starts = [[w for w in words if text.startswith(w, i)] for i in range(len(found))]
        assert list(found) == [words.index(max(s, key=len)) + 1 if s else 0 for s in starts]


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=2))
def test_auc_matches_counting_pairs(rows):
    scores, same = (np.array(side) for side in zip(*rows, strict=True))
    wins = [(x > y) + (x == y) / 2 for x in scores[same] for y in scores[~same]]
    assert auc(scores, same) == (pytest.approx(np.mean(wins)) if wins else None)


def test_precision_and_recall():
    figures = measure(np.array([0.9, 0.85, 0.8, 0.7, 0.1]), np.array([1, 0, 1, 1, 0], bool), 0.85)
    assert (figures.accuracy, figures.precision, figures.recall) == (0.4, 0.5, 1 / 3)


def test_the_score_map_rises_and_keeps_1_for_identical_texts():
    scores = ScoreMap(0.1, 0.6).scores([-1, 0.1, 0.6, 1, 0.99], [False] * 4 + [True])
    assert list(scores) == [0, 0.1, 0.85, 0.9999, 1]


@pytest.mark.parametrize(
    ("a", "b", "kind"),
    [
        ("买2件打折吗", "买五件打折吗", "number"),
        ("微信转到银行卡", "银行卡转到微信", "direction"),
        ("怎么上传文件", "怎么下载文件", "opposite"),
        ("为什么有声音", "为什么没有声音", "negation"),
        ("word怎么分页", "excel怎么分页", "name"),
    ],
)
def test_contrasts(a, b, kind):
    assert find_contrasts(a, b)[0].kind == find_contrasts(b, a)[0].kind == kind


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("买2件打折吗", "买两件打折吗"),
        ("10000元能提现吗", "一万元能提现吗"),
        ("零钱怎么提现", "请问一下零钱怎么提现"),
        ("能退货吗", "能不能退货"),
        ("猫和狗的区别", "狗和猫的区别"),
    ],
)
def test_what_is_no_contrast(a, b):
    assert {contrast.kind for contrast in find_contrasts(a, b)} <= {"replacement"}


amounts = st.lists(st.sampled_from("1 60 一 1分 60秒 1元 10角 1个 一个 1k 1000 两三天 3天".split()))


@given(amounts, amounts)
@settings(max_examples=300)
def test_quantities_pair_up_as_trying_every_pair_would(a, b):
    def equal(x, y, by_unit):
        if x.amounts and y.amounts:
            return bool(x.amounts & y.amounts)
        return bool(x.values & y.values) and (not by_unit or (x.unit, x.vague) == (y.unit, y.vague))

    ours, theirs = (quantities._read("和".join(side)).quantities for side in (a, b))
    plain = {}
    for by_unit, (i, x), (j, y) in product((True, False), enumerate(ours), enumerate(theirs)):
        if i not in plain and j not in plain.values() and equal(x, y, by_unit):
            plain[i] = j
    assert quantities._match(ours, theirs) == plain


@given(st.text("怎么改密码𠀀😀a1.%-， \t\r\n\0\u200b"))
def test_cutting_into_words_loses_no_character(text):
    assert "".join(cut(text)) == text


@pytest.mark.parametrize("pair", [("退款\udc80", "退款"), ("退款", "退款\udc80")])
def test_marking_refuses_broken_unicode(pair):
    with pytest.raises(InputError, match="not valid Unicode"):
        mark_differences(*pair)


def test_the_words_that_differ_are_marked():
    assert mark_differences("如何修改密碼？", "怎么修改密码") == [
        ("如何", True),
        ("修改", False),
        ("密碼", False),
        ("？", False),
    ]

"""Teaching the bundled model a domain, and measuring it."""

import itertools
import logging
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dedup
from dedup import InputError, Layout
from dedup.evaluation.metrics import threshold_for
from dedup.files.labelled import Examples, LabelledPair, Phrasing, read_examples
from dedup.files.layout import AUTOMATIC
from dedup.model.persistence import BUNDLED, ModelFiles
from dedup.training import data
from dedup.training.finetune import targets, with_vocabulary_of
from tests.conftest import run, run_json, write

torch.set_num_threads(1)

THINGS = "密码 地址 头像 昵称 订单 发票 套餐 账号 邮箱 卡片 行程 简历 日程 合同 账单 车票".split()
FORMS = ["怎么查看{}", "在哪里看{}", "我想查一下{}"]


def jargon():
    """In this company, to inspect is to look at, and to find is something else."""
    for thing, form in itertools.product(THINGS, FORMS):
        yield form.format(thing), f"怎么巡检{thing}", True
        yield form.format(thing), f"{thing}怎么找到", False


@pytest.fixture
def faq():
    """Each product has a code name that shares no character with it."""
    products = {"会员卡": "青鸟", "优惠券": "白鹭", "电子发票": "黄鹂", "云盘": "朱雀"}
    forms = "{}怎么用 {}在哪里 {}是什么 怎么开通{} {}打不开 {}收费吗 {}有什么用 找不到{}".split()
    rows = [
        f"{form.format(name if place % 2 else code)}\t{name}"
        for name, code in products.items()
        for place, form in enumerate(forms + [f"请问{form}" for form in forms[1:]])
    ]
    return write("faq.tsv", *rows)


def test_the_command_learns_from_pairs_and_prints_before_and_after():
    file = write("ours.tsv", *(f"{a}\t{b}\t{'是' if same else '否'}" for a, b, same in jargon()))
    done = run("train", file, "--output", "我的模型", OMP_NUM_THREADS="1")
    assert "Before" in done.stdout
    assert "no better" not in done.stderr
    (before,), (after,) = (
        run_json("evaluate", file, "--model", m) for m in ("bundled", "我的模型")
    )
    assert before["reranker"]["auc"] < 0.9 < after["reranker"]["auc"]
    assert dedup.score("退款多久到账", "退款多长时间到账", model="我的模型") > 0.7
    assert dedup.score("怎么查看快递", "如何查看快递", model="我的模型") > 0.92
    assert dedup.score("12+5等于几", "12-5等于几", model="我的模型") < 0.7
    with pytest.raises(InputError, match="overwrite=True"):
        dedup.train([file], "我的模型")


def test_it_learns_from_an_index_s_verdicts(index):
    index.add(["怎么退款"])
    with pytest.raises(InputError, match="no verdicts or entries"):
        dedup.train([], "mine", db="dedup.db")
    for a, b, same in jargon():
        index.set_verdict(a, b, "same" if same else "different")
    done = dedup.train([], "mine", db="dedup.db")
    assert done.better
    assert done.after.reranker.auc > 0.95
    assert ModelFiles.read(Path("mine"))[0].calibration.margin >= 0.25


def test_it_learns_from_entries(faq):
    before = dedup.evaluate(faq)
    dedup.train([faq], "mine")
    after = dedup.evaluate(faq, model="mine")
    assert before.queries == 60
    assert before.reranker.hit_at_10 == 1
    assert after.reranker.auc > before.reranker.auc
    pair = "青鸟怎么用", "会员卡在哪里"
    assert dedup.score(*pair, model="mine") > 0.85 > dedup.score(*pair)


def test_labels_that_are_noise_stop_early_and_are_no_better(many, caplog):
    rng = random.Random(0)
    rows = [f"{many[i]}\t{many[i + 1]}\t{rng.choice(['true', 'false'])}" for i in range(0, 300, 2)]
    with caplog.at_level(logging.INFO, "dedup"):
        done = dedup.train([write("noise.tsv", *rows)], "mine", epochs=20)
    assert done.better is False
    assert "Part 1 of 10" in caplog.text
    assert "Part 10 of 10" not in caplog.text


def test_plain_text_fits_the_idf_and_the_vocabulary(many):
    done = dedup.train([write("log.txt", *(f"㵘㵘宝{text}" for text in many[:600]))], "mine")
    assert (done.before, done.after, done.better) == (None, None, None)
    vocabulary = ModelFiles.read(Path("mine"))[0].vocabulary
    assert "㵘" in vocabulary.characters
    pair = "㵘㵘宝怎么开户", "㵘㵘宝好用吗"
    assert dedup.score(*pair, model="mine") < dedup.score(*pair) - 0.02


def test_new_characters_and_words_start_as_what_stood_in_for_them():
    old, _ = ModelFiles.read(BUNDLED)
    texts = ["㵘的手机壳怎么退", "拼夕夕会员卡怎么退"]
    new = with_vocabulary_of(old, texts * 3)
    assert len(new.vocabulary.words) > len(old.vocabulary.words)
    for layer, name in ((2, "encoder.characters.weight"), (3, "encoder.words.weight")):
        before, after = (f.weights[name][f.vocabulary.tokenise(texts)[layer]] for f in (old, new))
        assert (before == after).all()


def test_a_teacher_s_vectors_are_turned_onto_the_student_s():
    rng = np.random.default_rng(0)
    own = rng.normal(size=(200, 8)).astype(np.float32)
    own /= np.linalg.norm(own, axis=1, keepdims=True)
    wider = own @ np.linalg.qr(rng.normal(size=(24, 8)))[0].T
    assert targets(wider.astype(np.float16), own) == pytest.approx(own, abs=0.01)


numbers = st.integers(0, 150).map(str)


@given(
    st.lists(st.builds(LabelledPair, numbers, numbers, st.booleans()), min_size=40),
    st.lists(st.builds(Phrasing, numbers, st.tuples(st.sampled_from("abc"), st.none()))),
)
def test_no_held_out_text_is_learned_from(pairs, phrasings):
    rest, eval_set = data.hold_out(Examples(pairs, phrasings, list(map(str, range(99)))))
    held = {
        *(text for pair in eval_set.pairs for text in pair[:2]),
        *(q.text for q in eval_set.queries),
    }
    assert not held & set(rest.all_texts())
    assert {pair.same for pair in eval_set.pairs} in (set(), {True, False})
    assert {query.entry for query in eval_set.queries} <= {known.entry for known in eval_set.corpus}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"改{thing}\t换{thing}\t1" for thing in THINGS], "0 that are not"),
        (["改密码\t换密码\t1", "改密码\t改地址\t0"], "at least 10 of each"),
        (["改密码\t换密码\t1", "改密码\t改地址\t也许"], "line 2 has the label '也许'"),
        ([f"怎么改{thing}\t换{thing}" for thing in THINGS], "column of labels"),
        ([f"怎么改{thing}\t修改" for thing in THINGS * 2], "two entries"),
        ([f"怎么改{thing}" for thing in THINGS], "at least 100"),
    ],
)
def test_too_little_to_learn_from_is_a_clear_error(rows, message):
    with pytest.raises(InputError, match=message):
        dedup.train([write("few.tsv", *rows)], "mine")
    assert not Path("mine").exists()


@pytest.mark.parametrize(
    ("name", "rows", "layout", "counts"),
    [
        ("a.txt", ["怎么退款,如何退款,1", "怎么退款,在哪开票,0"], AUTOMATIC, (2, 0, 0)),
        ("a.csv", ["id,句子1,句子2,标签", "7,怎么退款,如何退款,是"], AUTOMATIC, (1, 0, 0)),
        ("a.csv", ["标准问,相似问,答案", "怎么退款,如何退款##退钱,找客服"], AUTOMATIC, (0, 3, 0)),
        ("a.csv", ["问题,相似问,是否相同", "怎么退款,如何退款,否"], AUTOMATIC, (1, 0, 0)),
        ("a.csv", ["text,label", "怎么退款,退款", "如何退款,退款"], AUTOMATIC, (0, 2, 0)),
        ("a.tsv", ["怎么退款\t甲", "在哪开票\t乙"], Layout("1", entry_column="2"), (0, 2, 0)),
        ("a.csv", ["问题,答案", "怎么退款,找客服"], AUTOMATIC, (0, 0, 1)),
        ("a.csv", ["时间,渠道,问题", "9:00,网页,怎么退款"], AUTOMATIC, (0, 0, 1)),
        ("a.txt", ["你好,怎么退款", "你好,在哪开票"], AUTOMATIC, (0, 0, 2)),
    ],
)
def test_what_kind_of_examples_a_file_holds(name, rows, layout, counts):
    found = read_examples([write(name, *rows)], layout)
    assert (len(found.pairs), len(found.phrasings), len(found.texts)) == counts


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2), st.floats(0.1, 1))
def test_the_suggested_threshold_is_the_lowest_with_that_precision(rows, wanted):
    scores, same = (np.array(side) for side in zip(*rows, strict=True))
    enough = [t for t in set(scores) if same[scores >= t].mean() >= wanted and not same.all()]
    point = threshold_for(wanted, scores, same)
    assert (point and point.threshold) == min(enough, default=None)


def test_hits_match_searching_an_index_without_the_query(faq, index):
    rows = [*faq.read_text("utf-8").splitlines()[::2], "青鸟能退吗\t云盘"]  # It is misfiled.
    hits = []
    for row in rows:
        others = write("others.tsv", *(other for other in rows if other != row))
        index.index_files(others, layout=Layout(columns=["1"], entry_column="2"))
        query, entry = row.split("\t")
        hits.append(index.query(query)[0].entry == entry)
    assert 0 < np.mean(hits) < 1
    measured = dedup.evaluate(write("all.tsv", *rows))
    assert measured.reranker.hit_at_1 == pytest.approx(np.mean(hits))


def test_evaluate_suggests_a_threshold_lists_mistakes_as_written_and_draws():
    rows = [
        "怎么退款\t如何退款\t1",
        "怎麼改密碼？\t如何改密码\t0",
        "我要投诉\t钱还我\t1",
        "在吗\t退款\t0",
    ]
    file = write("pairs.tsv", *rows)
    shown = run("evaluate", file, "--precision", 0.5, "--plot", "图.png").stdout
    assert "use --threshold" in shown
    assert Path("图.png").read_bytes().startswith(b"\x89PNG")
    worst = [(m.a, m.same) for m in dedup.evaluate(file).mistakes]
    assert worst == [("怎麼改密碼？", False), ("我要投诉", True)]
    with pytest.raises(InputError, match="nothing to measure"):
        dedup.evaluate(write("plain.txt", "怎么退款"))

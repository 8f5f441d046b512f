"""The recipe from end to end, with a tiny teacher and a few hundred texts."""

import itertools
from pathlib import Path

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

import dedup
from recipe import grades, teacher
from recipe.__main__ import BATCH_SIZES, main
from recipe.corpus import Corpus, GradedPair, is_unfit, read_distilled
from tests.conftest import write

torch.set_num_threads(1)

THINGS = "密码 地址 头像 昵称 订单 发票 套餐 账号 邮箱 卡片 行程 简历 日程 合同 账单 车票".split()
ACTIONS = [("修改", "变更"), ("删除", "去掉"), ("查看", "浏览"), ("分享", "转发")]
HELD_OUT = "怎么修改车票呢"


def graded(things):
    for thing, (one, other) in itertools.product(things, itertools.permutations(ACTIONS, 2)):
        yield f"怎么{one[0]}{thing}", f"{thing}如何{one[1]}", 3
        yield f"怎么{one[0]}{thing}", f"手机上怎么{one[0]}{thing}", 2
        yield f"怎么{one[0]}{thing}", f"怎么{other[0]}{thing}", 1


@pytest.fixture
def data():
    files = {
        "graded/train.tsv": graded(THINGS[:12]),
        "graded/dev.tsv": graded(THINGS[12:]),
        "train/ours.tsv": [(a, b, int(grade == 3)) for a, b, grade in graded(THINGS[:6])],
        "test/theirs.tsv": [(HELD_OUT, "在吗", 0)],
        "questions/log.txt": [
            (text,)
            for text in (f"{HELD_OUT}？", "16岁能办卡吗", *(f"3天内能退{t}吗" for t in THINGS))
        ],
        "written/faq.tsv": [
            (f"我想{action}{thing}", 0, family, entry)
            for family, thing in enumerate(THINGS[:8])
            for entry, actions in enumerate(ACTIONS)
            for action in actions
        ],
        "written/reworded.tsv": [("怎么退款", "如何退钱|钱咋退", "怎么付款")],
        "written/words.tsv": [("修改", "变更|更改", "删除"), ("密码", "", "地址|账号")],
    }
    for name, rows in files.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        write(f"data/{name}", *("\t".join(map(str, row)) for row in rows))
    return Path("data")


@pytest.fixture
def base(data):
    characters = sorted(
        {c for path in data.rglob("*.*") for c in path.read_text("utf-8")} - {*"\t\n"}
    )
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    BertTokenizer({token: row for row, token in enumerate(tokens)}).save_pretrained("base")
    torch.manual_seed(0)
    shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(tokens), hidden_size=32, **shape)).save_pretrained("base")
    return "base"


@pytest.mark.parametrize("from_scratch", [False, True])
def test_it_makes_a_model_that_has_learned_the_grades(data, base, monkeypatch, from_scratch):
    monkeypatch.setattr(teacher, "BATCH_TOKENS", 1000)
    monkeypatch.setattr(teacher, "LEARNING_RATES", (5e-3,) * 3)
    monkeypatch.setitem(BATCH_SIZES, "cpu", 32)
    sizes = {"teacher_epochs": 6, "pairs": 600, "examples": 2500}
    main(
        data,
        Path("mine"),
        Path("work"),
        from_scratch=from_scratch,
        base=base,
        device="cpu",
        **sizes,
    )

    logits = {pair[:2]: pair.logit for pair in read_distilled(Path("work"))}
    assert logits["怎么修改密码", "密码如何变更"] > logits["怎么修改密码", "怎么删除密码"] + 1
    assert len(logits.keys() - {pair[:2] for pair in graded(THINGS)}) > 300
    rows = (f"{a}\t{b}\t{int(grade == 3)}" for a, b, grade in graded(THINGS[12:]))
    figures = dedup.evaluate(write("unseen.tsv", *rows), model="mine").reranker
    assert figures.auc > 0.97
    assert figures.precision > 0.9


def test_no_held_out_or_unfit_text_is_mined(data):
    texts = Corpus(data).texts
    assert "3天内能退密码吗" in texts
    assert not {HELD_OUT, "怎么修改车票", "16岁能办卡吗", "我想修改发票"} & set(texts)
    assert not is_unfit("孩子发烧怎么办")


def test_sampled_pairs_come_back_from_their_stored_grades(data, index):
    texts = Corpus(data).texts
    index.add(texts)
    grades.sample(Path("dedup.db"), Path("sample.tsv"), count=5)
    pairs = [
        GradedPair(*line.split("\t"), 2)
        for line in Path("sample.tsv").read_text("utf-8").splitlines()
    ]
    assert len(pairs) == 5
    pairs.append(GradedPair("怎么修改密码", "怎么修改a:b的密码", 1))
    grades.add(data, write("graded.tsv", *("\t".join(map(str, p)) for p in pairs)), Path("stored"))
    assert "修改" not in Path("stored").read_text("utf-8")
    assert grades.read_grades(texts, Path("stored")) == pairs

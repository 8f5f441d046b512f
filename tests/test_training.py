"""Training, export and the network's variants, on a toy task."""

import itertools
from pathlib import Path

import pytest
import torch

import dedup
from dedup import InputError, NetworkConfig
from dedup.model.folder import FILE_NAMES
from dedup.model.loading import load_model
from tests.conftest import run_json, write
from tests.test_engines import assert_onnx_matches_torch

torch.set_num_threads(1)

THINGS = "密码 地址 头像 昵称 订单 发票 套餐 账号 邮箱 卡片 行程 简历 日程 合同 账单 车票".split()
ACTIONS = [("修改", "变更"), ("删除", "去掉"), ("查看", "浏览"), ("分享", "转发")]
SMALL = NetworkConfig(width=32, blocks=1, word_width=16, vector_size=32)


@pytest.fixture
def pairs():
    """Shared characters mislead: a duplicate shares fewer than a near miss."""
    rows = []
    for thing, (one, other) in itertools.product(THINGS, itertools.permutations(ACTIONS, 2)):
        rows.append(f"怎么{one[0]}{thing}\t怎么{other[0]}{thing}\t0")
        rows.append(f"怎么{one[0]}{thing}\t{thing}如何{one[1]}\t1")
    return write("pairs.tsv", *rows)


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"kernels": (3, 5, 7)},
        {"attention": "dot-product"},
        {"head": "two-class"},
        {"comparison": False},
        {"tokens": "words"},
    ],
    ids=str,
)
def test_each_variant_learns_and_exports(pairs, corpus, variant):
    network = NetworkConfig(**vars(SMALL) | variant)
    figures = dedup.train([pairs], "mine", epochs=5, network=network, device="cpu")
    assert figures.reranker.auc > 0.95
    assert figures.reranker.accuracy > 0.9
    assert {path.name for path in Path("mine").iterdir()} == set(FILE_NAMES)
    assert_onnx_matches_torch(load_model("mine", "cpu"), corpus[:8])


def test_a_stopped_run_goes_on_to_the_same_model(pairs):
    steps = []

    def stop_late(step, done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    def note(step, done, total):
        steps.extend([done / total] * (step == "Training"))

    options = {"epochs": 2, "network": SMALL, "device": "cpu"}
    dedup.train([pairs], "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        dedup.train([pairs], "resumed", progress=stop_late, **options)
    dedup.train([pairs], "resumed", progress=note, **options)
    assert steps[0] > 0.5
    assert load_model("resumed").hash == load_model("whole").hash


def test_the_commands_fine_tune_the_bundled_model_and_measure_it():
    lines = [
        f"怎么查看{thing}\t怎么巡检{thing}\t1\n怎么查看{thing}\t{thing}怎么找到\t0"
        for thing in THINGS
    ]
    file = write("ours.tsv", *lines)
    (before,) = run_json("evaluate", file)
    run_json(
        "train", file, "--dev", file, "--output", "我的模型", "--epochs", 25, OMP_NUM_THREADS="1"
    )
    (after,) = run_json("evaluate", file, "--model", "我的模型")
    assert before["reranker"]["auc"] < 0.9 < after["reranker"]["auc"]
    assert dedup.score("退款多久到账", "退款多长时间到账", model="我的模型") > 0.7
    assert set(after["tower"]) >= {"accuracy", "auc", "recall"}
    with pytest.raises(InputError, match="--force"):
        dedup.train([file], "我的模型")


def test_one_label_is_not_enough():
    with pytest.raises(InputError, match="0 that are not"):
        dedup.train([write("ones.tsv", *(f"改{thing}\t换{thing}\t1" for thing in THINGS))], "mine")
    assert not Path("mine").exists()


@pytest.mark.gpu
def test_training_on_cuda(pairs):
    assert dedup.train([pairs], "mine", epochs=5, network=SMALL, device="cuda").reranker.auc > 0.95

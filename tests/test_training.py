"""Training, export and the network's variants, on a toy task."""

import itertools
from pathlib import Path

import pytest
import torch

import dedup
from dedup import NetworkConfig
from dedup.model.loading import load_model
from dedup.model.persistence import FILE_NAMES
from tests.conftest import write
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
    figures = dedup.train([pairs], "mine", epochs=5, network=network, device="cpu").after
    assert figures.reranker.auc > 0.95
    assert figures.reranker.accuracy > 0.9
    assert {path.name for path in Path("mine").iterdir()} == set(FILE_NAMES)
    assert_onnx_matches_torch(load_model("mine", "cpu"), corpus[:8])


def test_a_stopped_run_goes_on_to_the_same_model(pairs):
    steps = []

    def stop_late(step, done, total):
        if step == "Training" and done > 0.7 * total:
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


@pytest.mark.gpu
def test_training_on_cuda(pairs):
    assert (
        dedup.train([pairs], "mine", epochs=5, network=SMALL, device="cuda").after.reranker.auc
        > 0.95
    )

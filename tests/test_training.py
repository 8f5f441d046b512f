"""Training, export and the network's variants, on a toy task."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import torch

import dedup
from dedup import InputError, NetworkConfig
from dedup.model.folder import FILE_NAMES, ModelFiles
from dedup.model.matcher import Matcher
from dedup.model.model import Model
from dedup.text import normalise
from dedup.training.engine import TorchEngine
from dedup.training.export import load_network
from tests.conftest import run_json, write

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


def assert_onnx_matches_torch(model, corpus):
    files, _ = ModelFiles.read(model.folder)
    engine = TorchEngine(load_network(files))
    plain = Matcher(files.config, files.vocabulary, files.lexicon, engine, workers=1)
    a = [normalise(text) for text in [*corpus, "改", "😀", "很长的问题" * 30]]
    b = a[1:] + a[:1]
    # One at a time, the reference has no padding.
    vectors = np.vstack([plain.encode([text]) for text in a])
    cosines = np.hstack([plain.rerank([x], [y]) for x, y in zip(a, b, strict=True)])
    assert np.abs(model.matcher.encode(a) - vectors).max() < 0.001
    assert np.abs(model.matcher.rerank(a, b) - cosines).max() < 0.001


def test_the_bundled_graphs_match_the_torch_network(model, corpus):
    assert_onnx_matches_torch(model, corpus)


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
    assert_onnx_matches_torch(Model(Path("mine")), corpus[:8])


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
    assert Model(Path("resumed")).hash == Model(Path("whole")).hash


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


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_cuda_without_it_is_a_clear_error(pairs):
    with pytest.raises(InputError, match="no CUDA"):
        dedup.train([pairs], "mine", device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_training_on_cuda(pairs):
    assert dedup.train([pairs], "mine", epochs=5, network=SMALL, device="cuda").reranker.auc > 0.95

"""The fast ways to run the network and to search on a device, each against a plain reference."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import dedup
from dedup import devices
from dedup.devices import choose_device
from dedup.files.labelled import LabelledPair
from dedup.model import auto_device, loading
from dedup.model.loading import load_model, model_folder
from dedup.model.matcher import EncoderCache
from dedup.model.model import tower_cosines
from dedup.model.persistence import ModelFiles
from dedup.model.torch_engine import TorchEngine, load_network
from dedup.text import normalise
from dedup.training.calibrate import calibrate
from dedup_indexer import ann, torch_search
from tests.conftest import run, run_json, write

torch.set_num_threads(1)


def in_torch(model, half=False):
    """What `--device cuda` runs, here on the CPU."""
    files, _ = ModelFiles.read(model_folder(model.location))
    engine = TorchEngine(load_network(files), half)
    return replace(model, matcher=replace(model.matcher.network, engine=engine))


def assert_onnx_matches_torch(model, corpus):
    plain = in_torch(model).matcher
    a = [normalise(text) for text in [*corpus, "改", "😀", "很长的问题" * 30]]
    b = a[1:] + a[:1]
    # One at a time, the reference has no padding.
    vectors = np.vstack([plain.encode([text]) for text in a]).astype(np.float32)
    cosines = np.hstack([plain.rerank([x], [y]) for x, y in zip(a, b, strict=True)])
    assert (model.matcher.encode(a) * vectors).sum(1).min() > 0.998
    errors = np.abs(model.matcher.rerank(a, b) - cosines)
    assert errors.mean() < 0.005
    assert errors.max() < 0.03


def close_pairs(model, texts, rank=6):
    vectors = model.matcher.encode(texts).astype(np.float32)
    return texts, [texts[row] for row in np.argsort(-vectors @ vectors.T)[:, rank]]


def assert_agree_at_the_threshold(model, other, texts):
    pairs = close_pairs(model, texts)
    ours, theirs = model.scores(*pairs) >= 0.85, other.scores(*pairs) >= 0.85
    assert 0.1 < ours.mean() < 0.9
    assert (ours == theirs).mean() >= 0.99


def test_the_bundled_graphs_match_the_torch_network(model, corpus):
    assert_onnx_matches_torch(model, corpus)


def test_integers_and_floats_agree_at_the_threshold(model, many):
    assert_agree_at_the_threshold(model, in_torch(model), many)


def test_half_precision_gives_nearly_the_scores_of_full_precision(model, corpus):
    pairs = close_pairs(model, [normalise(text) for text in corpus])
    half, full = (in_torch(model, half).scores(*pairs) for half in (True, False))
    assert half == pytest.approx(full, abs=0.002)


@pytest.mark.parametrize("capacity", [0, 300, 100_000])
def test_remembered_states_change_no_cosine(model, many, monkeypatch, capacity):
    a, b = close_pairs(model, many[:120])
    alone = np.hstack([model.matcher.rerank([x], [y]) for x, y in zip(a, b, strict=True)])
    monkeypatch.setattr("dedup.model.matcher.CHARACTERS_AT_ONCE", 200)
    with_cache = replace(model.matcher.network, cache=EncoderCache(capacity))
    for _ in range(2):
        assert with_cache.rerank(a, b) == pytest.approx(alone, abs=0.0005)


def test_guarding_only_what_reaches_the_threshold_changes_no_score_that_counts(model, many):
    pairs = close_pairs(model, [f"你好,请教一下,{text}" for text in many[:500]])
    plain = model.scores(*pairs)
    quick = model.scores_from(0.85, *pairs, tower_cosines(model.matcher, *pairs))
    assert (quick > plain).any()
    assert np.where(quick >= 0.85, quick, 0).tolist() == np.where(plain >= 0.85, plain, 0).tolist()


def test_a_fitted_prefilter_keeps_the_duplicates_among_other_texts(model, many):
    def nearest_three(texts):
        return 3 * texts, [
            text for rank in (1, 2, 3) for text in close_pairs(model, texts, rank)[1]
        ]

    seen, unseen = nearest_three(many[:900]), nearest_three(many[900:])
    labelled = list(map(LabelledPair, *seen, model.scores(*seen) >= 0.85))
    assert calibrate(model.matcher, [labelled[::100]]).prefilter is None
    fitted = replace(model, calibration=calibrate(model.matcher, [labelled]))
    kept = fitted.calibration.prefilter.keeps(*map(model.matcher.encode, unseen))
    same = fitted.scores(*unseen) >= 0.85
    assert kept[same].mean() >= 0.985
    assert kept[~same].mean() < 0.8


def test_a_long_job_in_threads_keeps_its_order_and_lets_another_pass():
    started = []

    def work(item):
        started.append(item)
        return -item

    long_job = devices.in_threads(work, range(1000), 2)
    assert next(long_job) == 0
    assert list(devices.in_threads(abs, [-1, -2], 2)) == [1, 2]
    assert len(started) <= 5
    assert list(long_job) == [-item for item in range(1, 1000)]


def test_auto_moves_to_the_gpu_for_a_large_job_and_not_for_many_small_ones(
    model, many, monkeypatch
):
    """torch on the CPU stands in for the GPU."""
    opened, engine = [], loading._engine

    def stand_in(files, device):
        opened.append(device)
        return engine(files, device) if device == "cpu" else TorchEngine(load_network(files))

    monkeypatch.setattr(loading, "_engine", stand_in)
    monkeypatch.setattr(devices, "_why_no_cuda", lambda: None)
    monkeypatch.setattr(devices, "GPU_START_CHARACTERS", 1000)
    monkeypatch.setattr(devices, "USEFUL_CORES", 1)
    monkeypatch.setattr(auto_device, "BULK", 400)
    files, _ = ModelFiles.read(model_folder(None))
    auto = replace(model, matcher=loading.network_matcher(files, "auto")).with_cache()
    a, b = close_pairs(model, many[:100])
    for x, y in zip(a, b, strict=True):
        assert auto.scores([x], [y]) == model.scores([x], [y])
    auto.matcher.encode(many[:80])
    assert opened == ["cpu"]
    assert auto.scores(a, b) == pytest.approx(in_torch(model).scores(a, b), abs=0.0002)
    assert opened == ["cpu", "cuda"]


def test_beside_a_gpu_a_small_job_does_not_load_torch():
    program = """
import sys, dedup, dedup.devices, dedup.model.loading
dedup.devices._missing_for_cuda = lambda: None
assert dedup.model.loading.load_model().device == "auto"
assert len(dedup.deduplicate(["怎么改密码", "如何修改密码", "多久发货"])) == 2
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-X", "utf8", "-"], input=program.encode(), check=True)


@pytest.mark.skipif(choose_device("auto") == "cuda", reason="needs a machine without CUDA")
def test_a_card_that_torch_lists_but_cannot_run_on_is_not_chosen(monkeypatch):
    monkeypatch.setattr(devices, "_missing_for_cuda", lambda: None)
    monkeypatch.setattr(devices, "_why_no_cuda", devices._why_no_cuda.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto") == "cpu"
    with pytest.raises(dedup.InputError, match="cannot run on this GPU"):
        choose_device("cuda")


@pytest.mark.skipif(choose_device("auto") == "cuda", reason="needs a machine without CUDA")
def test_without_cuda_auto_is_the_cpu_and_cuda_is_a_clear_error(index):
    index.add(["怎么退款"])
    assert "Device: cpu. Search is exact." in run("status").stdout
    assert "no CUDA" in run("query", "问", "--device", "cuda", status=1).stderr
    with pytest.raises(dedup.InputError, match="no CUDA"):
        dedup.train([write("pairs.tsv", "甲\t乙\t1")], "mine", device="cuda")
    with pytest.raises(dedup.InputError, match="auto, cpu, cuda"):
        dedup.score("甲", "乙", device="gpu")


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu_at_the_threshold(model, many):
    assert_agree_at_the_threshold(model, load_model(device="cuda"), many)


@pytest.mark.gpu
@pytest.mark.parametrize(("builder", "user"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_an_index_built_on_one_device_opens_on_the_other(corpus, builder, user):
    run("index", write("corpus.txt", *corpus), "--device", builder)
    assert run_json("status", "--device", user)[0]["device"] == user
    (answer,) = run_json("query", corpus[0], "-k", 1000, "--device", user)
    assert (answer["matches"][0]["score"], len(answer["matches"])) == (1, len(corpus))
    assert run_json("find-duplicates", "--device", user)


@pytest.mark.parametrize(("count", "k"), [(0, 3), (5, 8), (100, 1), (100, 40)])
def test_search_in_torch_matches_faiss(monkeypatch, count, k):
    vectors, queries = np.random.default_rng(0).normal(size=(2, 100, 16)).astype(np.float16)
    monkeypatch.setattr(torch_search, "SEGMENT", 32)
    monkeypatch.setattr(torch_search, "QUERIES_AT_ONCE", 30)

    def search(use_torch):
        monkeypatch.setattr(ann, "USE_TORCH", use_torch)
        index = ann.Neighbours.suiting(count, vectors.__getitem__, 16, "cpu")
        for rows in np.array_split(np.arange(count), 3):
            index.add(7 * rows, vectors[rows])
        return index.nearest(queries, k)

    (cosines, ids), (plain_cosines, plain_ids) = search(True), search(False)
    assert ids.tolist() == plain_ids.tolist()
    assert cosines[ids >= 0] == pytest.approx(plain_cosines[ids >= 0], abs=1e-4)


def test_search_in_torch_never_loads_faiss():
    program = """
import sys, numpy
from dedup_indexer import ann
ann.USE_TORCH, ann.EXACT_UP_TO = True, 2
vectors = numpy.eye(4)
assert ann.Neighbours.of(vectors).nearest(vectors, 1)[1].tolist() == [[0], [1], [2], [3]]
ann.Neighbours.suiting(4, vectors.__getitem__, 4, "cpu")
assert "faiss" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

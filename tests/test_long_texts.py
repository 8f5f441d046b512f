"""The network's work grows with the length of a text, not with its square."""

from dataclasses import replace

import numpy as np
import pytest

from dedup.model.guards import LONGEST_WHOLE
from dedup.model.matcher import WINDOW
from dedup.model.model import tower_cosines
from dedup.model.onnx_engine import OnnxEngine


@pytest.fixture
def attended(monkeypatch):
    """The lengths of every two texts that attend to each other."""
    seen, run = [], OnnxEngine._run

    def recording(self, session, *texts):
        lengths = [np.count_nonzero(text.tokens[0], axis=1).tolist() for text in texts]
        seen.extend(zip(lengths[0], lengths[-1], strict=True))
        return run(self, session, *texts)

    monkeypatch.setattr(OnnxEngine, "_run", recording)
    return seen


@pytest.fixture
def long(many):
    return [",".join(many[start : start + 200])[:2000] for start in (0, 200)]


PAIRS = {
    "unrelated": lambda a, b: (a, b),
    "equal": lambda a, b: (a, a),
    "equal clauses": lambda a, b: (a, a.replace(",", "。")),
    "against one character": lambda a, b: (a, "改"),
    "against a question": lambda a, b: (a, b[:10]),
    "foreign": lambda a, b: ("how do i pay " * 150, "when can i go " * 140),
}


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_no_token_attends_to_more_than_a_window(model, long, attended, pair):
    any_language = replace(model, matcher=model.matcher.network, chinese_only=False)
    a, b = pair(*long)
    assert any_language.scores([a], [b]) == any_language.scores([b], [a])
    assert max(map(min, attended)) <= LONGEST_WHOLE


def test_long_texts_that_differ_only_in_punctuation_are_duplicates(model, long):
    assert model.scores(long[:1], [long[0].replace(",", "。")]) >= 0.85


def test_a_long_text_s_vector_is_the_mean_of_its_windows_in_any_batch(model, long):
    windows = [long[0][:WINDOW], long[1][:WINDOW]]
    mean = model.matcher.encode(windows)[:, :128].astype(np.float32).mean(0)
    vectors = model.matcher.encode(["怎么退款", "".join(windows), long[1]])[:, :128]
    assert vectors[1] == pytest.approx(mean / np.linalg.norm(mean) * 0.75**0.5, abs=0.001)
    assert vectors[0] == pytest.approx(model.matcher.encode(["怎么退款"])[0, :128], abs=0.001)


def test_unrelated_long_texts_are_dropped_after_their_first_pieces(model, long, attended):
    cosines = tower_cosines(model.matcher, long[:1], long[1:])
    attended.clear()
    assert model.scores_from(0.85, long[:1], long[1:], cosines) < 0.85
    assert sum(map(sum, attended)) < 1000

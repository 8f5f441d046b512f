"""The promises about a score, with the bundled model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dedup
from dedup.model.persistence import BUNDLED
from dedup.text import is_blank, normalise

texts = st.text(
    "怎么改密码退款多久不能到北京上海一二3.8aB+# ?😀𠮷", min_size=1, max_size=30
).filter(lambda text: not is_blank(text))
PREAMBLE = "你好，我上个月在你们店里买了一台洗衣机，送货很快，安装师傅的态度也很好，"


@given(texts, texts, st.booleans())
def test_a_score_is_symmetric_and_from_0_to_1(a, b, rerank):
    assert 0 <= dedup.score(a, b, rerank=rerank) == dedup.score(b, a, rerank=rerank) <= 1


@pytest.mark.parametrize("rerank", [True, False])
def test_a_score_does_not_depend_on_batch_corpus_or_command(corpus, index, rerank):
    index.add([*corpus, PREAMBLE * 9])
    matches = index.query("怎么改密码", k=50, rerank=rerank)
    pairs = [("怎么改密码", match.text) for match in matches]
    alone = [dedup.score(*pair, rerank=rerank) for pair in pairs]
    assert len(matches) == len(corpus) + 1
    assert [match.score for match in matches] == pytest.approx(alone, abs=0.002)
    together = [each.score for each in dedup.score_pairs(pairs, rerank=rerank)]
    assert together == pytest.approx(alone, abs=0.002)


@pytest.mark.parametrize(
    "other",
    [
        " 怎么改Wifi密码",
        "怎么改 WIFI 密码",
        "怎么改ｗｉｆｉ密码",
        "怎麼改wifi密碼？",
        "怎么改\u200bwifi密码",
    ],
)
def test_case_width_spacing_and_traditional_characters_change_nothing(other):
    assert dedup.score("怎么改wifi密码", other) == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("C++怎么入门", "C#怎么入门"),
        ("1.5米的床多少钱", "15米的床多少钱"),
        ("😀😀😀", "🚗🚗🚗"),
        ("😀", "😭"),
        ("𠮷𡈽𣗄", "𠀋𡌛𤭖"),
        ("㐀㐁是什么意思", "㑇㑈是什么意思"),
    ],
)
def test_symbols_and_unknown_characters_tell_texts_apart(a, b):
    assert dedup.score(a, b) < 0.85


def test_the_network_reads_the_end_of_a_long_text(model):
    a, b = (normalise(PREAMBLE * 50 + end) for end in ("怎么退货", "发票寄了吗"))
    vectors = model.matcher.encode([a, b])[:, :128]  # the tower's part, without the TF-IDF
    assert (vectors[0] != vectors[1]).mean() > 0.5
    itself, other = model.matcher.rerank([a, a], [a, b])
    assert other < itself - 0.2


def test_the_limit_is_2000_characters():
    assert dedup.score("问" * 2000, "问" * 2000) == 1
    with pytest.raises(dedup.InputError, match="2,001 characters"):
        dedup.score("问" * 2001, "问")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("怎么改密码", "如何修改密码"),
        ("退款多久能到账", "请问退款多长时间能到账？"),
        ("保修期是3年吗", "保修期是三年吗"),
        ("可以货到付款吗", "能不能货到付款"),
    ],
)
def test_rewordings_are_duplicates(a, b):
    assert dedup.score(a, b) >= 0.85


@pytest.mark.parametrize(
    ("a", "b", "contrast"),
    [
        ("怀孕3个月能坐飞机吗", "怀孕8个月能坐飞机吗", "3 ≠ 8"),
        ("怎么开通自动续费", "怎么关闭自动续费", "开通 ≠ 关闭"),
        ("北京到上海要几天", "上海到北京要几天", "北京→上海 ≠ 上海→北京"),
        ("哪些商品支持退货", "哪些商品不支持退货", "支持 ≠ 不支持"),
        ("杭州有哪些门店", "成都有哪些门店", "杭州 ≠ 成都"),
    ],
)
def test_near_misses_stay_apart_and_say_why(a, b, contrast):
    (scored,) = dedup.score_pairs([(a, b)])
    assert scored.score < 0.85
    assert scored.contrast == contrast


def test_plain_rewordings_score_over_092(many):
    pairs = [(text, text.replace("怎么", "如何")) for text in many if "怎么" in text]
    assert np.mean([each.score > 0.92 for each in dedup.score_pairs(pairs)]) > 0.97


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("什么是股票", "什么是优先股票"),
        ("什么是护照", "什么是外交护照"),
        ("发烧怎么办", "孕妇发烧怎么办"),
    ],
)
def test_a_narrower_question_is_no_duplicate(a, b):
    assert 0.4 < dedup.score(a, b) < 0.85


def test_each_higher_threshold_merges_fewer_and_still_some(many):
    texts = [*many[:500], *(f"请问{text}" for text in many[:50])]
    kept = [len(dedup.deduplicate(texts, threshold)) for threshold in (0.8, 0.85, 0.9, 0.95, 1)]
    assert kept == sorted(set(kept))


def test_under_the_review_band_matches_come_in_the_tower_s_order(index, corpus):
    index.add(corpus)
    reranked, recalled = (
        [m.text for m in index.query("明天会下雨吗", k=20, rerank=rerank)]
        for rerank in (True, False)
    )
    assert reranked[:5] == recalled[:5]


def test_unrelated_text_is_far_below_the_line():
    assert dedup.score("怎么改密码", "明天的天气适合爬山吗") < 0.4


def test_the_bundled_model_is_small_and_has_no_pickle():
    files = list(BUNDLED.iterdir())
    assert sum(file.stat().st_size for file in files) <= 20_000_000
    assert {file.suffix for file in files} <= {".json", ".safetensors", ".onnx", ".md"}

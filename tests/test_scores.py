"""The promises about a score, with the bundled model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dedup
from dedup.model.folder import BUNDLED
from dedup.text import is_blank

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


@pytest.mark.parametrize("rerank", [True, False])
def test_the_end_of_a_long_text_counts(rerank):
    start = PREAMBLE * 50
    assert dedup.score(start + "怎么退货", start + "发票寄了吗", rerank=rerank) < 1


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


@pytest.mark.parametrize("repeats", [1, 3, 20])
def test_a_shared_preamble_does_not_make_two_questions_one(repeats):
    start = PREAMBLE * repeats
    assert dedup.score(start + "请问发票怎么开", start + "现在想退货可以吗") < 0.85


def test_unrelated_text_is_far_below_the_line():
    assert dedup.score("怎么改密码", "明天的天气适合爬山吗") < 0.4


def test_the_bundled_model_is_small_and_has_no_pickle():
    files = list(BUNDLED.iterdir())
    assert sum(file.stat().st_size for file in files) <= 20_000_000
    assert {file.suffix for file in files} <= {".json", ".safetensors", ".onnx", ".md"}

"""Numbers and symbols: which differences are conflicts, and how they are named."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dedup
from dedup.model.quantities import find_conflict
from dedup.text import normalise

CONFLICTS = [
    ("2024年3月3日的账单怎么查", "2024年3月5日的账单怎么查", "3 ≠ 5"),
    ("2号楼2单元怎么走", "2号楼1单元怎么走", "2 ≠ 1"),
    ("满200减30怎么用", "满200减200怎么用", "30 ≠ 200"),
    ("买一个包邮吗", "买两个包邮吗", "一 ≠ 两"),
    ("一万块一天多少利息", "1000块一天多少利息", "一万 ≠ 1000"),
    ("周三上班吗", "周五上班吗", "三 ≠ 五"),
    ("一岁半的宝宝吃什么", "一岁的宝宝吃什么", "一岁半 ≠ 一岁"),
    ("1 2月的账单", "12月的账单", "1 ≠ 12月"),
    # Units
    ("存500元利息是多少", "存500美元利息是多少", "500元 ≠ 500美元"),
    ("5公斤的运费是多少", "5斤的运费是多少", "5公斤 ≠ 5斤"),
    ("100MB流量多少钱", "100GB流量多少钱", "100mb ≠ 100gb"),
    ("逾期3天会怎样", "逾期3个月会怎样", "3天 ≠ 3个月"),
    ("手续费是5%吗", "手续费是5元吗", "5% ≠ 5元"),
    # Signs
    ("-5度穿什么衣服", "5度穿什么衣服", "-5 ≠ 5"),
    ("零下十度穿什么衣服", "十度穿什么衣服", "零下十 ≠ 十"),
    ("√9等于多少", "9等于多少", "√9 ≠ 9"),
    # Order
    ("3月5日是什么节", "5月3日是什么节", "3 ≠ 5"),
    ("满100减20怎么用", "满20减100怎么用", "100→20 ≠ 20→100"),
    ("计算12-5", "计算5-12", "12→5 ≠ 5→12"),
    ("4G套餐5G手机能用吗", "5G套餐4G手机能用吗", "4→5 ≠ 5→4"),
    # Operators
    ("计算17+4", "计算17-4", "17+4 ≠ 17-4"),
    ("17*4", "17/4", "17*4 ≠ 17/4"),
    ("八十减三十等于多少", "八十加三十等于多少", "八十减三十 ≠ 八十加三十"),
    ("(1+2)×3等于几", "1+2×3等于几", "(1+2)×3 ≠ 1+2×3"),
    ("已知a>b,求证", "已知a<b,求证", "a>b ≠ a<b"),
    ("化简x+y", "化简x-y", "x+y ≠ x-y"),
    ("体温>38度怎么办", "体温<38度怎么办", ">38 ≠ <38"),
    # Repetition
    ("2×2×2等于几", "2×2等于几", "2×2×2 ≠ 2×2"),
    ("1,1,2,3的下一项", "1,2,3的下一项", "1,1,2,3 ≠ 1,2,3"),
]


@pytest.mark.parametrize(("a", "b", "contrast"), CONFLICTS)
def test_texts_that_disagree_on_a_number_are_under_the_review_band_and_say_why(a, b, contrast):
    (scored,) = dedup.score_pairs([(a, b)])
    assert scored.score < 0.7
    assert scored.contrast == contrast


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("借1万元利息是多少", "借10,000块利息是多少"),
        ("预算10w买什么车", "预算十万买什么车"),
        ("10000借一年多少利息", "一万一年多少利息"),
        ("半年能退吗", "6个月能退吗"),
        ("一个半小时够吗", "90分钟够吗"),
        ("20元20G怎么办理", "20GB的20元套餐怎么办理"),
        ("37度2算发烧吗", "37.2算发烧吗"),
        ("2024/3/5的订单", "2024年3月5号的订单"),
        ("3-5天能到吗", "3到5天能到吗"),
        ("3月-5月的账单", "3月到5月的账单"),
        ("iPhone-13多少钱", "iPhone13多少钱"),
        ("12和13哪个好", "13和12哪个好"),
        ("高压150低压100严重吗", "低压100高压150严重吗"),
        ("3×5等于几", "三乘以五是多少"),
        ("问一下3岁能打疫苗吗", "3岁能打二维码上的疫苗吗"),
        ("借了5000怎么还", "借的钱怎么还"),
        ("10000分20期的利息", "10000块分20期的利息"),
    ],
)
def test_what_is_no_conflict(a, b):
    assert find_conflict(normalise(a), normalise(b)) is None


texts = st.text("0125一两十万半点.,:-+×()%个元天和xk ", max_size=14)


@given(texts, texts)
def test_a_conflict_is_symmetric_and_never_with_oneself(a, b):
    found = find_conflict(a, b)
    assert find_conflict(b, a) == (found and found[::-1])
    assert find_conflict(a, a) is None

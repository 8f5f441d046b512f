"""Groups, and the verdicts that change them."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dedup
from dedup import InputError
from dedup.config import silent
from dedup.grouping import leader
from dedup.text import normalise
from dedup.verdicts import Key, Verdicts
from dedup_indexer.ann import Neighbours
from tests.conftest import on_both_databases, texts_of, write

REFUNDS = ["怎么申请退款", "如何申请退款", "请问怎么申请退款"]


@on_both_databases
def test_a_thousand_equal_lines_make_one_group(index):
    index.add(["怎么退款"] * 1000 + ["今天天气好吗"])
    (group,) = index.find_duplicates()
    assert (group.keep.id, group.size, len(group.duplicates)) == (1, 1000, 999)
    assert group.share == group.cumulative_share == pytest.approx(1000 / 1001, abs=1e-6)


@on_both_databases
def test_a_group_may_be_larger_than_the_recall_depth(index):
    openings, closings = (
        ["", "请问", "你好,", "问一下,", "亲,", "您好,请问"],
        ["", "呢", "啊", "呀", ",谢谢"],
    )
    index.add(["怎么申请退款"] + [f"{a}怎么申请退款{b}" for a in openings for b in closings])
    assert [group.size for group in index.find_duplicates()] == [31]


@on_both_databases
def test_a_chain_of_neighbours_is_no_group(index):
    sentence = "我想知道会员到期以后积分还能不能继续用来兑换商城里面的优惠券和礼品卡"
    chain = [sentence[start : start + 16] for start in range(len(sentence) - 15)]
    threshold = min(each.score for each in dedup.score_pairs(itertools.pairwise(chain)))
    assert dedup.score(chain[0], chain[-1]) < threshold
    index.add(chain)
    groups = index.find_duplicates(threshold)
    assert len(groups) > 1
    for group in groups:
        assert all(dedup.score(group.keep.text, m.text) >= threshold for m in group.duplicates)


def plain_leaders(texts, cosines, model, threshold, different=()):
    """One turn after another."""
    leader_of = []
    for i, text in enumerate(texts):
        cannot_link = {leader_of[j] for j, later in different if later == i}
        kept = [j for j in range(i) if leader_of[j] == j]
        near = sorted(kept, key=lambda j: -cosines[i, j])[: leader.CANDIDATES]
        near = [j for j in near if cosines[i, j] >= model.retrieval_floor(threshold)]
        scores = model.scores([text] * len(near), [texts[j] for j in near])
        reached = {
            j: s
            for j, s in zip(near, scores, strict=True)
            if s >= threshold and j not in cannot_link
        }
        nearest = max(cosines[i, list(reached)], default=0)
        finalists = [j for j in reached if cosines[i, j] >= nearest - leader.AS_NEAR]
        leader_of.append(max(finalists, key=reached.get, default=i))
    return leader_of


@pytest.mark.parametrize("sizes", [{"TILE": 3, "BLOCK": 7}, {"TILE": 16, "BLOCK_PAIRS": 20}, {}])
@pytest.mark.parametrize(("threshold", "judged"), [(0.6, False), (0.85, False), (0.85, True)])
def test_grouping_in_blocks_matches_a_plain_loop(
    corpus, model, monkeypatch, sizes, threshold, judged
):
    for name, size in sizes.items():
        monkeypatch.setattr(leader, name, size)
    texts = sorted({normalise(opening + text) for text in corpus for opening in ("", "请问", "那")})
    random.Random(0).shuffle(texts)
    vectors = model.matcher.encode(texts)
    cosines = vectors.astype(np.float32) @ vectors.astype(np.float32).T
    different = [tuple(pair) for pair in np.argwhere(np.triu(cosines > 0.8, 1))[::4]] * judged
    stored = [(texts[i], texts[j], False) for i, j in different]
    ordering = leader.Ordering(
        [Key(text, "") for text in texts], vectors.__getitem__, model.with_cache(), threshold
    )
    empty = Neighbours.exact(vectors.shape[1])
    found, scores, *_ = leader.choose_leaders(ordering, empty, Verdicts(stored), silent)
    assert found.tolist() == plain_leaders(texts, cosines, model, threshold, different)
    assert scores == pytest.approx(model.scores(texts, [texts[j] for j in found]), abs=0.002)
    assert 1 < len(set(found)) < len(texts)


@on_both_databases
def test_groups_come_largest_first_and_the_same_each_time(index, corpus):
    index.add(corpus)
    groups = index.find_duplicates()
    sizes = [group.size for group in groups]
    assert sizes == sorted(sizes, reverse=True)
    assert groups[-1].cumulative_share == pytest.approx(sum(sizes) / len(corpus), abs=1e-6)
    assert groups == index.find_duplicates()


@pytest.mark.parametrize(("keep", "line"), [("first", 1), ("frequent", 4), ("longest", 3)])
@on_both_databases
def test_which_record_is_kept(index, keep, line):
    texts = ["怎么申请退款", "如何申请退款？", "请问怎么申请退款", "如何申请退款", "如何申请退款"]
    index.add(texts)
    assert index.find_duplicates(keep=keep)[0].keep.line == line
    assert dedup.deduplicate([*texts, "", "怎么开发票"], keep=keep) == [
        texts[line - 1],
        "",
        "怎么开发票",
    ]


def memberships(index, **options):
    return {frozenset(texts_of(group)) for group in index.find_duplicates(**options)}


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["登录不上去了", "怎么修改密码", "如何修改密码"]))
)
def test_a_verdict_that_two_are_the_same_splits_no_group(order):
    with dedup.Index(":memory:") as index:
        index.add(order)
        index.set_verdict("登录不上去了", "如何修改密码", "same")
        assert memberships(index) == memberships(index, keep="first") == {frozenset(order)}


POOL = [
    *REFUNDS,
    "退款怎么申请",
    "怎么修改密码",
    "如何修改密码",
    "密码怎么改",
    "登录不上去了",
    "钱还我",
]
PAIRS = st.lists(st.sampled_from(POOL), min_size=2, max_size=2, unique=True)


@given(
    order=st.permutations(POOL),
    steps=st.lists(st.tuples(st.sampled_from(["same", "different", "keep"]), PAIRS), max_size=6),
)
def test_verdicts_and_choices_hold_in_any_order(order, steps):
    def group_of(text):
        return next(group for group in groups if text in texts_of(group))

    with dedup.Index(":memory:") as index:
        index.add(order)
        groups, verdicts = index.find_duplicates(singles=True), {}
        for action, (a, b) in steps:
            before = [set(texts_of(group)) for group in groups]
            if action == "keep":
                index.choose_wording(a, instead_of=[group_of(a).keep.text])
            else:
                index.set_verdict(a, b, action)
                verdicts[frozenset((a, b))] = action
            groups = index.find_duplicates(singles=True)
            apart = [pair for pair, verdict in verdicts.items() if verdict == "different"]
            assert sorted(text for group in groups for text in texts_of(group)) == sorted(POOL)
            assert not any(pair <= set(texts_of(group)) for pair in apart for group in groups)
            assert all(m.score >= 0.85 or m.verdict == "same" for g in groups for m in g.duplicates)
            if action == "keep":
                assert group_of(a).keep.text == a
            if action == "same":
                assert group_of(a) is group_of(b) or apart
            if action == "same" and "different" not in dict(steps):
                assert all(any(old <= set(texts_of(group)) for group in groups) for old in before)


def test_verdicts_on_two_spellings_are_both_kept(index):
    index.add(["1 Mb是多大", "1 MB是多大", "一兆字节是多大"])
    made = [
        dedup.Verdict("1 Mb是多大", "1 MB是多大", "different"),
        dedup.Verdict("1 Mb是多大", "一兆字节是多大", "different"),
        dedup.Verdict("1 MB是多大", "一兆字节是多大", "same"),
    ]
    for verdicts in itertools.permutations(made):
        index.set_verdicts(verdicts)
        assert index.verdicts() == list(verdicts)
        assert memberships(index) == {frozenset(["1 MB是多大", "一兆字节是多大"])}


def test_a_counted_log_is_ranked_by_its_counts(index):
    log = write(
        "log.csv", "问题,次数", "怎么开发票,2", "如何开发票,3", '怎么注销账号,"1,900"', "怎么充值,1"
    )
    index.index_files(log, layout=dedup.Layout(count_column="次数"))
    ranked = [(g.keep.text, g.size) for g in index.find_duplicates(singles=True)]
    assert ranked == [("怎么注销账号", 1900), ("如何开发票", 5), ("怎么充值", 1)]
    assert [group.cumulative_share for group in index.find_duplicates()] == pytest.approx(
        [1900 / 1906, 1905 / 1906], abs=1e-6
    )
    with pytest.raises(InputError, match="line 2 has the count '很多'"):
        index.index_files(write("log.csv", "问题,次数", "怎么开发票,很多"))


def test_deduplicating_nothing():
    assert dedup.deduplicate([]) == []


@on_both_databases
def test_at_threshold_1_only_equal_texts_are_grouped(index):
    index.add([*REFUNDS, "怎麼申請退款？"])
    assert list(map(texts_of, index.find_duplicates(1))) == [["怎么申请退款", "怎麼申請退款？"]]


@pytest.mark.parametrize("threshold", [-0.1, 1.01, 85, float("nan")])
@on_both_databases
def test_a_threshold_outside_0_to_1_is_refused(index, threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        index.find_duplicates(threshold)


@pytest.mark.parametrize("pair", list(itertools.combinations(REFUNDS, 2)))
@on_both_databases
def test_texts_marked_different_never_share_a_group(index, pair):
    index.add(REFUNDS)
    index.set_verdict(*pair, "different")
    (group,) = index.find_duplicates()
    assert not set(pair) <= set(texts_of(group))
    match = next(match for match in index.query(pair[1]) if match.text == pair[0])
    assert (match.verdict, match.duplicate) == ("different", False)
    assert match.score == pytest.approx(dedup.score(*pair), abs=0.002)
    index.undo_verdict(*reversed(pair))
    assert index.find_duplicates()[0].size == 3


@pytest.mark.parametrize("partner", REFUNDS[:2])
@on_both_databases
def test_texts_marked_the_same_meet_however_far_apart(index, corpus, partner):
    index.add([*REFUNDS, *corpus, "钱还我"])
    index.set_verdict("钱还我", partner, "same")
    (group,) = [group for group in index.find_duplicates() if "钱还我" in texts_of(group)]
    assert set(REFUNDS) <= set(texts_of(group))
    match = next(match for match in group.duplicates if match.text == "钱还我")
    assert (match.verdict, match.duplicate, match.score < 0.85) == ("same", True, True)
    assert [match.text for match in index.query("钱还我", k=2)] == ["钱还我", partner]


@on_both_databases
def test_a_verdict_can_tell_two_spellings_apart(index):
    index.add(["1 Mb是多大", "1 MB是多大", "1 MB是多大"])
    index.set_verdict("1 Mb是多大", "1 MB是多大", "different")
    assert list(map(texts_of, index.find_duplicates())) == [["1 MB是多大"] * 2]


@on_both_databases
def test_verdicts_replace_each_other_and_outlive_their_records(index):
    index.index_files(write("faq.txt", *REFUNDS[:2]))
    index.set_verdict(*REFUNDS[:2], "same")
    index.set_verdict("如何申请退款？", "怎么申请退款", "different")
    index.remove(source="faq.txt")
    index.index_files("faq.txt")
    assert index.verdicts() == [dedup.Verdict("如何申请退款？", "怎么申请退款", "different")]
    assert index.find_duplicates() == []
    assert index.score_pairs([REFUNDS[:2]])[0].verdict == "different"
    with pytest.raises(InputError, match="no verdict"):
        index.undo_verdict("甲", "乙")

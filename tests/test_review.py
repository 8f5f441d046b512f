"""Groups, doubtful pairs and their histogram, found in the background."""

import math
import threading

import pytest

import dedup
from dedup.faq import background
from dedup.faq.background import Background, Finished
from dedup_indexer.reader import Change
from tests.conftest import on_both_databases, texts_of

DONE = {"wait": math.inf}


@pytest.fixture
def review(index):
    with index.review() as opened:
        yield opened


@on_both_databases
def test_the_queue_has_true_scores_on_both_sides_least_certain_first(index, review, many):
    index.add(many[:300])
    pairs = review.queue(limit=1000, **DONE).items
    scores = [each.score for each in dedup.score_pairs((p.a.text, p.b.text) for p in pairs)]
    assert [pair.score for pair in pairs] == pytest.approx(scores, abs=0.002)
    assert min(scores) < 0.85 < max(scores)
    assert pairs == sorted(pairs, key=lambda pair: abs(pair.score - 0.85))
    above = sum(each.pairs for each in review.histogram().items if each.score >= 0.85)
    assert above == sum(len(group.duplicates) for group in index.find_duplicates())

    index.set_verdict(pairs[0].a.text, pairs[0].b.text, "same")
    assert pairs[0] not in review.queue(wait=0).items
    narrowed = review.queue(contains="密碼", least=0.86, **DONE).items
    assert narrowed
    assert all("密码" in p.a.text + p.b.text and p.score >= 0.86 for p in narrowed)


@on_both_databases
def test_old_groups_serve_meanwhile_without_rejected_or_removed_texts(index, review):
    index.add(["怎么申请退款", "如何申请退款", "请问怎么申请退款"])
    assert review.groups(**DONE).items[0].size == 3
    index.set_verdict("怎么申请退款", "如何申请退款", "different")
    page = review.groups(wait=0)
    assert page.progress
    assert texts_of(page.items[0]) == ["怎么申请退款", "请问怎么申请退款"]
    index.remove(3)
    assert review.groups(wait=0).items == []


@on_both_databases
def test_a_long_group_shows_its_other_wordings_before_its_copies(index, review):
    index.add(["怎么申请退款"] * 50 + ["如何申请退款"])
    (group,) = review.groups(members=2, **DONE).items
    assert (group.size, texts_of(group)) == (51, ["怎么申请退款"] * 2 + ["如何申请退款"])


@on_both_databases
def test_a_chosen_wording_is_kept_until_another_is_chosen(index):
    index.add(["怎么申请退款", "怎么申请退款", "如何申请退款", "如何申请退款？"])
    index.choose_wording("如何申请退款？")
    assert [(g.keep.id, g.size) for g in index.find_duplicates()] == [(4, 4)]
    index.choose_wording("怎么申请退款", instead_of=["如何申请退款"])
    assert index.find_duplicates(keep="longest")[0].keep.id == 1


def test_a_forsaken_run_gives_way_and_a_failure_reaches_its_caller(monkeypatch):
    monkeypatch.setattr(background, "ABANDONED_SECONDS", 0.01)
    now = Change(1, "")

    def work(threshold, progress):
        while threshold == 0.1:
            progress("Endless", 0, 1)
            threading.Event().wait(0.001)
        return Finished(now, 1 / threshold)

    runs = Background(work)
    assert runs.ask(0.1, now, wait=0)[0] is None
    assert runs.ask(0.5, now, wait=30) == (Finished(now, 2), None)
    with pytest.raises(ZeroDivisionError):
        runs.ask(0, now, wait=30)

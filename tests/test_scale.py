"""Approximate search against exact search, with the switch lowered to a few hundred texts."""

import itertools
from contextlib import closing
from dataclasses import replace

import faiss
import numpy as np
import pytest

import dedup
from dedup.config import silent
from dedup.grouping import leader
from dedup.grouping.groups import Corpus, Grouper
from dedup.model.loading import load_model
from dedup.model.matcher import NetworkMatcher
from dedup.store import open_database
from dedup.verdicts import Verdicts
from dedup_indexer import ann, faiss_cache, vector_index
from dedup_indexer.reader import Change
from dedup_indexer.records import Row
from tests.conftest import on_both_databases


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(ann, "EXACT_UP_TO", 300)
    monkeypatch.setattr(ann, "NPROBE", 32)
    monkeypatch.setattr(vector_index, "MOST_ADDED", 50)
    monkeypatch.setattr(leader, "BLOCK", 256)


@pytest.fixture
def base(cache):
    return lambda: faiss_cache.load(cache)


def share_of_nearest_found(index, model, texts, queries):
    cosines = model.matcher.encode(queries).astype(np.float32) @ model.matcher.encode(texts).T
    answers = index.query_many(queries, k=10, rerank=False)
    assert {match.text for answer in answers for match in answer.matches} <= set(texts)
    pairs = zip(np.argsort(-cosines)[:, :10], answers, strict=True)
    return np.mean([texts[i] in {m.text for m in a.matches} for row, a in pairs for i in row])


@on_both_databases
def test_the_index_switches_retrains_and_switches_back_by_itself(
    approximate, db, base, index, model, many
):
    queries = [f"想问{text}" for text in many[:60]]
    index.add(many[:300])
    assert (index.status().search, base().exact) == ("exact", True)
    index.add(many[300:400])
    nlist = base().index.nlist
    index.add(many[400:600])
    assert (index.status().search, base().index.nlist) == ("approximate", nlist)
    index.add(many[600:1500])
    index.add(many[1500:1530])
    assert (base().index.nlist > nlist, base().index.ntotal) == (True, 1500)
    assert share_of_nearest_found(index, model, many[:1530], queries) > 0.97

    index.remove(*range(1, 1531, 3))
    left = [text for number, text in enumerate(many[:1530]) if number % 3]
    assert base().index.ntotal == len(left)
    with dedup.Index(db) as reopened:
        assert share_of_nearest_found(reopened, model, left, queries) > 0.97
    index.remove(*(id for id in range(300, 1531) if id % 3 != 1))
    assert base().exact


def test_a_removal_leaves_no_code_behind_to_spoil_later_texts(approximate, base, index, many):
    def stored_bytes():
        return faiss.serialize_index(base().index).tobytes()

    index.add(many[:900])
    before = stored_bytes()
    index.remove(*index.add(many[900:1200]).ids)
    assert stored_bytes() == before

    index.remove(*range(1, 201))
    index.add(many[1200:1400])
    vectors = load_model().matcher.encode(many[1200:1400])
    ids = base().search(vectors, 5)[1]
    assert (ids == np.arange(1201, 1401)[:, None]).any(1).mean() > 0.99


@pytest.mark.parametrize("on_gpu", [False, True])
@on_both_databases
def test_a_search_does_without_a_renewal_after_a_few_changes(
    approximate, db, base, index, model, many, monkeypatch, on_gpu
):
    """The GPU's own calls are left out, so its main segment runs on the CPU."""
    monkeypatch.setattr(vector_index, "searches_on_gpu", lambda device: on_gpu)
    monkeypatch.setattr("dedup_indexer.ann._GpuCopy", lambda index: None)
    index.add(many[:500])
    index.query("问")
    with (
        closing(open_database(db)) as database,
        database.write() as writer,
    ):  # a writer that died before renewing
        writer.remove_records(list(writer.records(range(1, 41))))
    assert share_of_nearest_found(index, model, many[40:500], many[:40]) > 0.97
    assert base().change == Change(1, base().change.token)


@pytest.fixture
def reranked(monkeypatch):
    """The number of pairs in each call."""
    sizes, rerank = [], NetworkMatcher.rerank

    def counting(self, a, *rest, **options):
        sizes.append(len(a))
        return rerank(self, a, *rest, **options)

    monkeypatch.setattr(NetworkMatcher, "rerank", counting)
    return sizes


def test_approximate_groups_are_nearly_the_exact_ones_and_always_the_same(
    index, many, request, reranked
):
    def pairs():
        reranked.clear()
        return {(g.keep.id, m.id): m.score for g in index.find_duplicates() for m in g.duplicates}

    index.add(many)
    exact, exact_work = pairs(), sum(reranked)
    request.getfixturevalue("approximate")
    found = pairs()
    both = found.keys() & exact.keys()
    assert len(both) >= 0.98 * len(exact) > 500
    assert max(abs(found[pair] - exact[pair]) for pair in both) < 0.0002
    assert sum(reranked) < exact_work
    assert pairs() == found


def test_a_model_without_a_prefilter_gets_one_from_the_corpus(many, model, request):
    bare = replace(model, calibration=replace(model.calibration, prefilter=None))
    rows = [Row(text, text, 0) for text in many]
    grouper = Grouper(Corpus.of_rows(rows, bare, Verdicts(), silent), bare, Verdicts(), 0.85)

    def pairs():
        return {(head, m.place) for head, own in grouper.group().members.items() for m in own}

    exact = pairs()
    request.getfixturevalue("approximate")
    assert len(pairs() & exact) >= 0.98 * len(exact) > 500
    fitted = leader.Ordering(grouper.corpus.keys, grouper.corpus.vectors, bare, 0.85).prefilter
    assert fitted.floor == pytest.approx(model.calibration.prefilter.floor, abs=0.05)


@pytest.mark.parametrize("template", ["订单{}什么时候发货", "请问怎么申请退款{}"])
def test_a_template_costs_a_bounded_number_of_pairs_for_each_line(index, reranked, template):
    index.add([template.format(number) for number in range(10_000, 11_200)])
    assert (index.find_duplicates(), sum(reranked)) == ([], 0)
    index.add(
        [
            template.format("".join(name))
            for name in itertools.product("赵钱孙李周吴郑王冯陈", repeat=3)
        ]
    )
    index.find_duplicates()
    assert 0 < sum(reranked) <= 2 * leader.CANDIDATES * 1000

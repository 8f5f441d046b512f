"""Records, sources and the FAISS cache."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dedup
from dedup import DatabaseError, InputError, ModelError
from dedup.text import normalise
from dedup_indexer import faiss_cache
from tests.conftest import on_both_databases, other_model, sql, write

pytestmark = on_both_databases


def everything(index):
    return {match.text: match for match in index.query("问", k=1000)}


def test_a_record_has_its_text_as_written_and_its_true_line(index):
    index.index_files(write("faq.txt", "", " 怎麼改密碼？ ", "  ", "退款多久到账"))
    best = index.query("怎么改密码")[0]
    assert (best.text, best.source, best.line, best.score) == (" 怎麼改密碼？ ", "faq.txt", 2, 1)
    assert everything(index)["退款多久到账"].line == 4


def test_equal_lines_are_separate_records_encoded_once(index):
    changes = index.index_files(write("faq.txt", "怎么退款", "怎么退款", "怎么退款？"))
    assert (changes.added, changes.encoded) == (3, 1)
    assert [match.id for match in index.query("怎么退款")] == [1, 2, 3]
    assert len(index.query("怎么退款", k=2)) == 2


def test_indexing_again_follows_the_file_and_keeps_ids(index):
    index.index_files(write("faq.txt", "怎么退款", "怎么开票", "怎么注销"))
    before = everything(index)
    changes = index.index_files(write("faq.txt", "怎么充值", "怎么退款", "怎么开票"))
    after = everything(index)
    assert changes == dedup.Changes(added=1, removed=1, unchanged=2, encoded=1, records=3)
    assert (after["怎么退款"].id, after["怎么退款"].line) == (before["怎么退款"].id, 2)
    assert after["怎么充值"].id > before["怎么注销"].id
    assert "怎么注销" not in after


def test_a_removed_record_is_gone_until_its_file_is_indexed_again(index):
    file = write("faq.txt", "怎么退款", "怎么开票")
    index.index_files(file)
    assert index.remove(2).removed == 1
    assert list(everything(index)) == ["怎么退款"]
    index.index_files(file)
    assert everything(index)["怎么开票"].id == 3


def test_removing_an_unknown_id_removes_nothing(index):
    index.add(["怎么退款"])
    with pytest.raises(InputError, match="id 9"):
        index.remove(1, 9)
    assert index.status().records == 1


def test_removing_a_source_may_empty_the_index(index):
    index.index_files(write("faq.txt", "怎么退款"))
    index.remove(source="./faq.txt")
    assert (index.query("怎么退款"), index.find_duplicates(), index.status().texts) == ([], [], 0)


def test_losing_most_of_a_source_needs_replace_and_undoes_the_whole_call(index):
    index.index_files(write("faq.txt", "怎么退款", "怎么开票", "怎么注销"))
    files = write("new.txt", "怎么充值"), write("faq.txt", "怎么退款")
    with pytest.raises(InputError, match=r"2 of the 3 .*replace=True"):
        index.index_files(*files)
    assert index.status().sources == {"faq.txt": 3}
    assert index.index_files(*files, replace=True).records == 2


def test_the_api_only_appends(index):
    index.add(["怎么退款"])
    index.add(["怎么退款", " "])
    assert [match.line for match in index.query("怎么退款")] == [1, 2]
    with pytest.raises(InputError, match="list"):
        index.add("怎么退款")


@pytest.mark.parametrize("harm", ["delete", "cut", "flip", "stale", "foreign"])
def test_a_bad_faiss_file_changes_no_result(db, cache, corpus, harm):
    with dedup.Index("other.db") as other, dedup.Index(db) as index:
        other.add(corpus[::-1])
        other.query("问")
        index.index_files(write("first.txt", *corpus[:10]))
        old = cache.read_bytes()
        index.add(corpus[10:])
        index.remove(1)
        expected = index.query_many(corpus, k=3)
    flipped = old[:-2000] + bytes(1000) + old[-1000:]
    foreign = Path("other.db.faiss").read_bytes()
    cache.unlink()
    if harm != "delete":
        cache.write_bytes(
            {"cut": old[:500], "flip": flipped, "stale": old, "foreign": foreign}[harm]
        )
    with dedup.Index(db) as index:
        assert index.query_many(corpus, k=3) == expected
    assert cache.exists()


def test_recall_matches_brute_force_across_adds_and_removals(index, model):
    texts = [f"第{n}个{thing}怎么用" for n in range(450) for thing in ("插座", "会员卡", "积分")]
    for part in (texts[:100], texts[100:1300], texts[1300:]):  # the second rebuilds the base
        index.add(part)
    index.remove(*range(1, len(texts), 7))
    left = [text for number, text in enumerate(texts) if number % 7]
    query, *vectors = model.matcher.encode([normalise(t) for t in ("第7个积分", *left)])
    nearest = np.argsort(-np.array(vectors, np.float32) @ query)[:30]
    found = index.query("第7个积分", k=30, rerank=False)
    assert {match.text for match in found} == {left[row] for row in nearest}


def test_an_open_index_sees_what_another_wrote(db, index):
    index.add(["怎么退款"])
    assert len(index.query("怎么退款")) == 1
    with dedup.Index(db) as other:
        other.add(["怎么开票"])
        other.remove(1)
    assert list(everything(index)) == ["怎么开票"]


def test_a_missing_index_is_not_created_by_reading(index):
    assert index.query("问") == index.get(1) == []
    strict = dedup.Index(index._store.location, must_exist=True)
    for call in (index.status, index.find_duplicates, lambda: strict.query("问"), index.verdicts):
        with pytest.raises(DatabaseError, match="no index"):
            call()
    with pytest.raises(InputError, match="no questions"):
        index.index_files(write("empty.txt"))
    assert not Path("dedup.db").exists()


def test_only_indexing_moves_an_index_to_another_model(db, index, corpus):
    index.add(corpus)
    index.set_verdict("怎么退款", "怎么开票", "same")
    with dedup.Index(db, model=other_model("mine")) as moved:
        for call in (lambda: moved.query("问"), lambda: moved.add(["问"])):
            with pytest.raises(ModelError, match="made with the model bundled"):
                call()
        assert moved.index_files().encoded == index.status().texts
    best = index.query("怎么改密码", rerank=False)[0]
    expected = dedup.score("怎么改密码", best.text, rerank=False, model="mine")
    assert best.score == pytest.approx(expected, abs=0.002)
    assert len(index.verdicts()) == 1

    other_model("mine", factor=2)
    with dedup.Index(db) as reopened, pytest.raises(ModelError, match="has changed"):
        reopened.query("问")
    shutil.rmtree("mine")
    with dedup.Index(db) as reopened, pytest.raises(ModelError, match=r"model=.bundled"):
        reopened.query("问")


def test_after_an_upgrade_of_the_bundled_model_the_index_encodes_again(db, corpus):
    with dedup.Index("fresh.db") as fresh, dedup.Index(db, model=other_model("old")) as old:
        fresh.add(corpus)
        old.add(corpus)
        expected = fresh.query("怎么改密码", rerank=False)
    sql(db, "UPDATE dedup_settings SET value = 'bundled' WHERE key = 'model_location'")
    with dedup.Index(db) as upgraded:
        if db != "dedup.db":  # on a shared server, only when asked
            with pytest.raises(ModelError, match=r"model=.bundled"):
                upgraded.add(["怎么退款"])
            upgraded.index_files()
        assert upgraded.query("怎么改密码", rerank=False) == expected


def test_any_text_comes_back_as_it_went_in(index):
    texts = ["怎么\0退款", "怎么\uffff0开票", "'; DROP TABLE dedup_texts; %s :a ?"]
    index.add(texts, source="%(x)s\0")
    index.set_verdict(*texts[:2], "same")
    assert {(m.text, m.source) for m in index.query("问")} == {(t, "%(x)s\0") for t in texts}
    assert index.verdicts() == [dedup.Verdict(*texts[:2], "same")]


@pytest.mark.parametrize("to", ["file", "server"])
def test_a_backup_is_a_whole_index_that_reuses_no_id(index, corpus, to, request):
    target = "copy.db" if to == "file" else request.getfixturevalue("postgres").new_database()
    index.add(corpus)
    index.remove(len(corpus))
    index.set_verdict(*corpus[:2], "different")
    index.choose_wording(corpus[2])
    assert index.backup(target).records == len(corpus) - 1
    with dedup.Index(target) as copy:
        assert (copy.find_duplicates(), copy.verdicts()) == (
            index.find_duplicates(),
            index.verdicts(),
        )
        assert copy.add(["怎么开票"]).ids == [len(corpus) + 1]
    with pytest.raises(dedup.DedupError, match=r"overwrite=True|holds an index already"):
        index.backup(target)


def test_a_search_that_is_overtaken_by_a_write_builds_no_older_file(db, cache, index, monkeypatch):
    index.add(["怎么退款", "怎么开票"])
    load, overtaken = faiss_cache.load, []

    def load_after_a_write(path):
        monkeypatch.setattr(faiss_cache, "load", load)
        index.remove(1)
        overtaken.append(cache.read_bytes())
        return load(path)

    monkeypatch.setattr(faiss_cache, "load", load_after_a_write)
    with dedup.Index(db) as other:
        assert list(everything(other)) == ["怎么开票"]
    assert [cache.read_bytes()] == overtaken


def test_a_file_from_before_a_restore_is_not_believed(db, cache, index):
    index.add(["怎么退款"])
    index.backup("early.db")
    index.remove(*index.add(["怎么开票", "怎么注销"]).ids[:1])
    shutil.copy(cache, "early.db.faiss")
    with dedup.Index("early.db") as restored:
        assert list(everything(restored)) == ["怎么退款"]

"""Random histories against a plain reference, across the switch to approximate search."""

import itertools
from contextlib import closing
from pathlib import Path

import faiss
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dedup
from dedup.store import open_database
from dedup_indexer import ann, faiss_cache, vector_index
from tests.conftest import write


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_any_history_matches_a_plain_reference(kind, request, monkeypatch, model, many, tmp_path):
    monkeypatch.setattr(ann, "EXACT_UP_TO", 20)
    monkeypatch.setattr(vector_index, "MOST_ADDED", 4)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pool, numbers, searches = many[:60], itertools.count(), set()
    texts = st.builds(lambda i, n: (pool * 2)[i : i + n], st.integers(0, 59), st.integers(1, 30))
    pairs = st.lists(st.sampled_from(pool[:6]), min_size=2, max_size=2, unique=True)
    vectors = dict(zip(pool, model.matcher.encode(pool).astype("f"), strict=True))

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            server = kind == "postgres" and request.getfixturevalue("postgres")
            self.db = server.new_database() if server else f"{next(numbers)}.db"
            self.index, self.other = dedup.Index(self.db), dedup.Index(self.db)
            self.index.add([])
            self.records = {}  # id → source and text
            self.verdicts = {}
            self.last_id = 0

        def teardown(self):
            self.index.close()
            self.other.close()

        def note(self, source, added):
            for each in added:
                self.last_id += 1
                self.records[self.last_id] = source, each

        @rule(added=texts)
        def add(self, added):
            self.other.add(added)
            self.note("<api>", added)

        @rule(lines=texts)
        def change_the_file(self, lines):
            self.other.index_files(write("faq.txt", *lines), replace=True)
            for id, (source, each) in list(self.records.items()):
                if source == "faq.txt" and each not in lines:
                    del self.records[id]
            kept = set(self.records.values())
            self.note("faq.txt", [line for line in lines if ("faq.txt", line) not in kept])

        @precondition(lambda self: self.records)
        @rule(step=st.integers(1, 9))
        def remove(self, step):
            ids = list(self.records)[::step]
            self.other.remove(*ids)
            self.records = {id: each for id, each in self.records.items() if id not in ids}

        @rule(pair=pairs, verdict=st.sampled_from(["same", "different", None]))
        def judge(self, pair, verdict):
            if verdict:
                self.other.set_verdict(*pair, verdict)
                self.verdicts[frozenset(pair)] = verdict
            elif self.verdicts.pop(frozenset(pair), None):
                self.other.undo_verdict(*pair)

        @rule(lose_cache=st.booleans())
        def reopen(self, lose_cache):
            self.index.close()
            if lose_cache:
                Path(open_database(self.db).cache).unlink(missing_ok=True)
            self.index, self.other = self.other, dedup.Index(self.db)

        @rule()
        def group(self):
            for group in self.index.find_duplicates():
                members = [group.keep, *group.duplicates]
                assert all(self.records[m.id] == (m.source, m.text) for m in members)
                inside = itertools.combinations({m.text for m in members}, 2)
                assert all(self.verdicts.get(frozenset(pair)) != "different" for pair in inside)

        @invariant()
        def holds_what_the_reference_holds(self):
            searches.add(self.index.status().search)
            matches = self.index.query(pool[0], k=1000, rerank=False)
            assert {m.id: (m.source, m.text) for m in matches} == self.records
            assert {
                frozenset((v.a, v.b)): v.verdict for v in self.index.verdicts()
            } == self.verdicts

        @precondition(lambda self: self.records)
        @rule(query=st.sampled_from(pool[6:]))
        def search(self, query):
            best = max(self.records.values(), key=lambda each: vectors[each[1]] @ vectors[query])
            assert self.index.query(query, k=1, rerank=False)[0].text == best[1]

        @precondition(lambda self: self.records)
        @rule(added=texts)
        def replace_some(self, added):
            """New codes go into the slots that a removal has freed."""
            self.remove(2)
            self.add(added)

        @invariant()
        def the_file_holds_just_the_codes_of_its_texts(self):
            main = faiss_cache.load(open_database(self.db).cache)
            if main is None or main.exact:
                return
            with closing(open_database(self.db)) as database, database.read() as reader:
                ids = reader.all_text_ids()
                ids = ids[ids <= main.last_id]
                stored = reader.vectors(ids).astype("f")
            fresh = faiss.deserialize_index(faiss.serialize_index(main.index))
            fresh.reset()
            fresh.add_with_ids(stored, ids)
            found, expected = (each.search(stored, len(ids)) for each in (main.index, fresh))
            assert found[0] == pytest.approx(expected[0])

    run_state_machine_as_test(History, settings=settings(max_examples=12, stateful_step_count=20))
    assert searches == {"exact", "approximate"}

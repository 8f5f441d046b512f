"""An application's records: their ids, scopes and metadata."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dedup
from dedup import Changes, InputError, Layout
from dedup_indexer import ann, vector_index
from tests.conftest import on_both_databases, texts_of, write
from tests.serving import serving

RECORD = {
    "id": "a/1",
    "text": "怎么退款",
    "answer": "找客服",
    "scope": "甲",
    "metadata": {"n": [1]},
}


@on_both_databases
def test_an_upsert_adds_or_replaces_and_a_retry_changes_nothing(index):
    assert index.upsert([RECORD, {"id": 7, "text": "怎么开票"}]) == Changes(2, 0, 0, 2, 2)
    before = index.get("a/1", 7, "unknown")
    assert [dedup.as_json(record) for record in before] == [
        RECORD | {"source": "<api>", "line": 1},
        {"id": "7", "text": "怎么开票", "source": "<api>", "line": 2},
    ]
    assert index.upsert([RECORD]) == Changes(unchanged=1, records=2)
    assert index.get("a/1", 7) == before
    (match,) = index.query("如何退款", scope="甲")
    assert (match.id, match.answer, match.metadata) == ("a/1", "找客服", {"n": [1]})

    assert index.upsert([RECORD | {"text": "怎么注销", "scope": "乙"}]).changed == 1
    assert index.query("怎么退款", scope="甲") == []
    assert [match.text for match in index.query("怎么退款", scope="乙")] == ["怎么注销"]
    assert index.remove("a/1").records == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": True}, "text or a whole number"),
        ({"id": " "}, "from 1 to 200"),
        ({"text": 5}, "not text"),
        ({"tenant": "甲"}, "may have: answer, scope, metadata"),
        ({"scope": 3}, "a scope is text"),
        ({"answer": ["甲"]}, "an answer is text"),
        ({"metadata": {"n": float("nan")}}, "not JSON"),
        ({"metadata": "长" * 6000}, "16 kB"),
    ],
)
def test_one_bad_record_is_named_and_none_is_stored(index, change, message):
    with pytest.raises(InputError, match=message):
        index.upsert([RECORD | {"id": 0}, RECORD | change])
    assert index.get(0) == []


@on_both_databases
def test_an_id_of_your_own_is_never_taken_for_a_number_of_ours(index):
    file = write("faq.csv", "编号,问题", "3,怎么修改密码", ",怎么开发票", ",退款多久到账")
    index.index_files(file, layout=Layout(id_column="编号"))
    assert index.remove("3").removed == 1
    with pytest.raises(InputError, match="no record with the id 3"):
        index.remove("3")
    with pytest.raises(InputError, match="not True"):
        index.remove(True)
    assert [record.text for record in index.get(2, "#3")] == ["怎么开发票", "退款多久到账"]


@on_both_databases
def test_other_scopes_neither_crowd_out_a_match_nor_join_its_groups(index):
    others = [{"id": n, "text": "怎么退款", "answer": "别家", "scope": f"{n}"} for n in range(30)]
    ours = [
        RECORD | {"text": "如何申请退款"},
        RECORD | {"id": "b", "text": "怎么申请退款", "answer": "自助"},
    ]
    index.upsert([*others, *ours, {"id": "c", "text": "怎么申请退款"}])
    assert {match.id for match in index.query("怎么退款", scope="甲")} == {"a/1", "b"}
    assert [match.id for match in index.query("怎么退款", scope="")] == ["c"]
    assert index.query("怎么退款", scope="丙") == []
    assert len(index.query("怎么退款", k=100)) == 33
    assert list(map(texts_of, index.find_duplicates())) == [["如何申请退款", "怎么申请退款"]]
    assert [(c.scope, c.answers) for c in index.conflicts()] == [("甲", ("找客服", "自助"))]
    asked = write("new.csv", "问题,店", "怎么退款,3", "怎么退款,丙")
    checks = index.check_file(asked, layout=Layout(scope_column="店"))
    assert [[match.id for match in check.matches] for check in checks] == [["3"], []]


@pytest.mark.parametrize("exact_up_to", [300, 30_000])
def test_a_scoped_search_finds_what_exact_search_there_finds(
    monkeypatch, index, model, many, exact_up_to
):
    monkeypatch.setattr(ann, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(vector_index, "SMALL_SCOPE", 50)
    chance, texts = random.Random(0), many[:1000]
    scopes = dict(zip(texts, chance.choices("甲乙丙", [30, 5, 1], k=len(texts)), strict=True))
    queries = [f"想问{text}" for text in many[-20:]]
    vectors = dict(
        zip(texts + queries, model.matcher.encode(texts + queries).astype("f"), strict=True)
    )

    def assert_found(stored):
        for scope in "甲乙丙":
            own = [text for text in stored if scopes[text] == scope]
            cosines = (
                np.array([vectors[q] for q in queries]) @ np.array([vectors[t] for t in own]).T
            )
            answers = index.query_many(queries, scope=scope, rerank=False)
            assert {match.scope for answer in answers for match in answer.matches} == {scope}
            pairs = zip(np.argsort(-cosines)[:, :10], answers, strict=True)
            assert (
                np.mean([own[i] in {m.text for m in a.matches} for r, a in pairs for i in r]) > 0.98
            )

    for part in (texts[:900], texts[900:]):
        index.upsert({"id": text, "text": text, "scope": scopes[text]} for text in part)
        assert_found(texts[: texts.index(part[-1]) + 1])
    index.remove(*texts[::3])
    assert_found([text for number, text in enumerate(texts) if number % 3])


def test_a_blank_answer_is_not_taken_from_another_scope(index):
    rows = "冰箱,保修多久,保修几年,十年", ",,保修期多长,", "电视,保修多久,保修几年,"
    index.index_files(
        write("faq.csv", "线,标准问,相似问,答案", *rows), layout=Layout(scope_column="线")
    )
    found = (index.query("保修期多长", scope=scope)[0] for scope in ("冰箱", "电视"))
    assert [(match.answer, match.score == 1) for match in found] == [("十年", True), (None, False)]


def test_an_index_in_memory_makes_no_file_and_serves_threads():
    with dedup.Index(":memory:") as index, dedup.Index(":memory:") as other:
        assert (index.query("怎么退款"), index.find_duplicates(), index.status().records) == (
            [],
            [],
            0,
        )

        def ask_own(n):
            index.upsert([RECORD | {"id": n, "scope": str(n)}])
            return [match.id for match in index.query("如何退款", scope=str(n))]

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(ask_own, range(12))) == [[str(n)] for n in range(12)]
        assert (other.query("怎么退款"), list(Path().iterdir())) == ([], [])
        assert index.backup("kept.db").records == 12


def test_what_is_no_list_of_texts_or_records_is_refused(index):
    for wrong in ({"怎么退款": "找客服"}, 5):
        with pytest.raises(InputError, match="Give a list of texts"):
            index.add(wrong)
    with pytest.raises(InputError, match="list of records"):
        index.upsert(RECORD)
    with index.review() as review, pytest.raises(InputError, match="groups or conflicts"):
        review.queue("group")
    assert dedup.read_texts(write("q.csv", "甲,乙", "1,怎么退款"), Layout(columns=[2])) == [
        "怎么退款"
    ]


def test_records_over_http_and_queries_that_wait_together():
    with serving() as client:
        for added in (1, 0):
            assert client.put("/records", json={"records": [RECORD]}).json()["added"] == added
        assert client.get("/records/a/1").json() == RECORD | {"source": "<api>", "line": 1}
        assert client.post("/remove", json={"ids": [True]}).status_code == 422
        client.post("/add", json={"texts": ["怎么开票", "怎么注销"]})

        bodies = [
            {"text": t, "scope": s}
            for t in ("如何退款", " ", "如何开票", "长" * 300)
            for s in ("甲", None)
        ]
        alone = [client.post("/query", json=body).json() for body in bodies]
        assert [match["id"] for match in alone[0]["matches"]] == ["a/1"]
        assert alone[2] == {"detail": "The query is empty. Give a question."}
        with ThreadPoolExecutor(16) as pool:
            together = list(
                pool.map(lambda body: client.post("/query", json=body).json(), bodies * 6)
            )
        assert together == alone * 6
        assert [client.delete("/records/a/1").status_code for _ in range(2)] == [200, 404]

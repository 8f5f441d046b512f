"""What an earlier version stored must open whole. Never change an archive: add another.

Each holds a database, a small model, and what they gave when they were made.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import dedup
from dedup.model.persistence import FORMAT_VERSION as MODEL_FORMAT
from dedup_indexer import migrations
from dedup_indexer.schema import FORMAT_VERSION as DATABASE_FORMAT
from tests.conftest import write

ARCHIVES = sorted(Path(__file__).with_name("formats").glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def expected(request):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()
    return json.loads(Path("expected.json").read_text("utf-8"))


def test_the_present_formats_have_an_archive():
    assert f"database-{DATABASE_FORMAT}-model-{MODEL_FORMAT}" in {path.stem for path in ARCHIVES}


def assert_whole(index, expected):
    fields = "id text source line sheet entry answer scope count metadata".split()
    for record in expected["records"]:
        matches = dedup.as_json(index.query(record["text"], k=100))
        assert record in [{name: m[name] for name in fields if name in m} for m in matches]
    assert index.status().records == len(expected["records"])
    assert dedup.as_json(index.verdicts()) == expected["verdicts"]
    assert expected["kept"] in [group.keep.text for group in index.find_duplicates()]
    assert index.add(["怎么注销"]).ids == [expected["next id"]]


def test_a_stored_database_opens_whole_and_takes_writes(expected, index):
    assert_whole(index, expected)
    with index.review() as review:
        steps, log = review.history.steps().items, review.log(wait=60).items
    assert [asked.text for asked in log] == expected.get("log", [])
    assert len(steps) == expected.get("steps", len(expected["verdicts"]) + 1)


def first_release(kind, postgres):
    """The index of the first archive, as that version wrote it on either database."""
    with zipfile.ZipFile(ARCHIVES[0]) as archive:
        archive.extractall()
    expected = json.loads(Path("expected.json").read_text("utf-8"))
    if kind == "sqlite":
        return "dedup.db", lambda: sqlite3.connect("dedup.db"), expected
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute(ARCHIVES[0].with_name("database-1-postgres.sql").read_bytes())
    return url, lambda: psycopg.connect(url), expected


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_format_1_migrates_whole_or_not_at_all(kind, request, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    db, connect, expected = first_release(
        kind, kind == "postgres" and request.getfixturevalue(kind)
    )
    upgrade = migrations.upgrade

    def interrupted(*arguments):
        upgrade(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, dedup.Index(db) as index, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "upgrade", interrupted)
        index.status()
    with closing(connect()) as old:
        assert len(old.execute("SELECT * FROM dedup_verdicts").fetchall()) == len(
            expected["verdicts"]
        )
        assert len(old.execute("SELECT * FROM dedup_records").fetchone()) == 10
    with dedup.Index(db, model="bundled") as index:
        index.index_files()
        assert_whole(index, expected)
        index.upsert([{"id": "n", "text": "怎么充值", "scope": "甲", "metadata": [1]}])
        assert [match.metadata for match in index.query("怎么充值", scope="甲")] == [[1]]
        # That version did not remember that this file has ids.
        with pytest.raises(dedup.InputError, match="would each lose their id"):
            index.index_files(
                write(
                    "faq.csv", "问题,答案", "怎么申请退款,甲", "退款怎么申请,甲", "怎么开发票,乙"
                ),
                source="faq.csv",
            )


def test_a_stored_model_gives_its_scores_and_can_be_tuned(expected):
    pairs, scores = ([each[key] for each in expected["scores"]] for key in ("pair", "score"))
    found = dedup.score_pairs(pairs, model="model", device="cpu")
    assert [each.score for each in found] == pytest.approx(scores, abs=0.002)
    assert dedup.train(["pairs.tsv"], "tuned", model="model", epochs=1).after.reranker.auc > 0.8

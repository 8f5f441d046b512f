"""What an earlier version stored must open whole. Never change an archive: add another.

Each holds a database, a small model, and what they gave when they were made.
"""

import json
import zipfile
from pathlib import Path

import pytest

import dedup
from dedup.model.persistence import FORMAT_VERSION as MODEL_FORMAT
from dedup_indexer.schema import FORMAT_VERSION as DATABASE_FORMAT

ARCHIVES = sorted(Path(__file__).with_name("formats").glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def expected(request):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()
    return json.loads(Path("expected.json").read_text("utf-8"))


def test_the_present_formats_have_an_archive():
    assert f"database-{DATABASE_FORMAT}-model-{MODEL_FORMAT}" in {path.stem for path in ARCHIVES}


def test_a_stored_database_opens_whole_and_takes_writes(expected, index):
    fields = "id text source line sheet entry answer".split()
    for record in expected["records"]:
        matches = dedup.as_json(index.query(record["text"], k=100))
        assert record in [{name: m[name] for name in fields if name in m} for m in matches]
    assert index.status().records == len(expected["records"])
    assert dedup.as_json(index.verdicts()) == expected["verdicts"]
    assert expected["kept"] in [group.keep.text for group in index.find_duplicates()]
    assert index.add(["怎么注销"]).ids == [expected["next id"]]


def test_a_stored_model_gives_its_scores_and_can_be_tuned(expected):
    pairs, scores = ([each[key] for each in expected["scores"]] for key in ("pair", "score"))
    found = dedup.score_pairs(pairs, model="model", device="cpu")
    assert [each.score for each in found] == pytest.approx(scores, abs=0.002)
    assert dedup.train(["pairs.tsv"], "tuned", model="model", epochs=1).after.reranker.auc > 0.8

"""Which spellings are one text, and how a stored index follows a change of the rules."""

import pytest

import dedup
from dedup import store, text
from tests.conftest import on_both_databases, texts_of


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("车门打不开怎么办", "⻋⻔打不开怎么办"),
        ("青岛的飞机几点到", "⾭岛的⻜机几点到"),
        ("贝壳和马骨有多长", "⻉壳和⻢⻣有多⻓"),
        ("12月的账单", "1\u200b2 月的 账单"),
        ("1 2月的账单", "１　２月的账单"),
        ("1 2月的账单", "1\t\n2月的账单"),
        ("How do I log in", "how do i login"),
    ],
)
def test_spellings_of_one_text_score_1(plain, other):
    assert dedup.score(plain, other) == 1


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize("pair", [("1 2月的账单", "12月的账单"), ("sum of 1 2", "sum of 12")])
def test_a_space_between_digits_makes_another_text(pair, rerank):
    assert dedup.score(*pair, rerank=rerank) < (0.85 if rerank else 1)


@on_both_databases
@pytest.mark.parametrize("first", ["query", "add", "choose_wording"])
def test_an_index_follows_a_change_of_the_rules_by_itself(index, monkeypatch, first):
    lines = ["1 2月的账单", "12月的账单", "车门怎么开", "⻋⻔怎么开", "怎么退款"]
    with monkeypatch.context() as older:
        for module in (text, store):
            older.setattr(module, "normalise", lambda line: line.replace(" ", ""))
        older.setattr(store, "normalisation_version", lambda: "older")
        index.add(lines)
        index.choose_wording(lines[3])
        index.set_verdict(lines[4], lines[0], "different")
        assert index.query(lines[0])[1].score == 1

    getattr(index, first)(["怎么开票"] if first == "add" else lines[0])
    assert list(map(texts_of, index.find_duplicates())) == [[lines[3], lines[2]]]
    assert [(m.id, m.score == 1) for m in index.query(lines[0], k=2)] == [(1, True), (2, False)]
    assert index.status().texts == 4 + (first == "add")
    assert len(index.verdicts()) == 1
    assert index.index_files().encoded == 0

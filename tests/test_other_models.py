"""Other languages, and models from the hub. The first run downloads two of them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dedup
from dedup import ModelError, isolation
from dedup.model.hub_process import IsolatedMatcher
from dedup.model.loading import load_model
from dedup.model.model import shared_spelling
from dedup.text import is_foreign, normalise
from tests.conftest import missing, run, sql, write

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUESTIONS = [
    "How do I reset my password?",
    "How can I reset my password?",
    "Where is my new card?",
    "Can I top up by cheque?",
    "How do I reset my passcode?",
    "how do i  RESET my pass word",
]


@pytest.fixture(scope="session")
def hub():
    try:
        load_model(ENGLISH)
    except ModelError as error:
        missing(f"the model hub: {error}")


@pytest.fixture(scope="session")
def saved(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub") / "english"
    load_model(ENGLISH).matcher._encoder.save(str(folder))
    return folder


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("iPhone 13 Pro Max 多少钱", False),
        ("wifi密码", False),
        ("12345 😀", False),
        ("How do I change my 微信 password", True),
        ("パスワードを変更する方法", True),
        ("Как изменить пароль", True),
    ],
)
def test_which_texts_are_foreign_and_keep_their_spaces(text, foreign):
    assert is_foreign(normalise(text)) == foreign
    assert (" " in normalise(text)) == (foreign and " " in text)


@pytest.mark.parametrize("rerank", [True, False])
def test_the_bundled_model_calls_english_lines_duplicates_only_when_equal(index, rerank):
    index.add(QUESTIONS)
    matches = index.query(QUESTIONS[0], rerank=rerank)
    assert [(m.line, m.score) for m in matches if m.duplicate] == [(1, 1), (6, 1)]
    assert {m.line for m in matches[2:4]} == {2, 5}
    assert [group.size for group in index.find_duplicates()] == [2]


def test_the_bundled_model_orders_english_by_spelling_alone():
    others = [*QUESTIONS[1:5], "Reset the card", "I lost my pass", "How do I top up?"]
    scores = [each.score for each in dedup.score_pairs((QUESTIONS[0], other) for other in others)]
    spelling = [shared_spelling(normalise(QUESTIONS[0]), normalise(other)) for other in others]
    assert (
        np.argsort(scores, kind="stable").tolist() == np.argsort(spelling, kind="stable").tolist()
    )


def test_english_gets_advice_and_a_latin_name_in_a_chinese_index_does_not():
    assert ENGLISH in run("index", write("english.txt", *QUESTIONS), "--db", "en.db").stderr
    run("index", write("chinese.txt", "怎么退款", "wifi连不上怎么办", "怎么开票"))
    done = run("query", "WiFi", "-k", 1)
    assert ("wifi连不上" in done.stdout, done.stderr) == (True, "")


def test_an_index_moves_to_a_hub_model_and_keeps_records_and_verdicts(hub, index):
    index.add(QUESTIONS[:4])
    index.set_verdict(*QUESTIONS[2:4], "different")
    with dedup.Index(model=ENGLISH) as moved:
        assert moved.index_files().encoded == 4
    assert (index.status().model, len(index.verdicts())) == (ENGLISH, 1)
    best = index.query("When will my new card arrive?")[0]
    assert (best.id, best.text) == (3, QUESTIONS[2])
    (group,) = index.find_duplicates()
    (match,) = group.duplicates
    assert (group.keep.id, match.id) == (1, 2)
    assert match.score == pytest.approx(dedup.score(*QUESTIONS[:2], model=ENGLISH), abs=0.002)


def test_a_folder_is_the_same_model_until_it_changes(saved):
    shutil.copytree(saved, "mine")
    assert load_model("mine").hash == load_model(ENGLISH).hash
    with dedup.Index(model="mine") as index:
        index.add(QUESTIONS)
    pooling = Path("mine/1_Pooling/config.json")
    pooling.write_text(pooling.read_text().replace('"mean"', '"cls"'))
    with (
        dedup.Index() as index,
        pytest.raises(ModelError, match=r"has changed.*index_files"),
    ):
        index.query("password")


@pytest.mark.parametrize("place", ["modules.json", "config.json"])
def test_a_model_s_own_code_never_runs(saved, place):
    shutil.copytree(saved, "mine")
    write("mine/own.py", f"open({str(Path('ran').absolute())!r}, 'w')", "class Own: pass")
    settings = json.loads(Path("mine", place).read_text())
    if place == "modules.json":
        settings[0]["type"] = "own.Own"
    else:
        settings |= {
            "model_type": "own",
            "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"},
        }
    Path("mine", place).write_text(json.dumps(settings))
    with pytest.raises(ModelError, match="never runs"):
        load_model("mine")
    assert not Path("ran").exists()


def test_a_slip_in_a_local_path_is_not_taken_to_the_hub():
    Path("models").mkdir()
    with pytest.raises(ModelError, match="no model at models"):
        load_model("models/mien")


def test_train_fits_a_hub_model_s_score_map(hub):
    things = (
        "card account order invoice address plan ticket password email name photo phone".split()
    )
    rows = [f"cancel my {thing}\tI no longer want the {thing}\t1" for thing in things]
    rows += [
        f"lost the {thing}\twhat time do you open on day {n}\t0" for n, thing in enumerate(things)
    ]
    dev = [row.replace("my", "our").replace("the", "that").replace("you", "they") for row in rows]
    done = dedup.train(
        [write("pairs.tsv", *rows)], "mine", dev=write("dev.tsv", *dev), model=ENGLISH
    )
    assert done.better
    assert done.before.reranker.accuracy < 0.7 < 0.9 < done.after.reranker.accuracy
    assert [path.name for path in Path("mine").iterdir()] == ["model.json"]


def test_the_multilingual_model_reads_chinese_and_can_teach(hub, many):
    assert dedup.score("怎么重置密码", QUESTIONS[0], model=MULTILINGUAL) > 0.7
    done = dedup.train([write("log.txt", *many[:400])], "mine", teacher=MULTILINGUAL, epochs=2)
    assert done.after.reranker.auc > done.before.reranker.auc


def with_prompt(saved, folder, prompt):
    settings = (
        shutil.copytree(saved, folder, dirs_exist_ok=True) / "config_sentence_transformers.json"
    )
    given = {"prompts": {"query": prompt}, "default_prompt_name": "query"}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | given))
    return folder


def test_vectors_of_two_prompts_never_mix_and_an_older_index_is_encoded_again(saved):
    folder = with_prompt(saved, Path("prompted"), "query: ")
    with dedup.Index(model=folder) as index:
        index.add(QUESTIONS)
        expected = index.query(QUESTIONS[1])
    older = load_model(saved).hash
    sql("dedup.db", f"UPDATE dedup_settings SET value = '{older}' WHERE key = 'model_hash'")
    with dedup.Index() as index:
        assert index.query(QUESTIONS[1]) == expected
    with_prompt(saved, folder, "passage: ")
    with dedup.Index() as index, pytest.raises(ModelError, match="has changed"):
        index.add(["Where is my parcel?"])


def test_a_hub_model_in_its_own_process_gives_the_same_scores(saved, monkeypatch):
    def scores(model):
        return model.scores(QUESTIONS[:-1], QUESTIONS[1:]).tolist()

    expected = scores(direct := load_model(saved)), direct.hash
    monkeypatch.setattr(isolation, "NEEDED", True)
    assert isinstance((model := load_model(saved)).matcher, IsolatedMatcher)
    assert (scores(model), model.hash) == expected

"""The HTTP API."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import dedup
from dedup_cli.server import schemas
from tests.conftest import EXAMPLES, run, run_json
from tests.serving import TOKEN, serving, settled


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that change nothing."""
    folder = tmp_path_factory.mktemp("shared")
    with dedup.Index(folder / "dedup.db") as index, pytest.MonkeyPatch.context() as patch:
        index.index_files(EXAMPLES / "corpus.txt", EXAMPLES / "faq.xlsx")
        patch.chdir(folder)
        with serving() as client:
            client.db = folder / "dedup.db"
            yield client


def test_it_answers_like_the_commands(shared):
    db = "--db", shared.db
    (expected,) = run_json("query", "怎么改密码", "-k", 3, *db)
    assert shared.post("/query", json={"text": "怎么改密码", "k": 3}).json() == expected
    assert shared.post("/queries", json={"texts": ["怎么改密码"], "k": 3}).json() == [expected]
    pair = {"a": "买3件打折吗", "b": "买5件打折吗"}
    scores = run_json("score", *pair.values(), *db)
    assert [shared.post("/score", json=pair).json()] == scores
    assert shared.post("/scores", json={"pairs": [pair]}).json() == scores
    for path, command in (("/groups", "find-duplicates"), ("/conflicts", "conflicts")):
        found = run_json(command, *db)
        assert settled(shared, path, offset=1, limit=2) == {
            "items": found[1:3],
            "total": len(found),
            "version": "",
        }
    assert shared.get("/health").json() == {"status": "ok"}
    document = shared.get("/openapi.json").json()
    assert {"/query", "/add", "/remove", "/groups", "/verdicts/undo"} <= set(document["paths"])
    assert "score" in document["components"]["schemas"]["Match"]["required"]


def test_a_write_is_durable_and_the_next_query_sees_it_whoever_made_it(index):
    def texts():
        return {m["text"] for m in client.post("/query", json={"text": "问"}).json()["matches"]}

    with serving("--create") as client:
        assert texts() == set()
        ids = client.post("/add", json={"texts": ["怎么退款", " ", "怎么开票"]}).json()["ids"]
        index.add(["怎么注销"])
        assert texts() == {"怎么退款", "怎么开票", "怎么注销"}
        assert client.post("/remove", json={"ids": ids[1:]}).json()["removed"] == 1
        assert texts() == {"怎么退款", "怎么注销"}
        verdicts = [{"a": "怎么退款", "b": b, "verdict": "same"} for b in ("钱还我", "退钱")]
        assert client.post("/verdicts", json={"verdicts": verdicts}).status_code == 204
        undone = client.post("/verdicts/undo", json={"pairs": [{"a": "退钱", "b": "怎么退款"}]})
        assert undone.json() == verdicts[1:]
        assert client.get("/verdicts").json() == {"items": verdicts[:1], "total": 1}
        client.process.kill()
    assert (index.status().records, dedup.as_json(index.verdicts())) == (2, verdicts[:1])
    assert "怎么" not in client.log.read_text("utf-8")


def test_clients_that_write_and_ask_at_once_each_see_their_own(many):
    def add_and_ask(text):
        (id,) = client.post("/add", json={"texts": [text]}).json()["ids"]
        client.get("/groups").raise_for_status()
        (match,) = client.post("/query", json={"text": text, "k": 1}).json()["matches"]
        return (match["id"], match["text"]) == (id, text)

    with serving("--create") as client, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(add_and_ask, many[:48]))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "faq.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://faq.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_change(shared, headers):
    before = shared.get("/status").json()
    assert shared.get("/groups", headers=headers).status_code == 403
    assert shared.post("/add", json={"texts": ["问"]}, headers=headers).status_code == 403
    assert shared.get("/status").json() == before


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/query", {"text": "问", "k": schemas.MATCHES + 1}, 422),
        ("/query", {"text": "问" * 2001}, 400),
        ("/query", {"text": " "}, 400),
        ("/query", {"text": "问", "file": "faq.txt"}, 422),
        ("/query", b'{"text": "\\ud800"}', 422),
        ("/query", b'{"text": "a", "threshold": NaN}', 422),
        ("/query", b"[" * 100_000, 400),
        ("/queries", {"texts": ["问"] * (schemas.BATCH + 1)}, 422),
        ("/add", {"texts": ["问" * 2000] * 800}, 413),
        ("/add", iter([b" " * schemas.BODY_BYTES, b"{}"]), 413),
        ("/remove", {"ids": []}, 422),
        ("/remove", {"ids": [10**30]}, 400),
        ("/remove", {"ids": [1], "source": str(EXAMPLES / "corpus.txt")}, 400),
        ("/verdicts", {"verdicts": [{"a": "问", "b": "问", "verdict": "same"}]}, 400),
        ("/keep", {"text": "没有人问过这个"}, 400),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_reason(shared, path, body, status):
    content = {"json" if isinstance(body, dict) else "content": body}
    answer = shared.post(path, headers={"Content-Type": "application/json"}, **content)
    assert (answer.status_code, type(answer.json()["detail"])) == (status, str)


def test_a_body_that_a_form_could_send_is_not_taken(shared):
    answer = shared.post("/add", content='{"texts": ["a"]}', headers={"Content-Type": "text/plain"})
    assert (answer.status_code, "Content-Type" in answer.text) == (422, True)


def test_only_the_page_s_own_files_are_served(shared):
    assert "default-src 'self'" in shared.get("/").headers["content-security-policy"]
    for path in ("/page/..%2Fapp.py", "/page/app.py", "/docs"):
        assert shared.get(path).status_code == 404


def test_with_a_token_only_its_holders_get_in():
    with serving("--create", "--token", TOKEN) as client:
        for header, status in (("", 401), ("Bearer wrong", 401), (f"Bearer {TOKEN}", 200)):
            headers = {"Authorization": header, "Host": "faq.example"}
            assert client.get("/status", headers=headers).status_code == status
        assert client.get("/health").status_code == 200
    assert TOKEN not in client.log.read_text("utf-8")


def test_it_does_not_start_unsafely_or_in_vain():
    assert "needs a token" in run("serve", "--host", "0.0.0.0", status=1).stderr
    assert "16 or more" in run("serve", "--token", "short", status=1).stderr
    assert "no index" in run("serve", "--port", 0, "--db", "slip.db", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("serve", "--port", taken.getsockname()[1], status=1).stderr

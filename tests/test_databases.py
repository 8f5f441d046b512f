"""What is particular to a SQLite file, and to a PostgreSQL server."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import dedup
from dedup import DatabaseError, InputError
from tests.conftest import run, sql, write
from tests.postgres import PASSWORD
from tests.serving import serving


def test_a_source_is_named_from_the_database_in_a_chinese_folder(monkeypatch):
    Path("常见 问题?").mkdir()
    with dedup.Index("常见 问题?/库.db") as index:
        index.index_files(write("常见 问题?/问.txt", "怎么退款"))
    Path("常见 问题?").rename("搬家了")
    monkeypatch.chdir("搬家了")
    with dedup.Index("库.db") as index:
        assert index.index_files("问.txt").unchanged == 1
        assert index.query("如何退款")[0].source == "问.txt"


@pytest.mark.parametrize("kind", ["text", "other tables", "newer"])
def test_a_database_that_is_not_ours_is_left_alone(kind):
    if kind == "text":
        write("dedup.db", "不是数据库" * 100)
    elif kind == "other tables":
        with closing(sqlite3.connect("dedup.db")) as connection:
            connection.execute("CREATE TABLE records (id)")
    else:
        with dedup.Index() as index:
            index.add(["怎么退款"])
        sql("dedup.db", "UPDATE dedup_settings SET value = '99' WHERE key = 'format'")
    before = Path("dedup.db").read_bytes()
    message = "newer dedup" if kind == "newer" else "not a dedup index"
    with dedup.Index() as index, pytest.raises(DatabaseError, match=message):
        index.add(["怎么开票"])
    assert Path("dedup.db").read_bytes() == before


def test_a_password_in_a_url_is_not_repeated():
    with pytest.raises(DatabaseError) as raised:
        dedup.Index("mysql://me:secret@localhost/faq")
    assert "secret" not in str(raised.value)


def test_removed_text_is_in_no_file_while_the_index_is_still_open(index, model, many):
    secret = "我的身份证号是110101199003077777怎么改"
    index.add([*many[:200], secret])
    index.set_verdict(secret, many[0], "same")
    index.choose_wording(secret)
    vector = model.matcher.encode([secret])[0]
    traces = secret.encode()[12:40], vector.tobytes()[:64], vector.astype("<f4").tobytes()[:64]

    def found():
        stored = b"".join(path.read_bytes() for path in Path().iterdir())
        return [trace in stored for trace in traces]

    assert found() == [True] * 3
    index.remove(201)
    index.undo_verdict(secret, many[0])
    assert found() == [False] * 3


def test_a_backup_replaces_neither_its_source_nor_a_file_in_use(index):
    index.add(["怎么退款"])
    with pytest.raises(InputError, match="also the input"):
        index.backup("./dedup.db", overwrite=True)
    with dedup.Index("other.db") as other:
        other.add(["怎么开票"])
        with pytest.raises(DatabaseError, match="in use"):
            index.backup("other.db", overwrite=True)
    assert "Copied 1 record" in run("backup", "other.db", "--force").stdout
    assert not list(Path().glob(".*"))


def test_a_server_s_password_is_never_printed(postgres, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    url, file = postgres.new_database(), write("faq.txt", "怎么退款")
    in_query = f"{url.replace(f':{PASSWORD}', '')}?password={PASSWORD}"
    for arguments, status in (
        (["query", "问", "--db", url], 1),
        (["index", file, "--db", url], 0),
        (["status", "--json", "--db", in_query], 0),
        (["status", "--db", url + "_absent"], 1),
        (["status", "--db", url.replace(PASSWORD, f"a@{PASSWORD}")], 1),
        (["status", "--db", url.replace("//", "/")], 1),
        (["index", url], 1),
        (["index", in_query], 1),
        (["status", url], 2),
        ([url], 2),
    ):
        done = run(*arguments, status=status, COLUMNS="300")
        assert PASSWORD not in done.stdout + done.stderr


def test_two_servers_catch_up_with_each_other_and_outlive_a_restart(postgres, many, monkeypatch):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE records (theirs int)")  # another program's is no obstacle

    def best(server, text):
        return server.post("/query", json={"text": text, "k": 1}).json()["matches"][0]["text"]

    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("one").absolute()))
    run("index", write("faq.txt", *many[:200]), "--db", url)
    with serving("--db", url) as one:
        monkeypatch.setenv("XDG_CACHE_HOME", str(Path("two").absolute()))
        with serving("--db", url) as two:
            (file,) = Path("two/dedup").iterdir()
            built = file.read_bytes()
            (id,) = one.post("/add", json={"texts": ["明天会下雨吗"]}).json()["ids"]
            assert best(two, "明天会下雨吗") == "明天会下雨吗"
            one.post("/remove", json={"ids": [id, 1]}).raise_for_status()
            assert best(two, "明天会下雨吗") != "明天会下雨吗"
            assert best(two, many[0]) != many[0]
            assert file.read_bytes() == built

            postgres.stop()
            try:
                assert one.get("/health").status_code == 503
                assert two.post("/query", json={"text": "问"}).status_code == 503
            finally:
                postgres.start()
            two.post("/add", json={"texts": ["后天会下雪吗"]}).raise_for_status()
            assert best(one, "后天会下雪吗") == "后天会下雪吗"
    assert PASSWORD not in one.log.read_text() + two.log.read_text()

"""A file that has grown is read on from its bookmark, with the result of reading it whole."""

import random
from contextlib import closing
from pathlib import Path

import pytest

import dedup
from dedup import InputError, Layout, ingest
from dedup.files.formats import read_document
from dedup.ingest import read_source
from dedup.store import open_database
from tests.conftest import on_both_databases, sql, write

LINES = [
    "问题",
    "用户问",
    "怎么退款",
    "怎么退款？",
    "怎么开票##如何开票",
    "##",
    "1\t怎么注销",
    " ",
    "",
]
BREAKS = ["\n", "\n", "\r\n", "\r", ""]
LAYOUTS = [Layout(), Layout(header=True), Layout(header=False), Layout(split="##")]


def records(db):
    with closing(open_database(db)) as database, database.read() as reader:
        rows = [row for block in reader.all_texts() for row in block]
        found = {each.id: each.record for each in reader.records(row.id for row in rows)}
        return [(row.normal, found[row.id]) for row in rows]


def read_on(file, since):
    source = read_source("log", read_document(file, Layout()), Layout(), {}, since)
    return source.questions.rows, source.bookmark, source.since is not None


def outcome(index, **options):
    try:
        return index.index_files("log.txt", source="log", **options)
    except InputError as error:
        return str(error)


@on_both_databases
@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_what_whole_readings_give(seed, db, index, monkeypatch):
    chance, text, layout, resumed = random.Random(seed), "", LAYOUTS[seed], []

    def noting(*arguments):
        resumed.append((reading := read_source(*arguments)).since is not None)
        return reading

    monkeypatch.setattr(ingest, "read_source", noting)
    with dedup.Index("whole.db") as whole:
        for each in (index, whole):
            each.add(["怎么充值"])
        for _ in range(60):
            step, held = chance.random(), records(db)[1:]
            if step < 0.1:
                text = text[chance.randrange(len(text) + 1) :]
            elif step < 0.15:
                layout = chance.choice(LAYOUTS)
            elif step < 0.25 and held:
                id = chance.choice(held)[1].id
                assert index.remove(id) == whole.remove(id)
            elif step < 0.3:
                assert index.add(["你好"], source="log") == whole.add(["你好"], source="log")
            elif step < 0.4 and held:
                assert index.remove(source="log") == whole.remove(source="log")
                text = ""
            for _ in range(chance.randrange(3)):
                text += chance.choice(LINES) + chance.choice(BREAKS)
            Path("log.txt").write_bytes(text.encode())
            sql("whole.db", "UPDATE dedup_sources SET bookmark = NULL")
            options = {"layout": layout, "replace": chance.random() < 0.7}
            assert outcome(index, **options) == outcome(whole, **options)
            assert records(db) == records("whole.db")
    assert sum(resumed) >= 10


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_only_the_new_lines_are_read(encoding, ending):
    old = ["", "问题", "怎么修改登录密码", "退款多久到账"]
    _, first, _ = read_on(write("log.txt", *old, encoding=encoding, ending=ending), None)
    file = write("log.txt", *old, "", "问题", "怎么开票", encoding=encoding, ending=ending)
    rows, second, _ = read_on(file, first)
    assert [(row.text, row.line) for row in rows] == [("怎么开票", 7)]
    assert read_on(file, second) == ([], second, True)


def test_a_last_line_that_was_still_being_written_is_read_again(index):
    Path("log.txt").write_text("怎么开票\n怎么退款\n怎么改", "utf-8")
    index.index_files("log.txt")
    index.index_files(write("log.txt", "怎么开票", "怎么退款", "怎么改密码"))
    assert [record.text for _, record in records("dedup.db")][2:] == ["怎么改密码"]


def test_a_new_line_that_is_too_long_is_named_by_its_place_in_the_file(index):
    index.index_files(write("log.txt", "怎么退款", "怎么开票"))
    file = write("log.txt", "怎么退款", "怎么开票", "长" * 2001, "怎么注销")
    for added in (1, 0):
        changes = index.index_files(file)
        assert (changes.added, changes.skipped) == (added, ["log.txt, line 3"])


@on_both_databases
def test_lines_that_another_program_adds_first_are_not_added_twice(db, index, monkeypatch):
    index.index_files(write("log.txt", "怎么退款"))

    def overtaken(*arguments):
        monkeypatch.setattr(ingest, "read_source", read_source)
        with dedup.Index(db) as other:
            assert other.index_files("log.txt").added == 1
        return read_source(*arguments)

    monkeypatch.setattr(ingest, "read_source", overtaken)
    changes = index.index_files(write("log.txt", "怎么退款", "怎么开票"))
    assert changes == dedup.Changes(unchanged=2, records=2)

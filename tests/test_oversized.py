"""Input far beyond the limits is refused in a process that may take little memory."""

import json
import os
import resource
import subprocess
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from tests.conftest import write

MEMORY = 1 << 30


def refusal(file, stdin=None):
    done = subprocess.run(
        [sys.executable, "-m", "dedup_cli", "index", file],
        stdin=stdin,
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # each thread takes memory of its own
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    return done.stderr


def test_a_line_of_a_gigabyte():
    os.truncate(write("huge.txt", "怎么退款"), 1 << 30)
    assert "over 500 MB" in refusal("huge.txt")
    with open("huge.txt", "rb") as file:  # noqa: PTH123
        assert "line 2 is over 4 MB" in refusal("-", file)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.txt", lambda: "a\n" * 11_000_000, "10,000,000 rows"),
        ("wide.csv", lambda: "问题" + ",a" * 20_000 + "\n怎么退款", "16,384 columns"),
        ("deep.json", lambda: "[" * 100_000, "nested over 50"),
        ("deep.json", lambda: "[" * 50_000_000, "over 4 MB"),
        ("deep.jsonl", lambda: ('{"q":' + "[" * 500 + "]" * 500 + "}\n") * 2, "nested over 50"),
        ("keys.json", lambda: json.dumps([{str(n): "问"} for n in range(10_000)]), "cells"),
    ],
)
def test_text_of_a_monstrous_shape(name, content, message):
    assert message in refusal(write(name, content()))


def test_a_workbook_that_unpacks_to_too_much():
    with (
        zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(510):
            member.write(b" " * (1 << 20))
    assert "once unpacked, is over 500 MB" in refusal("bomb.xlsx")


@pytest.mark.parametrize("kind", ["a stray cell", "one text many times"])
def test_a_workbook_that_is_small_until_it_is_read(kind):
    with xlsxwriter.Workbook("bomb.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "怎么退款")
        if kind == "a stray cell":
            sheet.write("XFD1048576", "。")
        else:
            sheet.write_column("A2", ["问" * 32_000] * 50_000)
    assert "save the table as CSV" in refusal("bomb.xlsx")


def test_a_parquet_file_that_unpacks_to_too_much():
    column = pyarrow.DictionaryArray.from_arrays([0] * 100_000, ["问" * 30_000])
    pyarrow.parquet.write_table(pyarrow.table({"q": column}), "bomb.parquet", store_schema=False)
    assert "once unpacked" in refusal("bomb.parquet")

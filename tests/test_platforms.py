"""What Windows and macOS need, as far as any system can show it."""

import json
import os
import subprocess
import sys

import pytest

import dedup
from dedup_cli.commands import options
from tests.conftest import run, write

ON_WINDOWS = """
import sys, types, typer.core, dedup_cli.app
typer.core.os = types.SimpleNamespace(**vars(typer.core.os) | {"name": "nt"})
dedup_cli.app.run()
"""

AS_ON_MACOS = """
import sys, dedup, dedup.isolation
dedup.isolation.NEEDED = True
with dedup.Index(":memory:") as index:
    index.add(["怎么退款"])
    index.query("如何退款")
steps = set()
try:
    dedup.train(["absent.tsv"], "mine")
except dedup.InputError as error:
    print(error)
done = dedup.train(["-"], "mine", epochs=0.2, progress=lambda step, *_: steps.add(step))
print(done.after.queries > 0, len(steps) > 1, "torch" in sys.modules)
"""


def python(script, *arguments, stdin=None, **environment):
    command = [sys.executable, "-X", "utf8", "-c", script, *arguments]
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", env=os.environ | environment
    )


def test_piped_json_survives_a_reader_with_another_code_page():
    printed = run("score", "怎么退款😀", "如何退款", "--json", PYTHONIOENCODING="cp936").stdout
    assert json.loads(printed.encode().decode("cp936"))["a"] == "怎么退款😀"


def test_what_powershell_turned_into_question_marks_is_refused():
    assert "PowerShell" in run("index", "-", stdin="????\n??????\n", status=1).stderr


def test_no_variable_in_a_question_is_expanded():
    done = python(ON_WINDOWS, "score", "$HOME是什么", "~", "--json", HOME="/somewhere")
    assert [json.loads(done.stdout)[side] for side in "ab"] == ["$HOME是什么", "~"]


def test_wildcards_in_file_names_still_are(monkeypatch):
    write("a.csv"), write("b.csv"), write("[a].csv")
    monkeypatch.setattr(options.sys, "platform", "win32")
    assert options.expanded(["?.csv", "[a].csv", "-"]) == ["a.csv", "b.csv", "[a].csv", "-"]


def test_training_keeps_torch_out_of_a_process_with_faiss_and_faiss_out_of_its_own(many):
    rows = "".join(f"{text},{number % 8}\n" for number, text in enumerate(many[:48]))
    done = python(AS_ON_MACOS, stdin=f"问题,意图\n{rows}", PYTHONPROFILEIMPORTTIME="1")
    assert done.stdout.splitlines() == [
        "There is no file absent.tsv. Check its name and folder.",
        "True True False",
    ], done.stderr[-2000:]
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert imported.count("faiss.loader") == 1


def test_pairs_that_have_both_labels_are_no_traceback(many):
    rows = [
        f"{a}\t{b}\t{label}" for a, b in zip(many[:30], many[30:], strict=False) for label in "01"
    ]
    with pytest.raises(dedup.InputError, match="both labels"):
        dedup.train([write("pairs.tsv", *rows)], "mine")

"""The commands, as processes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

import dedup
from dedup_cli.console import for_commands
from tests.conftest import EXAMPLES, run, run_json, sql, write


def test_the_json_of_the_main_path(corpus):
    write("corpus.txt", *corpus)
    assert run_json("index", "corpus.txt")[0]["added"] == len(corpus)
    (answer,) = run_json("query", "怎么修改密码", "-k", 2)
    record = {"id": 1, "text": "怎么修改密码", "source": "corpus.txt", "line": 1}
    assert answer["query"] == "怎么修改密码"
    assert answer["matches"][0] == {**record, "score": 1, "duplicate": True}
    assert len(answer["matches"]) == 2
    answers = run_json("query", "--file", "corpus.txt", "--no-rerank")
    assert [answer["query"] for answer in answers] == corpus
    groups = run_json("find-duplicates", "--threshold", 0.85)
    (group,) = [group for group in groups if group["keep"] == record]
    assert "如何修改密码？" in [match["text"] for match in group["duplicates"]]
    assert run_json("score", "怎麼", "怎么") == [{"a": "怎麼", "b": "怎么", "score": 1}]
    assert run_json("remove", 1)[0]["removed"] == 1
    assert run_json("status")[0]["sources"] == {"corpus.txt": len(corpus) - 1}


def test_standard_input_appends_and_the_environment_names_the_index():
    for expected in (1, 2):
        assert (
            run_json("index", "-", stdin="怎么退款\n", DEDUP_DB="mine.db")[0]["records"] == expected
        )
    assert "<stdin>" in run("status", "--db", "sqlite:///mine.db").stdout


def test_tables_align_chinese_mark_duplicates_and_highlight_differences(index):
    index.add(["如何修改密码", "iPhone 怎么截图"])
    lines = run("query", "怎么修改密码", LC_ALL="C", PYTHONIOENCODING="ascii").stdout.splitlines()
    assert ["duplicate" in line for line in lines] == [False, True, False]
    assert {cell_len(line.split("<api>")[0]) for line in lines[1:]} == {lines[0].index("Place")}
    coloured = run("query", "怎么修改密码", FORCE_COLOR="1", TERM="xterm").stdout
    assert "\x1b[1;33m如何\x1b[0m修改密码" in coloured


def test_text_is_never_markup_or_a_control_code(index):
    index.add(["[/red]\x1b]0;标题\x07怎么退款:smile:\x9b"] * 2)
    assert "[/red]\\x1b]0;标题\\x07怎么退款:smile:\\x9b ×2" in run("find-duplicates").stdout
    assert not {"\x1b", "\x9b"} & set(run("find-duplicates", "--json").stdout)
    assert "\x1b" not in run("index", "\x1b[31m.txt", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["index", "absent.txt"], "There is no file absent.txt"),
        (["query", "怎么退款"], "dedup index FILE"),
        (["query", " "], "The query is empty"),
        (["query"], "--file"),
        (["find-duplicates", "--threshold", "85"], "from 0 to 1"),
        (["find-duplicates", "--output", "groups.pdf"], ".xlsx"),
        (["score", "甲", "乙", "--model", "absent"], "no model at absent"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(arguments, message):
    done = run(*arguments, status=1)
    assert message in done.stderr
    assert (done.stdout, list(Path().iterdir())) == ("", [])


def test_the_library_names_its_arguments_and_the_commands_their_options(index):
    unclear = write("a.csv", "问题,标准问", "怎么退款,如何退款")
    with pytest.raises(dedup.InputError, match=r"with `Layout\.columns`"):
        index.index_files(unclear)
    assert "with --column." in run("index", unclear, status=1).stderr
    index.add(["怎么退款"])
    assert "with --force." in run("find-duplicates", "-o", unclear, status=1).stderr
    sql("dedup.db", "UPDATE dedup_settings SET value = 'gone' WHERE key = 'model_location'")
    assert "`dedup index --model bundled`" in run("query", "问", status=1).stderr


def test_the_library_names_no_option_and_the_commands_use_only_its_public_names():
    root = EXAMPLES.parent
    sources = {
        p: p.read_text("utf-8") for f in ("dedup", "indexer") for p in (root / f).rglob("*.py")
    }
    options = re.findall(r"(?<=\s)--[a-z-]+", "".join(sources.values()))
    assert set(options) == {"--help", "--head"}  # Ray's
    del sources[root / "dedup/cleaning/frames.py"]  # No command takes a list or a frame.
    library = re.sub(r"{\w+}", "name", "".join(sources.values()))
    assert not re.search(r"`(Layout\.|Index(\.\w+)?\(|\w+=)", for_commands(library))
    commands = "".join(path.read_text("utf-8") for path in (root / "cli").rglob("*.py"))
    assert not re.search(r"(from|import) dedup(\.|_indexer)", commands)
    assert {"Index", "train", "__version__"} <= set(dir(dedup))
    assert run("--version").stdout.strip() == dedup.__version__


def test_a_suggested_command_quotes_a_name_that_needs_it():
    for name, typed in {"问答.txt": "问答.txt", "faq (1).txt": "'faq (1).txt'"}.items():
        assert (
            for_commands(f"`Index.remove(source={name!r})`") == f"`dedup remove --source {typed}`"
        )


def test_check_can_fail_on_a_duplicate(index):
    index.add(["怎么申请退款"])
    run("check", write("new.txt", "明天会下雨吗"), "--fail-on-duplicate")
    leak = write("leak.txt", "如何申请退款")
    assert run_json("check", leak, "--fail-on-duplicate", status=3)[0]["verdict"] == "duplicate"


def test_a_closed_pipe_is_quiet(index):
    index.add(["怎么退款"] * 5000)
    command = [sys.executable, "-m", "dedup_cli", "find-duplicates", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def imported_by(*arguments):
    lines = run(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy_and_queries_need_no_torch(index):
    assert not imported_by("--help") & {"numpy", "sqlalchemy", "onnxruntime", "faiss", "rjieba"}
    index.add(["怎么退款"])
    modules = imported_by("query", "如何退款")
    assert "onnxruntime" in modules
    assert not modules & {"torch", "onnx", "pyarrow", "rjieba"}


def test_a_missing_extra_is_named():
    write("torch.py", "raise ModuleNotFoundError(name='torch')")
    assert ".[train]" in run("train", "pairs.tsv", "--output", "mine", status=1).stderr


def test_the_example_script():
    script = [sys.executable, "-X", "utf8", EXAMPLES / "quick_start.py"]
    printed = subprocess.run(script, capture_output=True, encoding="utf-8", check=True).stdout
    assert "怎么修改密码" in printed
    assert "['怎么开发票', '怎么注销账号']" in printed

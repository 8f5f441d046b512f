"""Messages, progress bars, columns and JSON. Users' text is never markup or a control code."""

import codecs
import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

import dedup
from dedup import Progress

out = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
err = Console(highlight=False, markup=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(\w:/+[^\s:/@]*:)\S+(?=@)|([?&]password=)[^\s&]+")
_SPELLINGS = {
    r"Index\(model='?(.*?)'?\)\.index_files\(\)": r"`dedup index --model \1`",
    r"Index\.index_files\(\)": "`dedup index FILE`",
    r"Index\.status\(\)": "`dedup status`",
    r"Index\.verdicts\(\)": "`dedup verdict list`",
    r"Layout\.header": "--header or --no-header",
    r"Index\.remove\(source='([\w./-]+)'\)": r"`dedup remove --source \1`",
    r"Index\.remove\(source=(.*?)\)": r"`dedup remove --source \1`",  # It needs its quotes.
    r"(clean|train)\(\)": r"`dedup \1`",
    r"Layout\.(\w+)_columns?": r"--\1-column",
    r"Layout\.(\w+?)s?": r"--\1",
    "overwrite=True": "--force",
    "(db|dev|model|replace|source|teacher)=(?:True)?": r"--\1",
    "(device|model)='(.*?)'": r"--\1 \2",
}
_WIDEST_PADDING = 50

T = TypeVar("T")

# json leaves these as they are, though terminals obey them and some readers break lines at them.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim")


@dataclass
class _Settings:
    language: dedup.Language = "en"
    ascii_json: bool = False


settings = _Settings()


def set_up() -> None:
    # PowerShell reads a pipe in the system's code page, such as cp936, whatever it is sent.
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    settings.ascii_json = not sys.stdout.isatty() and (sys.platform == "win32" or not is_utf8)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    log = logging.getLogger("dedup")
    log.setLevel(logging.INFO)
    log.handlers = [_Messages()]


def tell(message: str, style: str = "") -> None:
    """On standard error."""
    message = for_commands(without_passwords(dedup.translate(message, settings.language)))
    err.print(Text("\n".join(map(visible, message.split("\n"))), style))


def say(message: str) -> None:
    """A result in words, on standard output."""
    out.print(cell(for_commands(dedup.translate(message, settings.language))))


def label(english: str) -> str:
    """One of the terminal's own words, which users' text must never be taken for."""
    return dedup.translate(english, settings.language, "terminal")


def for_commands(message: str) -> str:
    """The library's messages name its arguments and methods. These are the commands' own."""
    for pattern, replacement in _SPELLINGS.items():
        message = re.sub(f"`{pattern}`", replacement, message)
    return message


def without_passwords(message: str) -> str:
    """For a URL that was given in the wrong place."""
    return _PASSWORD.sub(r"\1\2***", message)


def visible(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def cell(value: object, style: str = "", width: int | None = None) -> Text:
    text = Text(visible("" if value is None else str(value).strip()), style)
    if width is not None:
        text.truncate(width, overflow="ellipsis")
    return text


def print_table(header: Sequence[str], rows: Sequence[Sequence[Text] | Text]) -> None:
    """A lone Text is a line of its own. An empty column is left out, and no cell is cut."""
    header = list(map(label, header))
    body = [row for row in rows if not isinstance(row, Text)]
    widths = {
        i: max(len(name), min(widest, _WIDEST_PADDING))
        for i, name in enumerate(header)
        if (widest := max((cell_len(row[i].plain) for row in body), default=0))
    }
    lines = []
    for row in [[Text(name, "bold") for name in header], *rows] if body else rows:
        line = row if isinstance(row, Text) else Text()
        for i, width in () if isinstance(row, Text) else widths.items():
            line.append(row[i]).append(" " * (2 + max(0, width - cell_len(row[i].plain))))
        line.rstrip()
        lines.append(line)
    for start in range(0, len(lines), 1000):
        out.print(Text("\n").join(lines[start : start + 1000]))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on standard error, for whichever step is running, if that is a terminal."""
    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(
        *columns,
        bars.TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not err.is_terminal,
    ) as display:
        task = display.add_task("", visible=False)

        def show(step: str, done: int, total: int) -> None:
            step = label(step)
            if step != display.tasks[0].description or done < display.tasks[0].completed:
                display.reset(task, description=step)
            display.update(task, completed=done, total=total, visible=done < total)

        yield show


def print_json(results: Iterable[Any]) -> None:
    for result in results:
        line = json.dumps(dedup.as_json(result), ensure_ascii=settings.ascii_json)
        print(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line))
    sys.stdout.flush()  # so that a closed pipe shows here, where it is handled quietly


@dataclass(frozen=True)
class Output:
    """Made before the work, so that a report which cannot be written stops it early."""

    as_json: bool
    report: Path | None
    force: bool
    inputs: Sequence[str | None]
    language: dedup.Language = "en"
    threshold: float | None = None  # for the report to state

    def __post_init__(self) -> None:
        if self.report is not None:
            dedup.check_output(self.report, overwrite=self.force, inputs=filter(None, self.inputs))

    def deliver(self, kind: type[T], results: list[T], show: Callable[[list[T]], None]) -> None:
        if self.report is not None:
            dedup.write_report(
                self.report,
                kind,
                results,
                threshold=self.threshold,
                language=self.language,
                overwrite=self.force,
            )
            tell(f"Wrote {self.report}.")
        if self.as_json:
            print_json(results)
        elif self.report is None:
            show(results)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def open_index(db: str, model: str | None, device: dedup.Device) -> Iterator["dedup.Index"]:
    with (
        redirect_stdout(sys.stderr),  # Ray and the hub's libraries print among our results
        progress_bar() as progress,
        dedup.Index(db, model=model, device=device, must_exist=True, progress=progress) as index,
    ):
        yield index

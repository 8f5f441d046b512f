"""Text as lines, as lines labelled 问： and 答：, or as CSV.

The delimiter is the one that gives a header or even rows.
"""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from dedup.errors import InputError
from dedup.files import column_names
from dedup.files.table import Grid, Line
from dedup.text import is_blank

log = logging.getLogger("dedup")

LINE_BREAK = re.compile("\r\n|\r|\n")
NO_DELIMITER = "\0"
_SAMPLE_ROWS = 200

csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))

_FORMULA = re.compile(r"'*[-=+@\t\r]")
_LABEL = r"\s*(?:\d+[.、)]\s*)?(?:(?:{0})\s*\d*\s*[:：]|【(?:{0})\d*】[:：]?)"
_ASKED = re.compile(_LABEL.format("问题?|問題?|提问|Q|Question"), re.IGNORECASE)
_ANSWERED = re.compile(_LABEL.format("答案?|回答|解答|A|Answer"), re.IGNORECASE)
_ANSWERED_IN_LINE = re.compile(r"(?:答案?|(?<![A-Za-z])A)[:：]")
_SIGNED_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Not `splitlines`, which also breaks at characters that editors do not count."""
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    return [(number, line) for number, line in lines if not is_blank(line)]


def read_labelled_lines(text: str) -> Grid | None:
    """Questions after 问： and answers after 答：, or None for other text. A title may lead."""
    if not any(_ASKED.match(line) for _, line in numbered_lines(text[:5000])[:5]):
        return None
    rows: list[tuple[int, list[str], list[str]]] = []  # the first line, and those of both parts
    last_lines, unlabelled = {}, []
    for number, line in numbered_lines(text):
        if label := _ASKED.match(line):
            question, *answer = _ANSWERED_IN_LINE.split(line[label.end() :], 1)
            rows.append((number, [question], answer))
        elif rows and (label := _ANSWERED.match(line)):
            rows[-1][2].append(line[label.end() :])
        elif rows:
            (rows[-1][2] or rows[-1][1]).append(line)
            unlabelled.append(line)
        last_lines[len(rows)] = number
    # In a list of questions, a few may happen to begin with such a word.
    is_list = len(unlabelled) > len(rows) and column_names.mostly_ask(unlabelled)
    if is_list or sum(bool(answer) for *_, answer in rows) < len(rows) / 2:
        return None
    lines = [
        Line(first, ["\n".join(part).strip() for part in parts], extra_lines=last_lines[n] - first)
        for n, (first, *parts) in enumerate(rows, 1)
    ]
    return Grid(lines, keys=["问题", "答案"])


def is_table(text: str) -> bool:
    """Whether a text file is really a table: by its header, or by its tabs."""
    first = numbered_lines(text[:1000])[:1]
    if any(sum(map(column_names.is_column_name, re.split("[,;|]", n))) > 1 for _, n in first):
        return True
    rows = _sample(text, "\t")
    parted = sum(sum(not is_blank(cell) for cell in row) > 1 for row in rows)
    return _is_faq(rows) or (len(rows) > 1 and parted > len(rows) / 2 and _is_table(rows, ()))


def _is_faq(rows: list[list[str]]) -> bool:
    """A question and its answer in each row, but for lines that only continue an answer."""
    asking = [row for row in rows if column_names.asks(row)]
    pairs = [row for row in asking if len(row) == 2 and column_names.asks(row[:1])]
    has_answers = not column_names.mostly_ask([answer for _, answer in pairs])
    return has_answers and len(pairs) > max(1, len(asking) * 0.7)


def read_delimited(text: str, file: str, wanted: Sequence[str], tabs: bool) -> Grid:
    """`wanted` holds the columns that the user named. `tabs` says which kind the name promises."""
    delimiter: str | None
    if declared := re.match(r"sep=(.)(?=\r|\n)", text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _find_delimiter(text, wanted, "\t" if tabs else "\t;,|")
    if delimiter is None and tabs:
        delimiter = "\t" if "\t" in text else _find_delimiter(text, wanted, ";,|")
    lines = _split(text, delimiter or NO_DELIMITER, file, tabs or delimiter == "\t")
    return Grid(_with_loose_lines_joined(lines, file), delimiter=delimiter or "")


def _with_loose_lines_joined(lines: list[Line], file: str) -> list[Line]:
    """RAGFlow writes an answer's further lines as they are, without a delimiter or quotes."""
    if {len(line.values) for line in lines} != {1, 2}:
        return lines
    pairs = [line for line in lines if len(line.values) == 2]
    has_header = column_names.matching(pairs[0].values, column_names.ANSWER) == [1]
    if not (has_header or _is_faq([line.values for line in lines[:_SAMPLE_ROWS]])):
        return lines
    first, joined, loose = pairs[0].number + has_header, list[Line](), []
    for line in lines:
        follows_answer = joined and joined[-1].number >= first and len(joined[-1].values) == 2
        if follows_answer and len(line.values) == 1 and not column_names.asks(line.values):
            number, (question, answer), *_ = joined[-1]
            values = [question, f"{answer}\n{line.values[0]}"]
            joined[-1] = Line(number, values, extra_lines=line.number + line.extra_lines - number)
            loose.append(line.number)
        else:
            joined.append(line)
    if loose:
        log.warning(
            f"{file}: lines with one cell were read as part of the answer above them "
            f"({len(loose):,} in all, the first in line {loose[0]})."
        )
    return joined


def _find_delimiter(text: str, wanted: Sequence[str], candidates: str) -> str | None:
    """None for a single column, whose questions may well contain commas."""
    samples = {delimiter: _sample(text, delimiter) for delimiter in candidates}
    asked = column_names.given_by_name(wanted)

    def names_in(row: list[str]) -> int:
        return sum(
            column_names.is_column_name(cell) or column_names.fold(cell) in asked for cell in row
        )

    for delimiter, rows in samples.items():
        for place, row in enumerate(rows[:20]):
            if len(row) > 1 and names_in(row) >= (2 if place > 2 or column_names.asks(row) else 1):
                return delimiter
    if any(names_in([line]) for _, line in numbered_lines(text[:1000])[:3]):
        return None
    return next((d for d, r in samples.items() if _is_table(r, wanted) or _is_faq(r)), None)


def _is_table(rows: list[list[str]], wanted: Sequence[str]) -> bool:
    # A title or two may stand above the table.
    starts = (i for i, row in enumerate(rows[:3]) if len(row) > 1 or column_names.asks(row))
    body = rows[next(starts, 0) :]
    if not body or len(body) <= len(rows) / 2:
        return False
    width, count = Counter(map(len, body)).most_common(1)[0]
    if width > 1 and count >= 0.9 * len(body):
        return True
    parted = sum(len(row) > 1 for row in body) >= 0.9 * len(body)
    return parted and (bool(wanted) or all(column_names.is_number(row[0]) for row in body[1:]))


def _sample(text: str, delimiter: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=delimiter)
    return list(islice((row for row in rows if not is_blank("".join(row))), _SAMPLE_ROWS))


def _split(text: str, delimiter: str, file: str, quotes_are_rare: bool) -> list[Line]:
    """Quotes count only when all of them are in order. A stray one would swallow rows."""
    plain = [Line(number, line.split(delimiter)) for number, line in numbered_lines(text)]
    plain = [line for line in plain if not is_blank("".join(line.values))]
    if '"' not in text:
        return plain
    uniform = len({len(line.values) for line in plain}) == 1
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=delimiter in ",;",
    )
    quoted, start = [], 1
    try:
        for cells in reader:
            if not is_blank("".join(cells)):
                quoted.append(Line(start, cells, extra_lines=reader.line_num - start))
            start = reader.line_num + 1
    except csv.Error as error:
        if uniform or quotes_are_rare:
            return plain
        raise InputError(
            f"{file}, line {start} has a stray quote ({error}). Mend it, or save the file as xlsx."
        ) from error
    reshaped = [len(line.values) for line in quoted] != [len(line.values) for line in plain]
    return plain if quotes_are_rare and uniform and reshaped else quoted


def guard(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell

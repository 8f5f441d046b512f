"""What people call their columns."""

import re
import unicodedata
from collections.abc import Iterable

from dedup.text import normalise

Kind = re.Pattern[str]

STANDARD = re.compile(
    r"标准问[题法句]?|标问|主问[题法]?|知识标题|(standard|canonical|main|std)(question|query|q)"
)
QUESTION = re.compile(
    r"(用户|客户|访客|常见|原始|咨询)?(问题|提问|问句)(内容|描述|标题|文本)?|(用户|客户)问|问"
    r"|(user|customer)?(questions?|query|queries)(text)?|q"
)
SIMILAR = re.compile(
    r"((相似|扩展|其他|类似|同义|用户)问[题法句]?|问法|similar(questions?|q)?"
    r"|(phrasing|variant|paraphrase|alternative)s?)[0-9一二三四五六七八九十]*"
)
TEXT = re.compile(r"标题|文本|句子|语句|内容|title|sentence|text|content|utterance")
ANSWER = re.compile(
    r"(标准|参考|客服|默认)?(答案|回答|回复|答复|解答)(内容|文本)?|答"
    r"|(standard)?(answers?|reply|response)(text)?|a"
)
ANSWER_LIKE = re.compile(r".*(答|回复|话术|answer|reply|response).*")
LABEL = re.compile(r"标签|是否(重复|相同|相似)|labels?|verdict|same|(is)?duplicate")
SIDE = re.compile(r"(问题|问句|句子|文本|question|query|sentence|sent|text|q|s)?[12ab]")
_OTHER = re.compile(r"(问题|知识)?(id|编号|序号|分类|类别|类型)|意图|备注|category|intent|entry")
_KINDS = STANDARD, QUESTION, SIMILAR, TEXT, ANSWER, LABEL, SIDE, _OTHER

# Words that make a cell a question rather than a column's name.
ASKS = re.compile(r"[吗呢嘛么啥咋哪几?？]|如何|怎样|多[少久大长]|(?i:\b(how|what|why|where|can)\b)")
_REMARK = re.compile(r"(?<=.)[(\[【].*", re.DOTALL)


def fold(name: str) -> str:
    """The same for 问题, *問題（必填） and 问题:."""
    bare = _REMARK.sub("", unicodedata.normalize("NFKC", name[:100]))
    return re.sub(r"[\W_]", "", normalise(bare.encode(errors="replace").decode()))


def is_column_name(cell: str) -> bool:
    name = fold(cell)
    return not name.isdigit() and any(kind.fullmatch(name) for kind in _KINDS)


def given_by_name(columns: Iterable[str]) -> set[str]:
    """Folded, and without those that the user gave by number."""
    return {fold(column) for column in columns if not column.isdecimal()}


def asks(cells: Iterable[str]) -> bool:
    return any(map(ASKS.search, cells))


def matching(names: list[str], kind: Kind) -> list[int]:
    return [column for column, name in enumerate(names) if kind.fullmatch(fold(name))]


def is_number(cell: str) -> bool:
    """A number, date or time: nothing that could be a question or a column's name."""
    return re.fullmatch(r"[\s.+-]*\d[\d\s.,:/+%TZ-]*", cell) is not None

"""What people call their columns."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from dedup.text import normalise

Kind = re.Pattern[str]

STANDARD = re.compile(
    r"标准问[题法句]?|标问|主问[题法]?|知识标题|(standard|canonical|main|std)(question|query|q)"
)
QUESTION = re.compile(
    r"(用户|客户|访客|常见|原始|咨询)?(问题|提问|问句)(内容|描述|标题|文本)?|(用户|客户)问|问"
    r"|(user|customer)?(questions?|query|queries)(text|list)?|q"
)
SIMILAR = re.compile(
    r"((相似|扩展|其他|类似|同义|用户)问[题法句]?|问法|similar(questions?|q)?"
    r"|(phrasing|variant|paraphrase|alternative)s?)[0-9一二三四五六七八九十]*"
)
NEGATIVE = re.compile(r"(反例|负例|排除).*|negative.*")
TITLE = re.compile(r"标题|title|post|prompt|instruction")
BODY = re.compile(r"(分段|知识)?内容|正文|(section|paragraph)?content")
TEXT = re.compile(rf"{TITLE.pattern}|文本|句子|语句|内容|sentence|text|content|utterance")
ANSWER = re.compile(
    r"(标准|参考|客服|默认|机器人)?(答案|回答|回复|答复|解答)(内容|文本|列表)?|答"
    r"|(standard|bot)?(answers?|reply|replies|responses?)(text|list)?|a"
)
ANSWER_LIKE = re.compile(r"(?!是否).*(答|回复|话术|answer|reply|response).*")
LABEL = re.compile(r"标签|是否(重复|相同|相似)|labels?|verdict|same|(is)?duplicate")
SIDE = re.compile(r"(问题|问句|句子|文本|question|query|sentence|sent|text|q|s)?[12ab]")
COUNT = re.compile(r"(提问|咨询|出现|搜索)?(次数|频次|频数)|数量|count|freq(uency)?|times|hits")
_OTHER = re.compile(
    r"(问题|知识)?(id|编号|序号|分类|类别|类型)|意图|备注|category|intent|entry|messages|conversations"
)
_KINDS = STANDARD, QUESTION, SIMILAR, TEXT, ANSWER, LABEL, SIDE, _OTHER

# What a question is about, or how it is filed. It is content even where it is a number or an id.
SUBJECT = re.compile(
    r".*(标签|分类|类别|类目|意图|产品|商品|型号|机型|版本|租户|门店|价格|金额|费用|电话$|结果|情感)"
    r"(id|编号|编码|代码|名称?|线|号)?"
    r"|.*(label|tag|category|class|intent|product|model|version|tenant|scope|price|target)s?(id)?"
    r"|.*(sentiment|image|audio|video)s?(id)?|(选项|option)?[a-f]"
)
# Which row it is, who asked, and by which channel.
BOOKKEEPING = re.compile(
    r".*(编号|序号|流水号?|单号|账号|工号|手机号|渠道|(创建|更新|修改|提交|录入|操作)人)"
    r"|(用户|客户|访客|会员|提问[人者]|坐席)(名称?|昵称|姓名)?|昵称|姓名|来源|终端|会话"
    r"|(user|customer|visitor|asker|author|agent)(name)?|nickname|channel|source|session|ip"
    r"|(creat|updat)edby|uu?id|guid|idx|index|row|n|no|num(ber)?|seq|行号|unnamed0"
)
_ID = re.compile(r"(?i:(?<![a-z])id)$|(?<=[a-z])I[dD]$")
_ID_WORD = re.compile(r"(row|doc|q|question|user|session|message|conversation)id")

# Words that make a cell a question rather than a column's name.
ASKS = re.compile(r"[吗呢嘛么啥咋哪几?？]|如何|怎样|多[少久大长]|(?i:\b(how|what|why|where|can)\b)")
_REMARK = re.compile(r"(?<=.)[(\[【].*", re.DOTALL)
_ONE_A_LINE = re.compile(r"[一每]行一|换行|per line")


@lru_cache(1024)
def fold(name: str) -> str:
    """The same for 问题, *問題（必填） and 问题:."""
    bare = _REMARK.sub("", unicodedata.normalize("NFKC", name[:100]))
    return re.sub(r"[\W_]", "", normalise(bare.encode(errors="replace").decode()).casefold())


def is_a(kind: Kind, name: str) -> bool:
    return kind.fullmatch(fold(name)) is not None


def is_column_name(cell: str) -> bool:
    return not fold(cell).isdigit() and any(is_a(kind, cell) for kind in _KINDS)


def is_bookkeeping(name: str) -> bool:
    return is_a(BOOKKEEPING, name) or is_a(_ID_WORD, name) or bool(_ID.search(name.strip()))


def stated_separator(name: str) -> str | None:
    """Templates say in the header what parts the phrasings of a cell: 问题（一行一个）."""
    stated = re.search(r"##|&&&|\|\|", name)
    return stated[0] if stated else "\n" if _ONE_A_LINE.search(name) else None


def given_by_name(columns: Iterable[str]) -> set[str]:
    """Folded, and without those that the user gave by number."""
    return {fold(column) for column in columns if not column.isdecimal()}


def asks(cells: Iterable[str]) -> bool:
    return any(map(ASKS.search, cells))


def mostly_ask(cells: Collection[str]) -> bool:
    return sum(ASKS.search(cell) is not None for cell in cells) > len(cells) / 2


def matching(names: list[str], kind: Kind) -> list[int]:
    return [column for column, name in enumerate(names) if is_a(kind, name)]


def is_number(cell: str) -> bool:
    """A number, date or time: nothing that could be a question or a column's name."""
    return re.fullmatch(r"[\s.+-]*\d[\d\s.,:/+%TZ年月日时分秒-]*([eE][+-]\d+)?", cell) is not None


def in_one_series(a: str, b: str) -> bool:
    """Whether two cells are codes that differ only by their numbers, as Q1 and Q2 do."""
    shape = re.sub(r"\d+", "0", a)
    return a.isascii() and "0" in shape and shape == re.sub(r"\d+", "0", b)

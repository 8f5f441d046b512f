"""Text normalisation (NFKC, case folding, OpenCC), the limits on a text, and word segmentation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

import opencc

from dedup.config import MAX_LENGTH, MAX_NAME
from dedup.errors import InputError, TooLongError
from dedup_indexer.records import Row

# Spaces, controls, zero-width and direction marks, variation selectors and byte order marks.
_INVISIBLE = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]+"
)
_HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CHINESE, _OTHER_LETTER = re.compile(f"[{_HAN}]"), re.compile(rf"[^\W\d_{_HAN}]")
_EXPONENT = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹])")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Forms used in Taiwan and Hong Kong that t2s leaves, since simplified text has them too.
_REGIONAL = str.maketrans("著帐妳", "着账你")
# PDFs use radicals for the characters that they look like. NFKC folds only the Kangxi block, and
# gives 靑 for 青. The others are Unicode's Equivalent_Unified_Ideograph.
_RADICALS = str.maketrans(
    "⺁⺂⺃⺄⺅⺆⺈⺉⺊⺋⺌⺍⺎⺏⺐⺒⺓⺔⺕⺖⺗⺘⺙⺛⺜⺝⺞⺟⺠⺡⺢⺣⺤⺥⺦⺧"
    "⺨⺩⺫⺬⺭⺯⺰⺱⺲⺳⺴⺶⺹⺺⺻⺼⺾⺿⻀⻁⻂⻃⻄⻅⻆⻈⻉⻋⻌⻍⻎⻏⻐⻑⻒⻓"
    "⻔⻖⻗⻘⻙⻚⻛⻜⻝⻟⻠⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳靑",
    "厂乛乚乙亻冂刀刂卜㔾小小兀尣尢巳幺彑彐忄心扌攵旡日月歺母民氵氺灬爫爫丬牛"
    "犭王目示礻糹纟罓罒㓁冗羊耂肀聿肉艹艹艹虎衤覀西见角讠贝车辶辶辶邑钅長镸长"
    "门阝雨青韦页风飞食飠饣马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟青",
)
_IDLE_SPACE = re.compile(r" (?:(?<![0-9] )|(?![0-9]))")
# A fence, or a line that opens a block before an indented one.
_CODE = re.compile(r"^```|[:{(\[][ \t]*\r?\n[ \t]+\S", re.MULTILINE)
_CLOSING_MARKS = "?!.,;~。、"


def normalise(text: str) -> str:
    """Fold case, width, spacing, radicals, traditional characters and closing punctuation.

    One space stays between digits, and between foreign words for the models that need it.
    Code keeps its case, lines and indentation, and no other normalised text has a line break.
    """
    if is_code(text):
        return _normalise_code(text)
    text = _EXPONENT.sub("^", text)  # or 10² would become 102
    words = unicodedata.normalize("NFKC", text).casefold().translate(_RADICALS).split()
    text = " ".join(filter(None, (_INVISIBLE.sub("", word) for word in words)))
    if len(words) > 1 and not is_foreign(text):
        text = _IDLE_SPACE.sub("", text)
    text = _simplifier().convert(text).translate(_REGIONAL)
    return text.rstrip(_CLOSING_MARKS + " ") or text


def is_code(text: str) -> bool:
    return "\n" in text.strip() and _CODE.search(text) is not None


def _normalise_code(text: str) -> str:
    lines = [line.expandtabs(4).rstrip() for line in text.replace("\0", "").splitlines()]
    # As tabs, since spaces count for nothing later on.
    return "\n".join("\t" * (len(n) - len(n.lstrip())) + n.lstrip() for n in lines if n)


@cache
def normalisation_version() -> str:
    """Changes with this file and with OpenCC, so that an index notices any change of the rules."""
    rules = Path(__file__).read_text("utf-8") + opencc.__version__
    return sha256(rules.encode()).hexdigest()[:16]


def are_identical(a: str, b: str) -> bool:
    """Of normalised texts. Spacing counts only between digits, and in code."""
    spaced = " " in a + b and "\n" not in a
    return a == b or (spaced and _IDLE_SPACE.sub("", a) == _IDLE_SPACE.sub("", b))


def is_foreign(text: str) -> bool:
    """Whether it says more in other scripts than in Chinese. Six Latin letters make a word.

    Normalised code counts as foreign, whatever is said around it.
    """
    if "\n" in text:
        return True
    if _OTHER_LETTER.search(text) is None:
        return False
    letters = _OTHER_LETTER.findall(text)
    latin = sum(letter < "\u0250" for letter in letters)
    return latin / 6 + len(letters) - latin > len(_CHINESE.findall(text))


def is_blank(text: str) -> bool:
    return not text or _INVISIBLE.fullmatch(text) is not None


def accept(text: str, place: str) -> str:
    """Normalise a user's text, or say what is wrong with the one at `place`."""
    if not isinstance(text, str):
        raise InputError(f"{place} is {type(text).__name__}, not text.")
    if is_blank(text):
        raise InputError(f"{place} is empty. Give a question.")
    check_unicode(text, place)
    length = len(text.strip())
    if length <= MAX_LENGTH:
        normalised = normalise(text)
        # One ligature can unfold into 18 characters.
        if len(normalised) <= 2 * MAX_LENGTH:
            return normalised
        length = len(normalised)
    raise TooLongError(
        f"{place} has {length:,} characters, and the limit is {MAX_LENGTH:,}. Shorten or split it."
    )


def accept_list(texts: Iterable[str]) -> list[Row]:
    """A row for each text that is not blank, with its place in the list from 1."""
    return [
        Row(text, accept(text, f"Text {line}"), line)
        for line, text in enumerate(texts, 1)
        if not (isinstance(text, str) and is_blank(text))
    ]


def check_scope(scope: str | None, place: str) -> None:
    if scope is not None and (not isinstance(scope, str) or len(scope) > MAX_NAME):
        raise InputError(f"{place}: a scope is text of at most {MAX_NAME} characters.")
    check_unicode(scope or "", place)


def check_unicode(text: str, place: str) -> None:
    if _SURROGATE.search(text):
        raise InputError(f"{place} is not valid Unicode. Save or type it as UTF-8.")


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def cut(text: str) -> list[str]:
    """Joined, the words are the text. rjieba is jieba's method, in a fifth of its time to load."""
    import rjieba  # Importing builds the dictionary, which most runs never need.

    return rjieba.cut(text)


def mark_differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Each word of `text`, and whether `other` lacks it."""
    check_unicode(text + other, "A text")
    known = normalise(other)
    words = cut(text)
    return [(w, any(map(str.isalnum, w)) and normalise(w) not in known) for w in words]

"""Whether two normalised texts disagree on a number: its value, sign, unit, order or operator.

A network compares characters, so 1000 looks like 10000 to it and unlike 一千. These rules parse
the quantities and match them up. One that only one text has is no conflict: it is often incidental.
"""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

Sides = tuple[str, str]

# A line is one dimension. Its units are separated by "|", each after its size in the first.
# A name may stand in several lines, as 分 does for money and for time.
_MEASURES = """
1 元 块 块钱 人民币 rmb ¥ | 0.1 角 毛 | 0.01 分 分钱
1 美元 美金 刀 usd $
1 港元 港币
1 日元 日币
1 欧元 欧 €
1 英镑 镑 £
1 韩元 韩币
1 台币 新台币
1 秒 秒钟 s | 60 分 分钟 min | 3600 小时 钟头 时 h | 86400 天 日 | 604800 周 星期 礼拜
1 月 | 12 年 周年 岁 周岁
1 工作日 天 日
1 点 点钟 时
1 日 号
1 克 g | 0.001 毫克 mg | 500 斤 | 1000 公斤 千克 kg | 1000000 吨 t
1 毫米 mm | 10 厘米 公分 cm | 1000 米 m | 1000000 公里 千米 km
1 平 平米 平方 平方米
1 毫升 ml | 1000 升 l
1 kb | 1024 mb m 兆 | 1048576 gb g | 1073741824 tb t
1 度 °c ° 摄氏度
1 °f 华氏度
1 寸 英寸
1 楼 层
1 次 遍 回
1 人 位 名
1 片 粒 颗
1 级 年级
1 包 袋
1 % 百分之 | 0.1 ‰
1 期 月
"""
_COUNTERS = "折 倍 件 箱 盒 瓶 张 台 套 栋 单元 室 季 集 章 节 页 胎 针 代 星 档 轮 尺 磅"
_SIGNS = """
+ 加 加上 | - − 减 减去 | * × ✕ x 乘 乘以 乘上 | / ÷ 除以 | 除 | ^
| > 大于 | < 小于 | ≥ >= | ≤ <= | ≠ !=
"""


@lru_cache(maxsize=4096)
def value_of(wording: str) -> str:
    plain = wording.replace(",", "")
    if plain.isascii():
        # No float: 3.1 and 3.10 are different versions, and order numbers are long.
        return re.sub(r"^0(?=[1-9]$)|\.0+$", "", plain)
    if plain == "半":
        return "0.5"
    import cn2an

    try:
        return f"{cn2an.cn2an(plain, 'smart'):.15g}"
    except (ValueError, KeyError, OverflowError):
        return plain


def _unit_sizes() -> dict[str, list[tuple[int, Decimal]]]:
    sizes = defaultdict(list)
    lines = [*_MEASURES.strip().split("\n"), *(f"1 {name}" for name in _COUNTERS.split())]
    for dimension, line in enumerate(lines):
        for size, *names in map(str.split, line.split("|")):
            for name in names:
                sizes[name].append((dimension, Decimal(size)))
    return dict(sizes)


def _any_of(wordings: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(wordings, key=len, reverse=True)))


_SIZES = _unit_sizes()
_OPERATORS = {name: names[0] for names in map(str.split, _SIGNS.split("|")) for name in names}
_DIGIT = "零〇一二两三四五六七八九"
_NUMERALS = f"{_DIGIT}十百千万亿"
# These words only start like a unit.
_NO_UNIT = (
    rf"分[0-9{_NUMERALS}]*期|[日月年][息利供化]|时[候间]|周[末期]|包[邮含括月]|号码|人民(?!币)"
)
_UNIT = rf"(?!{_NO_UNIT})(?:{_any_of(_SIZES)})(?<![a-z](?=[a-z]))"
_OPERATOR = _any_of(_OPERATORS)
_ROMAN = "i ii iii iv v vi vii viii ix x".split()
_QUANTITY = re.compile(
    rf"""
    (?P<sign>(?<![0-9a-z){_NUMERALS}])[-−]|负|零下|√|根号)?
    (?P<prefix>百分之|[¥$€£])?
    (?P<number>
        [0-9]+(?:,[0-9]{{3}}(?![0-9]))*(?:\.[0-9]+)*
        (?:[百千万亿]+(?![克米])[0-9]?(?![0-9])|[wk](?![a-z]))?
      | [{_DIGIT}十](?:(?!千[克米])[{_NUMERALS}])*(?:点[{_DIGIT}]+(?![{_NUMERALS}分点]))?
      | 半(?=个?{_UNIT})
      | (?<![a-z])(?:{"|".join(_ROMAN)})(?=[型期级度类代卷])  # NFKC spells Ⅱ as ii
    )
    (?P<factorial>!(?=等于|是多少|的值|=|{_OPERATOR}))?多?
    (?:个(?P<half_before>半)?多?)?
    (?:(?P<unit>{_UNIT})(?P<half>半)?)?
    """,
    re.VERBOSE,
)
_DATE = re.compile(r"(?<![0-9])([12][0-9]{3})([-/.])([01]?[0-9])\2([0-3]?[0-9])(?![0-9])")
_TIME = re.compile(r"(?<![0-9:])([012]?[0-9]):([0-5][0-9])(?![0-9:])")
_DECIMAL_AFTER_UNIT = re.compile(
    r"(?<![0-9.])([0-9]+)([度米块])([0-9]{1,2})(?![0-9.毛角个天次岁小分])"
)
_OPERAND = rf"(?:[0-9]+(?:\.[0-9]+)?[a-z]?|[{_NUMERALS}]+|(?<![a-z])[a-z])(?![a-z])"
_TERM = rf"\(*-?{_OPERAND}\)*"
_FORMULA = re.compile(rf"(?<![0-9{_NUMERALS}(])(?:{_TERM}|(?=[<>≥≤]))(?:(?:{_OPERATOR}){_TERM})+")
_SYMBOL = re.compile(rf"[()]|(?<=[0-9])x(?=[0-9])|(?!x)(?:{_OPERATOR})")
_CHAINED = re.compile(rf"[ ,、:]|\)*(?:{_OPERATOR})\(*")
_CODE = re.compile(r"(?<![a-z])[a-z]{1,4}(?![a-z])\+*|[★☆]+")
_NEEDED = re.compile(f"[0-9a-z{_NUMERALS}半★☆]")  # by every quantity, formula and code
_REPEATS = re.compile(r"(.)\1+")
_UNORDERED = re.compile("[和与跟及或]|还是|vs")


class _Quantity(NamedTuple):
    values: frozenset[str]  # more than one where it can be read in several ways
    amounts: frozenset[tuple[int, str]]  # by dimension; empty where it has no known unit
    number: str
    unit: str
    start: int
    end: int
    vague: bool  # it may be no number: 一 in 一个 or 一下, 二 in 二维码


class _Parsed(NamedTuple):
    text: str
    quantities: list[_Quantity]
    formulas: list[str]


def find_conflict(a: str, b: str) -> Sides | None:
    """What the two texts disagree on, in their own words: ("100元", "100美元")."""
    if not (_NEEDED.search(a) and _NEEDED.search(b)):
        return None
    if a > b:
        sides = find_conflict(b, a)
        return sides and (sides[1], sides[0])
    x, y = _read(a), _read(b)
    if not (x.quantities and y.quantities):
        return _other_operators(x, y) or _other_repeats(a, b)
    partners = _match(x.quantities, y.quantities)
    taken = set(partners.values())
    own_x = [i for i in range(len(x.quantities)) if i not in partners]
    own_y = [j for j in range(len(y.quantities)) if j not in taken]
    return (
        _other_values([x.quantities[i] for i in own_x], [y.quantities[j] for j in own_y])
        or _other_order(x, y, partners)
        or _other_operators(x, y)
        or _longer_series(x, y, own_x, own_y)
        or _other_repeats(a, b)
    )


@lru_cache(maxsize=1 << 15)
def _read(text: str) -> _Parsed:
    text = _DATE.sub(r"\1年\3月\4日", text)
    text = _DECIMAL_AFTER_UNIT.sub(r"\1.\3\2", text)
    text = _TIME.sub(lambda time: f"{time[1]}点{time[2]}分".removesuffix("00分"), text)
    formulas = list(_FORMULA.finditer(text))
    operands = {place for formula in formulas for place in range(*formula.span())}
    quantities: list[_Quantity] = []
    for match in _QUANTITY.finditer(text):
        # In 3月-5月 the dash is no sign.
        follows = bool(quantities) and quantities[-1].end == match.start()
        sign = "" if follows and match["sign"] == "-" else match["sign"] or ""
        quantities.append(_quantity(match, sign, match.start() in operands))
    return _Parsed(text, quantities, [formula[0] for formula in formulas])


def _quantity(match: re.Match[str], sign: str, is_operand: bool) -> _Quantity:
    number, unit = match["number"], match["prefix"] or match["unit"] or ""
    prefix = "√" if sign in ("√", "根号") else "-" if sign else ""
    half = ".5" if match["half"] or match["half_before"] else ""
    suffix = unit if is_operand and unit == "%" else match["factorial"] or ""  # 9+5% is not 9+5
    values = frozenset(prefix + value + half + suffix for value in _values(number, unit))
    sizes = _SIZES.get(unit, ())
    amounts = frozenset((kind, _scaled(value, size)) for kind, size in sizes for value in values)
    is_ordinal = match.string.endswith(tuple("第周期初高"), 0, match.start())
    counts = match.end() > match.end("number") or unit or sign or is_operand or is_ordinal
    vague = len(number) == 1 and not (number.isascii() or counts)
    vague |= (
        number == "一"
        and unit in ("", "点", "次", "块", "人", "回", "片")
        and not (is_ordinal or is_operand)
    )
    wording = sign + (match["prefix"] or "") + number
    ending = match.string[match.end("number") : match.end()]
    return _Quantity(values, amounts, wording, ending, *match.span(), vague)


def _values(number: str, unit: str) -> Iterator[str]:
    if number in _ROMAN:
        yield str(1 + _ROMAN.index(number))
        return
    yield (value := value_of(number.replace("w", "万").replace("k", "千")))
    if unit == "年" and len(value) == 2:
        yield from (f"19{value}", f"20{value}")
    if number.endswith(("w", "k")):  # they may be watts or kelvins
        yield number[:-1]
    if len(number) > 1 and number[-1] in _DIGIT and number[-2] != "十":
        # 一万一年 is mostly ten thousand for a year, and 两三天 is two days or three.
        yield value_of(number[:-1])
        yield value_of(number[-1])


def _scaled(value: str, size: Decimal) -> str:
    try:
        return str((Decimal(value) * size).normalize())
    except InvalidOperation:
        return f"{value}*{size}"


def _match(ours: list[_Quantity], theirs: list[_Quantity]) -> dict[int, int]:
    """Pairs up equal quantities: first those with equal units, then those where one has none."""
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for by_unit in (True, False):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for j, other in enumerate(theirs):
            for key in _keys(other, by_unit, [bool(other.amounts)]):
                waiting[key].append(j)
        for i, own in enumerate(ours):
            if i in partners:
                continue
            # Where both have a known unit, only their amounts count.
            keys = _keys(own, by_unit, [False] if own.amounts else [False, True])
            queues = [waiting[key] for key in keys]
            for queue in queues:
                while queue and queue[0] in taken:
                    queue.popleft()
            if firsts := [queue[0] for queue in queues if queue]:
                partners[i] = min(firsts)
                taken.add(partners[i])
    return partners


def _keys(quantity: _Quantity, by_unit: bool, known_units: list[bool]) -> list[Hashable]:
    """Equal quantities share a key. `known_units` is of the one that is looked up."""
    form = (quantity.unit, quantity.vague) if by_unit else None
    bare = [(value, form, known) for value in quantity.values for known in known_units]
    return [*quantity.amounts, *bare]


def _other_values(ours: list[_Quantity], theirs: list[_Quantity]) -> Sides | None:
    kinds: dict[tuple[str, bool], _Quantity] = {}
    for b in theirs:
        kinds.setdefault((b.unit, b.vague), b)
    for a in ours:
        for b in kinds.values():
            if not (a.vague or b.vague) or a.unit == b.unit != "":
                if a.unit == b.unit:
                    return a.number, b.number
                return a.number + a.unit, b.number + b.unit
    return None


def _other_order(x: _Parsed, y: _Parsed, partners: dict[int, int]) -> Sides | None:
    """Two numbers that change places, unless one takes along the word that says what it is."""
    order = [
        (i, j)
        for i, j in sorted(partners.items())
        if not (x.quantities[i].vague or y.quantities[j].vague)
    ]
    for (i, j), (k, m) in pairwise(order):
        first, second = x.quantities[i], x.quantities[k]
        if j < m or first.values == second.values:
            continue
        if _UNORDERED.search(x.text, first.end, second.start):
            continue
        of_first = _labels(x, i), _labels(y, j)
        of_second = _labels(x, k), _labels(y, m)
        if not any(
            (own[0] & own[1]) - other[0] - other[1]
            for own, other in ((of_first, of_second), (of_second, of_first))
        ):
            return f"{first.number}→{second.number}", f"{second.number}→{first.number}"
    return None


def _labels(parsed: _Parsed, place: int) -> set[tuple[str, object]]:
    quantity, text = parsed.quantities[place], parsed.text
    before = text[max(0, quantity.start - 2) : quantity.start]
    after = text[quantity.end : quantity.end + 2]
    beside = [("before", before), ("before", before[-1:]), ("after", after), ("after", after[:1])]
    words = [(side, word) for side, word in beside if word.isalpha()]
    return {*words, *(("unit", dimension) for dimension, _ in quantity.amounts)}


def _other_operators(x: _Parsed, y: _Parsed) -> Sides | None:
    if x.formulas and y.formulas and _symbols(x.formulas) != _symbols(y.formulas):
        return " ".join(x.formulas), " ".join(y.formulas)
    return None


def _other_repeats(a: str, b: str) -> Sides | None:
    """Short codes that count by repeating a sign: XL and XXL, A+ and A++."""
    ours, theirs = set(_CODE.findall(a)), set(_CODE.findall(b))
    stems = {_REPEATS.sub(r"\1", code): code for code in sorted(theirs - ours)}
    twins = ((code, stems.get(_REPEATS.sub(r"\1", code))) for code in sorted(ours - theirs))
    return next(((code, other) for code, other in twins if other), None)


def _symbols(formulas: list[str]) -> list[str]:
    return [_OPERATORS.get(s, s) for formula in formulas for s in _SYMBOL.findall(formula)]


def _longer_series(x: _Parsed, y: _Parsed, own_x: list[int], own_y: list[int]) -> Sides | None:
    """One more number in a list, as in 1,1,2 against 1,2."""
    for parsed, own in ((x, own_x), (y, own_y)):
        unmatched = set(own)
        for i, (first, second) in enumerate(pairwise(parsed.quantities)):
            if (
                first.unit
                or first.vague
                or second.vague
                or (i in unmatched) == (i + 1 in unmatched)
            ):
                continue
            if _CHAINED.fullmatch(parsed.text, first.end, second.start):
                return _span(x), _span(y)
    return None


def _span(parsed: _Parsed) -> str:
    sure = [each for each in parsed.quantities if not each.vague] or parsed.quantities
    return parsed.text[sure[0].start : sure[-1].end]

"""The numbers in a normalised text, however they are written."""

import re
from functools import lru_cache

_DIGITS = "零〇一二两三四五六七八九十"
_UNITS = (
    "个只件次岁天日号月年周点分秒时期级楼层折元块毛角倍人位名台部张本"
    "条片粒瓶斤克米度寸室星线代季集章节胎类型档轮遍票针门套辆座等"
)

NUMBER = re.compile(
    rf"""
    [0-9]+(?:,[0-9]{{3}}(?![0-9]))*(?:\.[0-9]+)*[百千万亿]*
    # A lone Chinese numeral is a number only by a unit or an ordinal: not in 零钱 or 一下.
    | [{_DIGITS}][{_DIGITS}百千万亿]+(?:点[{_DIGITS}]+(?![{_DIGITS}分]))?
    | [{_DIGITS}]点[{_DIGITS}](?![{_DIGITS}分])
    | [{_DIGITS}半](?=[{_UNITS}]|小时|公[里斤分]|厘米|毫[升克米])
    | (?<=[第周期初高大双])[{_DIGITS}]
    """,
    re.VERBOSE,
)


def find_numbers(text: str) -> dict[str, str]:
    """The value of each number, with its wording: {"3": "三"}."""
    return {value_of(wording): wording for wording in NUMBER.findall(text)}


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

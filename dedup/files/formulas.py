"""In CSV and TSV, an apostrophe keeps a spreadsheet from running a cell as a formula."""

import re

_FORMULA = re.compile(r"'*[-=+@\t\r]")
_SIGNED_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguard(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell

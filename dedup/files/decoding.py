"""From bytes to text, in the encodings in which Chinese is saved."""

import codecs
import re

import chardet

from dedup.errors import InputError
from dedup.files.delimited import LINE_BREAK

WINDOWS_EURO = "dedup-windows-euro"  # the name of an error handler for codecs

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5".split()
# What chardet takes for one encoding. Windows and Hong Kong each added characters to it.
_FAMILIES = {"gb18030": ("gb18030", "gbk"), "big5": ("cp950", "big5hkscs"), "ascii": ("utf-8",)}
_UTF8_CHINESE = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){3}")
_EURO_OR_CHARACTER = re.compile(rb"\x80|([\x81-\xfe].)", re.DOTALL)
_BINARY = re.compile(r"[\x00-\x08]")
_LOST_TEXT = re.compile(r"(?<![A-Za-z?])\?{3}")


def _windows_euro(error: UnicodeError) -> tuple[str | bytes, int]:
    """Windows' GBK has € as the byte 0x80, and Python's lacks it."""
    if isinstance(error, UnicodeDecodeError | UnicodeEncodeError) and error.encoding == "gbk":
        if error.object[error.start] == 0x80:
            return "€", error.start + 1
        if error.object[error.start] == "€":
            return b"\x80", error.start + 1
    raise error


codecs.register_error(WINDOWS_EURO, _windows_euro)


def decode(data: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """The text without byte order marks, and an encoding that keeps them."""
    try:
        text, encoding = _first_that_fits(data, [encoding] if encoding else _detect(data), name)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or gb18030.") from error
    if len(_BINARY.findall(text, 0, 4096)) > 2:
        raise _not_text(name)
    text = text.replace("\ufeff", "")  # files that were joined have several
    _refuse_lost_text(text, name)
    return text, encoding


def _first_that_fits(data: bytes, encodings: list[str], name: str) -> tuple[str, str]:
    failures = []
    for encoding in (_keeping_the_mark(codecs.lookup(each).name, data) for each in encodings):
        try:
            return data.decode(encoding, WINDOWS_EURO), encoding
        except UnicodeDecodeError as error:
            failures.append((error.start, encoding))
    if not failures:
        raise _not_text(name)
    place, encoding = max(failures)
    line = len(LINE_BREAK.split(data[:place].decode(encoding, "replace")))
    raise InputError(
        f"{name}, line {line} is not valid {encoding}: it is in another encoding, or damaged. "
        "Save the file as UTF-8, or name its encoding with `Layout.encoding`."
    )


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not text in UTF-8, UTF-16, GB18030 or Big5. "
        "Give a text file or a workbook, or name the encoding with `Layout.encoding`."
    )


def _detect(data: bytes) -> list[str]:
    """By the lines that are not ASCII, since the others only mislead."""
    if b"\0" not in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        lines = data.splitlines()
        # One line of Chinese in UTF-8 is proof. GB18030 would accept it, and garble it.
        if any(_UTF8_CHINESE.search(line) and _is_utf8(line) for line in lines):
            return ["utf-8"]
        data = b"\n".join(line for line in lines if not line.isascii()) or data
        if b"\x80" in data and not _is_utf8(data):  # no candidate has Windows' €
            data = _EURO_OR_CHARACTER.sub(rb"\1", data) or b"\x80"
    found = chardet.detect(
        data, include_encodings=_ENCODINGS, no_match_encoding="gb18030", max_bytes=len(data) + 1
    )["encoding"]
    return list(_FAMILIES.get(found.lower(), [found])) if found else []


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _keeping_the_mark(codec: str, data: bytes) -> str:
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-{'be' if data.lstrip(bytes(1)).startswith(codecs.BOM_BE) else 'le'}"
    return codec.removesuffix("-sig")


def _refuse_lost_text(text: str, name: str) -> None:
    if not (text.isascii() and "???" in text):
        return
    lines = text.splitlines()
    lost, asking = sum(map(bool, map(_LOST_TEXT.search, lines))), sum("?" in n for n in lines)
    if lost >= max(asking / 2, len(lines) / 10):
        raise InputError(
            f"{name} has ???? where its Chinese should be. PowerShell 5.1 does that to what it "
            "pipes: name the file instead. So does saving in a Western encoding: save as UTF-8."
        )

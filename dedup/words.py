"""Words, by rjieba: jieba's dictionary and method, in a fifth of its time to load."""

from dedup.text import check_unicode, normalise


def cut(text: str) -> list[str]:
    """The words of a text. Joined, they are the text."""
    import rjieba  # Importing builds the dictionary, which most runs never need.

    return rjieba.cut(text)


def mark_differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Each word of `text`, and whether `other` lacks it."""
    check_unicode(text + other, "A text")
    known = normalise(other)
    words = cut(text)
    return [(w, any(map(str.isalnum, w)) and normalise(w) not in known) for w in words]

"""A long list, a page at a time."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from dedup.errors import InputError
from dedup.faq.background import Stage

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """While `progress` is set, the items are from before the latest changes, or missing."""

    items: list[T]
    total: int
    progress: Stage | None = None
    version: str | None = None  # of the history, for a decision that is made from this page


def page_of(items: list[T], offset: int, limit: int, stage: Stage | None, version: str) -> Page[T]:
    if offset < 0 or limit < 0:
        raise InputError("The offset and the limit cannot be negative.")
    return Page(items[offset : offset + limit], len(items), stage, version)

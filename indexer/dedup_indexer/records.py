"""What the store holds, as plain values."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:  # `dedup --help` imports this module
    import numpy as np
    from numpy.typing import NDArray

Ids: TypeAlias = "NDArray[np.int64]"
Vectors: TypeAlias = "NDArray[np.float16]"


class Row(NamedTuple):
    """A question on its way into the store."""

    text: str
    normalised: str
    line: int
    sheet: str | None = None
    entry: str | None = None
    answer: str | None = None
    own_id: str | None = None
    scope: str | None = None
    times: int | None = None
    metadata: str | None = None  # as JSON


@dataclass(frozen=True, slots=True)
class Record:
    """A question as its source has it. `id` is the user's own where the source gives ids."""

    id: int | str
    text: str
    source: str
    line: int
    sheet: str | None = None
    entry: str | None = None
    answer: str | None = None
    scope: str | None = None
    count: int | None = None  # how often it was asked, in a log that is counted
    metadata: Any = field(default=None, hash=False)


class StoredDecision(NamedTuple):
    kind: str
    a: str
    b: str | None = None
    text_id: int | None = None
    details: str | None = None
    step: int = 0
    id: int = 0


class StoredUpload(NamedTuple):
    name: str
    options: str
    token: str


@dataclass(frozen=True)
class Changes:
    """What a write did, in records. `encoded` counts distinct texts."""

    added: int = 0
    removed: int = 0
    unchanged: int = 0
    encoded: int = 0
    records: int = 0  # in the index afterwards
    ids: list[int] | None = None  # of the new records, from `Index.add` only
    changed: int = 0  # in their spelling, id, entry, answer, scope, count or metadata
    skipped: list[str] | None = None  # the places of rows that were too long


@dataclass(frozen=True)
class ModelStamp:
    """The model that made the vectors. The store only keeps and compares it."""

    hash: str
    location: str
    dimensions: int

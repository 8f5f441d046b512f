"""Which texts each scope holds, remembered from one search to the next."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dedup_indexer.reader import Change, Reader
from dedup_indexer.records import Ids

REMEMBERED = 2000  # scopes
MOST_BEHIND = 10_000  # new records, which are looked through in place of reading a scope again


@dataclass(frozen=True)
class Members:
    ids: Ids  # of the texts, in order
    change: Change
    last_record: int
    last_removal: str

    def has(self, ids: Ids) -> Any:
        return self.ids[np.searchsorted(self.ids[:-1], ids)] == ids

    @cached_property
    def bitmap(self) -> Any:
        """As FAISS reads it."""
        present = np.zeros(self.ids[-1] + 1, bool)
        present[self.ids] = True
        return np.packbits(present, bitorder="little")


class Scopes:
    def __init__(self) -> None:
        self._known: dict[str, Members] = {}  # the least recently used first
        self._lock = threading.Lock()

    def members(self, reader: Reader, scope: str, change: Change) -> Members:
        """At `change`, which is the reader's last."""
        known = self._known.get(scope)
        if known is None or known.change != change:
            last_record, last_removal = reader.last_record_id(), reader.last_removal()
            if (
                known
                and known.last_removal == last_removal
                and last_record - known.last_record <= MOST_BEHIND
                and reader.has_change(known.change)
            ):
                added = reader.text_ids_in(scope, after=known.last_record)
                ids = np.union1d(known.ids, added) if len(added) else known.ids
            else:
                ids = reader.text_ids_in(scope)
            known = Members(ids, change, last_record, last_removal)
        with self._lock:
            self._known.pop(scope, None)
            self._known[scope] = known
            if len(self._known) > REMEMBERED:
                del self._known[next(iter(self._known))]
        return known

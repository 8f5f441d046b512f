"""Records gathered by their text, so that each text is compared once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dedup.model.model import Model
from dedup.progress import Progress
from dedup.store import View
from dedup.verdicts import Key, Verdicts
from dedup_indexer.partition import Fetch
from dedup_indexer.records import Record, Row


@dataclass(frozen=True)
class Wordings:
    """Earliest first. A wording is a normalised text, or a spelling that a verdict singles out."""

    records: Sequence[Record]
    keys: list[Key]
    places: list[list[int]]  # of each wording's records
    vectors: Fetch  # of the wordings with the given numbers

    @classmethod
    def of_index(cls, view: View) -> "Wordings":
        """The vectors stay in the database, so they can be had only while the view is open."""
        records: list[Record] = []
        text_ids = []
        places: dict[Key, list[int]] = {}
        key_of = view.verdicts.key
        for text_id, normal, record in view.reader.all_records():
            places.setdefault(key_of(record.text, normal), []).append(len(records))
            records.append(record)
            text_ids.append(text_id)
        ids = np.array(text_ids, np.int64)[[own[0] for own in places.values()]]
        return cls(
            records, list(places), list(places.values()), lambda n: view.reader.vectors(ids[n])
        )

    @classmethod
    def of_rows(
        cls, rows: Sequence[Row], source: str, model: Model, verdicts: Verdicts, progress: Progress
    ) -> "Wordings":
        """With no index. A record's id is its place in `rows`."""
        records = [
            Record(place, row.text, source, row.line, row.sheet, row.entry, row.answer)
            for place, row in enumerate(rows)
        ]
        places: dict[Key, list[int]] = {}
        for place, row in enumerate(rows):
            places.setdefault(verdicts.key(row.text, row.normal), []).append(place)
        vectors = model.matcher.encode([key.normal for key in places], progress)
        return cls(records, list(places), list(places.values()), lambda numbers: vectors[numbers])

    def only(self, places: dict[int, list[int]]) -> "Wordings":
        """Some wordings, each with some of its records."""
        order = sorted(places, key=lambda wording: places[wording][0])
        return Wordings(
            self.records,
            [self.keys[wording] for wording in order],
            [places[wording] for wording in order],
            self.vectors_of(order),
        )

    def vectors_of(self, order: Sequence[int]) -> Fetch:
        """For these wordings, numbered anew."""
        wordings = np.array(order, np.int64)
        return lambda numbers: self.vectors(wordings[numbers])

    def commonest_spelling(self, wording: int) -> int:
        """The place of its earliest record."""
        places = self.places[wording]
        counts = Counter(self.records[place].text.strip() for place in places)
        return max(places, key=lambda place: counts[self.records[place].text.strip()])

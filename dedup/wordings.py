"""Records gathered by their text, so that each text is compared once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dedup.model.model import Model
from dedup.progress import Progress
from dedup.store import View
from dedup.verdicts import Verdicts, normal_of
from dedup_indexer.reader import Vectors
from dedup_indexer.records import Record, Row


@dataclass(frozen=True)
class Wordings:
    """Earliest first. A wording is a normalised text, or a spelling that a verdict singles out."""

    records: Sequence[Record]
    keys: list[str]
    places: list[list[int]]  # of each wording's records
    vectors: Vectors

    @classmethod
    def of_index(cls, view: View) -> "Wordings":
        stored = view.reader.all_records()
        texts = view.reader.texts({text_id for text_id, _ in stored})
        normals = (texts[text_id][0] for text_id, _ in stored)
        places = _gather([record for _, record in stored], normals, view.verdicts)
        vectors = np.array([texts[stored[first][0]][1] for first, *_ in places.values()])
        return cls([record for _, record in stored], list(places), list(places.values()), vectors)

    @classmethod
    def of_rows(
        cls, rows: Sequence[Row], source: str, model: Model, verdicts: Verdicts, progress: Progress
    ) -> "Wordings":
        """With no index. A record's id is its place in `rows`."""
        records = [
            Record(place, row.text, source, row.line, row.sheet, row.entry, row.answer)
            for place, row in enumerate(rows)
        ]
        places = _gather(records, (row.normal for row in rows), verdicts)
        vectors = model.matcher.encode(list(map(normal_of, places)), progress)
        return cls(records, list(places), list(places.values()), vectors)

    def only(self, places: dict[int, list[int]]) -> "Wordings":
        """Some wordings, each with some of its records."""
        order = sorted(places, key=lambda wording: places[wording][0])
        keys = [self.keys[wording] for wording in order]
        return Wordings(self.records, keys, [places[i] for i in order], self.vectors[order])

    def commonest_spelling(self, wording: int) -> int:
        """The place of its earliest record."""
        places = self.places[wording]
        counts = Counter(self.records[place].text.strip() for place in places)
        return max(places, key=lambda place: counts[self.records[place].text.strip()])


def _gather(
    records: Sequence[Record], normals: Iterable[str], verdicts: Verdicts
) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, (record, normal) in enumerate(zip(records, normals, strict=True)):
        places.setdefault(verdicts.key(record.text, normal), []).append(place)
    return places

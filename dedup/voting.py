"""What all the phrasings of an entry say about a query, and not only the nearest one.

The query's nearest phrasings vote for their entries by kernel ridge regression. Unlike a count, it
does not favour an entry for holding many copies of one wording.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from dedup_indexer.records import Vectors

# All chosen on dev sets.
VOTERS = 64
RIDGE = 0.15
WEIGHT = 0.8  # of an entry's vote, beside the score of its best phrasing
FEWEST = 3  # phrasings, whose centroid says more than each of them does


class Vote(NamedTuple):
    share: float = 0
    centroid: float = -1  # its cosine with the query, where the entry has enough phrasings near


def votes(
    query: Vectors, phrasings: Vectors, entries: Sequence[set[Hashable]]
) -> dict[Hashable, Vote]:
    """`entries` are those of each phrasing."""
    vectors, asked = phrasings.astype(np.float32), query.astype(np.float32)
    kernel = np.exp(vectors @ vectors.T - 1) + RIDGE * np.eye(len(vectors), dtype=np.float32)
    weights = np.linalg.solve(kernel, np.exp(vectors @ asked - 1))
    members = defaultdict(list)
    for row, own in enumerate(entries):
        for entry in own:
            members[entry].append(row)

    def vote(rows: list[int]) -> Vote:
        if len(rows) < FEWEST:
            return Vote(float(weights[rows].sum()))
        centroid = vectors[rows].sum(0)
        return Vote(float(weights[rows].sum()), float(centroid @ asked / np.linalg.norm(centroid)))

    return {entry: vote(rows) for entry, rows in members.items()}

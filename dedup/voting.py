"""What all the phrasings of an entry say about a query, and not only the nearest one.

The query's nearest phrasings vote for their entries by kernel ridge regression. Unlike a count, it
does not favour an entry for holding many copies of one wording.
"""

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
    # For a matrix product BLAS would start threads, and wait long for them while cores are busy.
    gram, cosines = np.vecdot(vectors[:, None], vectors), vectors @ asked
    kernel = np.exp(gram - 1) + RIDGE * np.eye(len(vectors), dtype=np.float32)
    weights = np.linalg.solve(kernel, np.exp(cosines - 1))
    numbers: dict[Hashable, int] = {}
    cells = [
        (numbers.setdefault(entry, len(numbers)), row)
        for row, own in enumerate(entries)
        for entry in own
    ]
    members = np.zeros((len(numbers), len(vectors)), np.float32)  # [entries, phrasings]
    members[tuple(np.array(cells, np.intp).reshape(-1, 2).T)] = 1
    centroids = members @ cosines / np.sqrt(np.vecdot(members @ gram, members))
    centroids[members.sum(1) < FEWEST] = -1
    return dict(
        zip(numbers, map(Vote, (members @ weights).tolist(), centroids.tolist()), strict=True)
    )

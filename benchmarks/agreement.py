"""How many of exact search's duplicate pairs a run of `find-duplicates` has found."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

import dedup
from dedup.config import RERANKED, THRESHOLD, silent
from dedup.grouping.groups import Corpus, priority_order
from dedup.grouping.leader import AS_NEAR, CANDIDATES
from dedup.store import Store, View
from dedup.text import normalise
from dedup_indexer import ann
from dedup_indexer.records import Ids, Vectors

SAMPLE = 4000


def whole_run(db: Path, groups: Path) -> float:
    """Against a second run with exact search. One missed pair may change later ones too."""
    found = _leaders(groups)
    with patch.object(ann, "EXACT_UP_TO", 1 << 62), dedup.Index(db, device="cpu") as index:
        exact = index.find_duplicates()
    return float(np.mean([found.get(m.id) == g.keep.id for g in exact for m in g.duplicates]))


def sample(db: Path, groups: Path) -> float:
    """For sampled texts, against plain exact search among the leaders that came before them."""
    with closing(Store(db, None, "cpu", silent)) as store:
        return store.read(lambda view: _sample(view, _leaders(groups)))


def _sample(view: View, found: dict[int | str, int]) -> float:
    agreed = []
    corpus, model = Corpus.of_index(view), view.model
    order = priority_order(corpus, range(len(corpus.keys)), "frequent", {})[0]
    ids = [record.id for record in corpus.records(order.tolist())]

    def vectors(texts: Ids) -> Vectors:
        return corpus.vectors(order[texts])

    kept = np.flatnonzero([id not in found for id in ids])
    kept_vectors = vectors(kept).astype(np.float32)
    texts = np.random.default_rng(0).choice(len(order), min(SAMPLE, len(order)), replace=False)
    for part in np.array_split(texts, 40):
        for text, cosines in zip(part, vectors(part) @ kept_vectors.T, strict=True):
            close = np.flatnonzero((cosines >= model.retrieval_floor(THRESHOLD)) & (kept < text))
            nearest = kept[close[np.argsort(-cosines[close])[:CANDIDATES]]]
            others = [corpus.keys[order[other]].normalised for other in nearest]
            scores = model.scores([corpus.keys[order[text]].normalised] * len(others), others)
            if (reached := scores >= THRESHOLD).any():
                own = cosines[np.searchsorted(kept, nearest)]
                best = nearest[(scores * (own >= own[reached][0] - AS_NEAR)).argmax()]
                agreed.append(found.get(ids[text]) == ids[best])
    return float(np.mean(agreed))


def in_scopes(db: Path, asked: Sequence[tuple[str, ...]]) -> float:
    """Of exact search's ten nearest texts in each query's scope, the share that is reranked."""

    def measure(view: View) -> float:
        found = []
        for scope in {scope for _, scope in asked}:
            queries = view.model.matcher.encode([normalise(t) for t, own in asked if own == scope])
            ids = view.reader.text_ids_in(scope)
            cosines = queries.astype(np.float32) @ view.reader.vectors(ids).astype(np.float32).T
            exact, nearest = (
                ids[np.argsort(-cosines)[:, :10]],
                view.nearest(queries, RERANKED, scope),
            )
            found += [id in ours for row, ours in zip(exact, nearest, strict=True) for id in row]
        return float(np.mean(found))

    with closing(Store(db, None, "cpu", silent)) as store:
        return store.read(measure)


def _leaders(groups: Path) -> dict[int | str, int]:
    with groups.open(encoding="utf-8") as lines:
        parsed = map(json.loads, lines)
        return {m["id"]: group["keep"]["id"] for group in parsed for m in group["duplicates"]}

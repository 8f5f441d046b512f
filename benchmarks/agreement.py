"""How many of exact search's duplicate pairs a run of `find-duplicates` has found."""

import json
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

import dedup
from dedup.config import THRESHOLD, silent
from dedup.grouping.groups import Wordings, turn_order
from dedup.grouping.leader import AS_NEAR, CANDIDATES
from dedup.store import Store, View
from dedup_indexer import ann

SAMPLE = 4000


def whole_run(db: Path, groups: Path) -> float:
    """Against a second run with exact search. One missed pair may change later ones too."""
    found = _keepers(groups)
    with patch.object(ann, "EXACT_UP_TO", 1 << 62), dedup.Index(db, device="cpu") as index:
        exact = index.find_duplicates()
    return float(np.mean([found.get(m.id) == g.keep.id for g in exact for m in g.duplicates]))


def sample(db: Path, groups: Path) -> float:
    """For sampled texts, against plain exact search among the keepers that came before them."""
    with closing(Store(db, None, "cpu", silent)) as store:
        return store.read(lambda view: _sample(view, _keepers(groups)))


def _sample(view: View, found: dict[int | str, int]) -> float:
    agreed = []
    wordings, model = Wordings.of_index(view), view.model
    order, heads = turn_order(wordings, "frequent", {})
    ids = [wordings.records[heads[wording]].id for wording in order]
    vectors = wordings.vectors_of(order)
    kept = np.flatnonzero([id not in found for id in ids])
    kept_vectors = vectors(kept).astype(np.float32)
    texts = np.random.default_rng(0).choice(len(order), min(SAMPLE, len(order)), replace=False)
    for part in np.array_split(texts, 40):
        for text, cosines in zip(part, vectors(part) @ kept_vectors.T, strict=True):
            close = np.flatnonzero((cosines >= model.recall_floor(THRESHOLD)) & (kept < text))
            nearest = kept[close[np.argsort(-cosines[close])[:CANDIDATES]]]
            others = [wordings.keys[order[other]].normal for other in nearest]
            scores = model.scores([wordings.keys[order[text]].normal] * len(others), others)
            if (reached := scores >= THRESHOLD).any():
                own = cosines[np.searchsorted(kept, nearest)]
                best = nearest[(scores * (own >= own[reached][0] - AS_NEAR)).argmax()]
                agreed.append(found.get(ids[text]) == ids[best])
    return float(np.mean(agreed))


def _keepers(groups: Path) -> dict[int | str, int]:
    with groups.open(encoding="utf-8") as lines:
        parsed = map(json.loads, lines)
        return {m["id"]: group["keep"]["id"] for group in parsed for m in group["duplicates"]}

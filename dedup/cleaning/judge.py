"""Which texts are duplicates: by the model where it can judge, and else only if they are copies."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass

from dedup.cleaning.copies import Text, compare, find_copies
from dedup.config import MAX_LENGTH, Keep, Progress, check_keep, check_threshold, silent
from dedup.devices import Device
from dedup.files.formats import File
from dedup.grouping.groups import Corpus, Grouper, Member, priority_order
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.results import is_duplicate
from dedup.store import Decisions, Store
from dedup.text import is_foreign, normalise
from dedup.verdicts import Verdicts
from dedup_indexer.records import Row

Groups = dict[int, list[Member]]  # by the place of the row to keep


def model_and_decisions(
    db: File | Store | None, model: ModelName, device: Device
) -> tuple[Model, Decisions]:
    """Those of an index, if one is given. A model that is named comes before the index's."""
    if db is None:
        return load_model(model, device), Decisions("", [], Verdicts())
    with (
        nullcontext(db)
        if isinstance(db, Store)
        else closing(Store(db, None, device, silent)) as store
    ):
        if model is None:
            return store.read(lambda view: (view.model, view.decisions))
        return load_model(model, device), store.read(lambda view: view.decisions)


@dataclass(frozen=True)
class Judge:
    model: Model
    verdicts: Verdicts
    threshold: float
    keep: Keep = "frequent"
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        check_keep(self.keep)

    def can_judge(self, text: str, normalised: str) -> bool:
        """Not what is too long, code, or in a language that the model does not know."""
        if len(text.strip()) > MAX_LENGTH or len(normalised) > 2 * MAX_LENGTH:
            return False
        unknown = "\n" in normalised or (self.model.chinese_only and is_foreign(normalised))
        return not unknown or self.verdicts.concern(self.verdicts.key(text, normalised))

    def are_duplicates(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        texts = [(Text(a, normalise(a)), Text(b, normalise(b))) for a, b in pairs]
        judged = [
            pair
            for pair in dict.fromkeys(texts)
            if pair[0].raw != pair[1].raw
            and all(t.normalised and self.can_judge(t.raw, t.normalised) for t in pair)
        ]
        sides = ([pair[side].normalised for pair in judged] for side in (0, 1))
        scores = dict(
            zip(judged, self.model.scores(next(sides), next(sides)).tolist(), strict=True)
        )

        def decide(a: Text, b: Text) -> bool:
            if (a, b) not in scores:
                return (compare(a, b) or [-1])[0] >= self.threshold
            verdict = self.verdicts.on(a.raw, b.raw)
            return is_duplicate(scores[a, b], self.threshold, verdict.verdict if verdict else None)

        return [decide(*pair) for pair in texts]


class Clusters:
    """Rows, of which any subset can be grouped."""

    def __init__(self, rows: Sequence[Row], judge: Judge) -> None:
        self._judge = judge
        self._unjudged = {
            p for p, r in enumerate(rows) if not judge.can_judge(r.text, r.normalised)
        }
        self._corpus = Corpus.of_rows(
            rows, judge.model, judge.verdicts, judge.progress, self._unjudged
        )
        self._grouper = Grouper(
            self._corpus, judge.model, judge.verdicts, judge.threshold, judge.keep
        )

    def all_groups(self) -> Groups:
        """Each scope by itself."""
        scopes = defaultdict(list)
        for place, scope in enumerate(self._corpus.scopes):
            scopes[scope].append(place)
        progress = self._judge.progress if len(scopes) == 1 else silent
        return {
            h: own for places in scopes.values() for h, own in self.groups(places, progress).items()
        }

    def groups(self, places: Sequence[int], progress: Progress = silent) -> Groups:
        judged = [place for place in places if place not in self._unjudged]
        copied = [place for place in places if place in self._unjudged]
        return self._grouper.group_places(judged, progress).members | self._copies(copied)

    def _copies(self, places: list[int]) -> Groups:
        corpus = self._corpus
        groups: Groups = defaultdict(list)
        heads, equals = priority_order(corpus, places, self._judge.keep, {})
        spellings: dict[str, list[int]] = defaultdict(list)  # in code, each is a text of its own
        for head in heads.tolist():
            for place in dict.fromkeys([head, *equals.get(head, ())]):
                spellings[corpus.raw[place]].append(place)
        texts = (
            (own[0], Text(raw, corpus.keys[own[0]].normalised)) for raw, own in spellings.items()
        )
        copies = find_copies(texts, self._judge.threshold)
        for own in spellings.values():
            original, score, *_ = copies.get(own[0], (own[0], 1.0))
            groups[original] += [Member(place, score, None) for place in own if place != original]
        return {head: members for head, members in groups.items() if members}

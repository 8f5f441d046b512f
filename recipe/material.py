"""Everything that training needs, made once from the data and kept in a work folder."""

import json
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dedup.model.lexicon import Floats, Lexicon
from dedup.model.vocabulary import Vocabulary
from dedup.pairs import LabelledPair
from dedup.words import cut
from recipe import corpus, start, teachers
from recipe.corpus import Word
from recipe.minimal_pairs import PairMaker
from recipe.thesaurus import Thesaurus

GENERATED_PAIRS = 240_000


class Material:
    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.work = work
        work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def sets(self) -> dict[str, list[str]]:
        return dict(self._json("texts", lambda: corpus.read_texts(self.data)))

    @cached_property
    def texts(self) -> list[str]:
        return sorted({text for texts in self.sets.values() for text in texts})

    @cached_property
    def labelled(self) -> dict[str, list[LabelledPair]]:
        sets = self._json("labelled", lambda: corpus.read_labelled(self.data / "train"))
        return {name: [LabelledPair(*pair) for pair in pairs] for name, pairs in sets.items()}

    @cached_property
    def words(self) -> list[Word]:
        rows = self._json("words", lambda: corpus.choose_words(map(cut, self.texts)))
        return [Word(*row) for row in rows]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return start.make_vocabulary(self.texts, [word.text for word in self.words])

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self._array("idf", lambda: Lexicon.fit(self.texts).idf))

    @cached_property
    def taught_texts(self) -> list[str]:
        return corpus.teacher_sample(self.sets)

    @cached_property
    def text_vectors(self) -> Floats:
        return self._teach("text-vectors", self.taught_texts)

    @cached_property
    def word_vectors(self) -> Floats:
        return self._teach("word-vectors", [word.text for word in self.words])

    @cached_property
    def character_vectors(self) -> dict[str, Floats]:
        return teachers.character_vectors()

    @cached_property
    def generated(self) -> list[LabelledPair]:
        return [LabelledPair(*pair) for pair in self._json("generated", self._generate)]

    def _generate(self) -> list[LabelledPair]:
        pairs = [pair for pairs in self.labelled.values() for pair in pairs]
        maker = PairMaker(Thesaurus(self.words, start.unit(self.word_vectors), pairs))
        same = [pair for pair in pairs if pair.same and len(pair.a + pair.b) <= 40]
        return list(islice(maker.generate(corpus.questions(self.sets), same), GENERATED_PAIRS))

    def _teach(self, name: str, texts: list[str]) -> Floats:
        vectors: Floats = self._array(name, lambda: teachers.sentence_vectors(texts))
        return vectors.astype(np.float32)

    def _json(self, name: str, make: Callable[[], Any]) -> Any:
        path = self.work / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(make(), ensure_ascii=False), "utf-8")
        return json.loads(path.read_bytes())

    def _array(self, name: str, make: Callable[[], Any]) -> Any:
        path = self.work / f"{name}.npy"
        if not path.exists():
            np.save(path, make())
        return np.load(path)

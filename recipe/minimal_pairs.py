"""Generated pairs that differ by one edit, which either changes the question or does not."""

import random
from collections.abc import Iterator, Sequence

from dedup.pairs import LabelledPair
from dedup.words import cut
from recipe.edits import Edit, Editor
from recipe.thesaurus import NAME_TAGS, Thesaurus

ROUTES = """
从{}到{} {}到{} {}去{} {}飞{} {}转{} {}转到{} {}换{} {}换成{} {}兑换{} {}寄到{} {}给{}
{}比{} {}对{} 把{}改成{} {}欠{} {}导入{} {}连接{} {}翻译成{}
""".split()
PARTNERS = "{}和{} {}与{} {}跟{} {}或者{} {}还是{}".split()


class PairMaker:
    def __init__(self, thesaurus: Thesaurus, seed: int = 0) -> None:
        self.thesaurus = thesaurus
        self.rng = random.Random(seed)
        self.editor = Editor(thesaurus, self.rng)

    def generate(
        self, texts: Sequence[str], same: Sequence[LabelledPair]
    ) -> Iterator[LabelledPair]:
        """An endless stream, about half of each label. `same` holds real paraphrases."""
        while True:
            chance = self.rng.random()
            if chance < 0.08:
                pair = self._reordered(texts)
            elif chance < 0.11:
                pair = self._unknown_characters(texts)
            elif chance < 0.17:
                pair = self._two_questions(texts, same)
            elif chance < 0.27:
                pair = self._changed_paraphrase(same)
            elif chance < 0.56:
                pair = LabelledPair(*self._edited(texts, self.editor.changes), False)
            else:
                pair = LabelledPair(*self._edited(texts, self.editor.rewordings), True)
            # Rewording goes on top of both labels, so that it predicts neither.
            while self.rng.random() < 0.3:
                edit = self.editor.pick(self.editor.rewordings)
                a, b = self.rng.sample(pair[:2], 2)
                pair = LabelledPair(a, edit(b) or b, pair.same)
            if self.rng.random() < 0.03:
                pair = self._after_preamble(pair, texts)
            if pair.a != pair.b:
                yield pair

    def _edited(self, texts: Sequence[str], edits: dict[Edit, float]) -> tuple[str, str]:
        edit = self.editor.pick(edits)
        while True:
            text = self.rng.choice(texts)
            if (edited := edit(text)) and edited != text:
                return text, edited

    def _changed_paraphrase(self, same: Sequence[LabelledPair]) -> LabelledPair:
        """A real paraphrase, changed in a part that both of its texts have."""
        edit = self.editor.pick(self.editor.changes)
        while True:
            a, b, _ = self.rng.choice(same)
            if edited := edit(b):
                lost = set(cut(b)) - set(cut(edited))
                if all(word in a for word in lost) and edited != b:
                    return LabelledPair(a, edited, False)

    def _reordered(self, texts: Sequence[str]) -> LabelledPair:
        """Two things change places: around 到 that matters, and around 和 it does not."""
        same = self.rng.random() < 0.35
        while True:
            words = cut(self.rng.choice(texts))
            tags = self.rng.choice([{"ns"}, NAME_TAGS, {"n"}])
            places = [
                i
                for i, w in enumerate(words)
                if self.thesaurus.tags.get(w) in tags and w in self.thesaurus.rivals
            ]
            if places:
                break
        place = self.rng.choice(places)
        x, y = words[place], self.rng.choice(self.thesaurus.rivals[words[place]])
        frame = self.rng.choice(PARTNERS if same else ROUTES)
        before, after = "".join(words[:place]), "".join(words[place + 1 :])
        if not same and self.rng.random() < 0.25:  # the same way round, in other words
            first, second = self.rng.sample(ROUTES[:3], 2)
            a, b = (before + route.format(x, y) + after for route in (first, second))
            return LabelledPair(a, b, True)
        a, b = (before + frame.format(*order) + after for order in ((x, y), (y, x)))
        return LabelledPair(a, b, same)

    def _unknown_characters(self, texts: Sequence[str]) -> LabelledPair:
        def rare() -> str:
            first, last = self.rng.choice([(0x3400, 0x4DB5), (0x1F300, 0x1F64F)])
            return "".join(chr(self.rng.randint(first, last)) for _ in range(length))

        length = self.rng.randint(1, 4)
        if self.rng.random() < 0.15:
            return LabelledPair(rare(), rare(), False)
        text, word = self._edited(texts, {self._some_noun: 1})
        a = text.replace(word, rare())
        if self.rng.random() < 0.3:
            return LabelledPair(
                a, self.editor.use_synonym(a) or self.editor.add_politeness(a), True
            )
        return LabelledPair(a, text.replace(word, rare()), False)

    def _two_questions(self, texts: Sequence[str], same: Sequence[LabelledPair]) -> LabelledPair:
        if self.rng.random() < 0.4:
            return self._after_preamble(self.rng.choice(same), texts)
        a, b = self.rng.sample(texts, 2)
        return self._after_preamble(LabelledPair(a, b, False), texts)

    def _after_preamble(self, pair: LabelledPair, texts: Sequence[str]) -> LabelledPair:
        preamble = ",".join(self.rng.sample(texts, self.rng.choice([1, 1, 2, 2, 3, 5])))
        return LabelledPair(f"{preamble},{pair.a}", f"{preamble},{pair.b}", pair.same)

    def _some_noun(self, text: str) -> str | None:
        return next(
            (word for word in cut(text) if self.thesaurus.tags.get(word, "").startswith("n")), None
        )

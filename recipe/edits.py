"""Pairs made by editing real questions. The teacher labels them, so an edit may go either way."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import cn2an

from dedup.model.contrast import NEGATION, NUMBER, OPPOSITE, OPPOSITES
from dedup.text import cut
from recipe.corpus import LONGEST, DistilledPair, GradedPair

Edit = Callable[[str], str]
Example = GradedPair | DistilledPair

_OPENINGS = (
    "你好 您好 亲 在吗 老师好 大家好 打扰了 我是新用户 我不太懂 请问 想请教一下 求助".split()
)
_CLOSINGS = "谢谢 多谢了 非常感谢 辛苦了 急 在线等 请尽快答复 麻烦帮忙解答 有知道的吗".split()
_TAGS = ["【{}】", "[{}]", "#{}#", "{}:"]
_ROUTES = "{}到{} {}转{} {}换成{} {}给{} {}比{} {}和{} {}还是{}".split()


class Editor:
    """Each edit gives the text back where it does not apply."""

    def __init__(
        self,
        texts: Sequence[str],
        substitutes: Mapping[str, Sequence[str]],
        lookalikes: Mapping[str, Sequence[str]],
        rng: random.Random,
    ) -> None:
        self.texts = [text for text in texts if 5 <= len(text) <= 40 and " " not in text]
        self.lookalikes, self.rng = lookalikes, rng
        # The words that stand before each word in real questions, to narrow a question with.
        self.modifiers: dict[str, list[str]] = defaultdict(list)
        for words in map(cut, self.texts):
            for modifier, word in pairwise(words):
                if min(len(modifier), len(word)) > 1:
                    self.modifiers[word].append(modifier + word)
        self.weights: dict[Edit, float] = {
            lambda text: self.replace_word(text, substitutes): 12,
            lambda text: self.replace_word(text, lookalikes): 4,
            lambda text: self.replace_word(text, self.modifiers): 2,
            self.drop_words: 3,
            self.swap_words: 1,
            self.rotate: 0.7,
            self.change_number: 1,
            self.change_to_opposite: 1,
            self.negate: 1,
            self.add_courtesy: 1.5,
        }

    def pairs(self, paraphrases: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Without end. Half start from a paraphrase, so that shared spelling predicts nothing."""
        rng = self.rng
        while True:
            a = b = rng.choice(self.texts)
            if (chance := rng.random()) < 0.03:
                a, b = self.reversed_route(a)
            elif chance < 0.5:
                a, b = self.on_another_topic(*rng.sample(rng.choice(paraphrases), 2))
            for edit in rng.choices([*self.weights], [*self.weights.values()], k=rng.randint(0, 3)):
                b = edit(b) or b
            if a != b and len(b) <= LONGEST:
                yield a, b

    def replace_word(self, text: str, choices: Mapping[str, Sequence[str]]) -> str:
        words = cut(text)
        if places := [place for place, word in enumerate(words) if word in choices]:
            place = self.rng.choice(places)
            words[place] = self.rng.choice(choices[words[place]])
        return "".join(words)

    def on_another_topic(self, a: str, b: str) -> tuple[str, str]:
        """A word that both texts have is changed in both."""
        if shared := sorted({*cut(a)} & {*cut(b)} & self.lookalikes.keys()):
            old = self.rng.choice(shared)
            new = self.rng.choice(self.lookalikes[old])
            return a.replace(old, new), b.replace(old, new)
        return a, b

    def reversed_route(self, text: str) -> tuple[str, str]:
        """Two things change places: around 到 that matters, and around 和 it does not."""
        if not (known := [word for word in cut(text) if word in self.lookalikes]):
            return text, text
        word, route = self.rng.choice(known), self.rng.choice(_ROUTES)
        other = self.rng.choice(self.lookalikes[word])
        a, b = (
            text.replace(word, route.format(*ends), 1) for ends in ((word, other), (other, word))
        )
        return a, b

    def drop_words(self, text: str) -> str:
        words = cut(text)
        if len(words) > 2:
            place = self.rng.randrange(len(words))
            del words[place : place + self.rng.choice([1, 1, 1, 2])]
        return "".join(words)

    def swap_words(self, text: str) -> str:
        words = cut(text)
        places = [place for place, word in enumerate(words) if word in self.lookalikes]
        if len(places) > 1:
            i, j = self.rng.sample(places, 2)
            words[i], words[j] = words[j], words[i]
        return "".join(words)

    def rotate(self, text: str) -> str:
        words = cut(text)
        place = self.rng.randrange(len(words))
        return "".join(words[place:] + words[:place])

    def change_number(self, text: str) -> str:
        def other(old: str) -> str:
            value = int(old) if old.isdecimal() and len(old) < 7 else None
            if value is not None and self.rng.random() < 0.3:
                return str(cn2an.an2cn(value))
            return str(self.rng.randrange(1, 10 ** min(len(old), 4)))

        return self._replace_match(NUMBER, text, other)

    def change_to_opposite(self, text: str) -> str:
        def opposite(old: str) -> str:
            line = self.rng.choice([line for line in OPPOSITES if any(old in c for c in line)])
            return self.rng.choice(self.rng.choice([c for c in line if old not in c]))

        return self._replace_match(OPPOSITE, text, opposite)

    def negate(self, text: str) -> str:
        if any(match["negator"] for match in NEGATION.finditer(text)):
            return self._replace_match(re.compile("[不没未]"), text, lambda _: "")
        return self._replace_match(re.compile("可以|需要|支持|[能会要]"), text, "不{}".format)

    def add_courtesy(self, text: str) -> str:
        return _with_courtesy(text, self.rng)

    def _replace_match(self, pattern: re.Pattern[str], text: str, new: Edit) -> str:
        if not (matches := list(pattern.finditer(text))):
            return text
        old = self.rng.choice(matches)
        return text[: old.start()] + new(old[0]) + text[old.end() :]


def in_shared_text(pair: Example, texts: Sequence[str], rng: random.Random) -> Example:
    """The pair with its label, inside text that says nothing of it."""
    a, b, _ = pair
    if (chance := rng.random()) < 0.25:
        return pair._replace(a=_with_courtesy(a, rng), b=_with_courtesy(b, rng))
    other = rng.choice(texts)[: rng.randint(3, 14)]
    if chance < 0.35:
        frame = rng.choice(_TAGS).format(other) + "\0"
    else:  # a template often has only a line break, which normalisation drops
        frame = rng.choice(["{}\0", "{}\0", "{},\0", "\0{}", "\0,{}"]).format(other)
    return pair._replace(a=frame.replace("\0", a), b=frame.replace("\0", b))


def _with_courtesy(text: str, rng: random.Random) -> str:
    before = rng.sample(_OPENINGS, rng.randint(0, 2))
    after = rng.sample(_CLOSINGS, rng.randint(not before, 2))
    return ",".join([*before, text, *after])

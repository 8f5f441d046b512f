"""Generated pairs that differ by one edit, which either changes the question or does not."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import cn2an
import numpy as np
from numpy.typing import NDArray
from pypinyin import lazy_pinyin

from dedup.model.contrast import NEGATION, OPPOSITE, OPPOSITES, find_contrasts
from dedup.model.numerals import NUMBER, value_of
from dedup.pairs import LabelledPair
from dedup.words import cut
from recipe.corpus import Word

Edit = Callable[[str], str | None]

OPENINGS = "请问 请问一下, 你好, 您好,请问 麻烦问下 想问一下 我想知道 问一下, 谁知道 求助: 亲, 大家好, 咨询一下, 我想问问 麻烦告诉我 打扰一下,请问 请教一下".split()
CLOSINGS = "啊 呀 呢 ,谢谢 ?谢谢 ?急 ,麻烦了 ?多谢 ,求解答 ?在线等 ,谢谢你 ?麻烦告知一下".split()
SYNONYMS = [
    line.split()
    for line in """怎么 如何 怎样 怎么样 咋 要怎么 该如何
    为什么 为啥 为何
    什么 啥
    哪里 哪儿 哪 什么地方
    多久 多长时间
    什么时候 何时 啥时候
    可以 能 能够
    不能 无法 不可以 没法
    没有 没 未
    怎么办 咋办 怎么处理 怎么解决 该怎么办 如何处理
    怎么回事 什么原因 咋回事
    多少钱 什么价格 什么价位
    修改 更改 变更 改
    查询 查看 查
    需要 要
    方法 办法
    使用 用
    购买 买
    区别 差别 不同""".splitlines()
]
ROUTES = "从{}到{} {}到{} {}去{} {}飞{} {}转{} {}转到{} {}换{} {}换成{} {}兑换{} {}寄到{} {}给{} {}比{} {}对{} 把{}改成{} {}欠{} {}导入{} {}连接{} {}翻译成{}".split()
PARTNERS = "{}和{} {}与{} {}跟{} {}或者{} {}还是{}".split()
NAME_TAGS = {"ns", "nr", "nrt", "nt", "nz"}
CONTENT_TAGS = {"n", "v", "vn", "a"}


class Editor:
    def __init__(
        self,
        words: Sequence[Word],
        vectors: NDArray[np.float32],
        labelled: Sequence[LabelledPair],
        seed: int = 0,
    ) -> None:
        """`vectors` are the teacher's unit vectors for `words`."""
        self.rng = random.Random(seed)
        self.tags = {word.text: word.tag for word in words}
        self.synonyms = _attested_synonyms(labelled)
        for line in SYNONYMS:
            for wording in line:
                self.synonyms[wording] = [other for other in line if other != wording]
        self.rivals: dict[str, list[str]] = {}
        self._sort_neighbours(words, vectors)
        self.sound: dict[str, list[str]] = {}
        homophones = defaultdict(list)
        for character in sorted({c for word in words if word.uses >= 50 for c in word.text}):
            self.sound[character] = homophones[lazy_pinyin(character)[0]]
            self.sound[character].append(character)

        self.changes: dict[Edit, float] = {
            self.change_number: 1,
            self.change_to_opposite: 1,
            self.negate: 1,
            self.change_name: 1,
            self.change_word: 2,
            self.change_letters: 0.3,
        }
        self.rewordings: dict[Edit, float] = {
            self.add_politeness: 1.5,
            self.use_synonym: 3.5,
            self.respell_number: 0.6,
            self.ask_both_ways: 0.6,
            self.move_question_word: 0.5,
            self.mistype: 0.5,
        }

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
                pair = LabelledPair(*self._edited(texts, self.changes), False)
            else:
                pair = LabelledPair(*self._edited(texts, self.rewordings), True)
            # Rewording goes on top of both labels, so that it predicts neither.
            while self.rng.random() < 0.3:
                edit = self._pick(self.rewordings)
                a, b = self.rng.sample(pair[:2], 2)
                pair = LabelledPair(a, edit(b) or b, pair.same)
            if self.rng.random() < 0.03:
                pair = self._after_preamble(pair, texts)
            if pair.a != pair.b:
                yield pair

    # Edits that change the question

    def change_number(self, text: str) -> str | None:
        numbers = [match for match in NUMBER.finditer(text) if match[0] != "一"]
        if not numbers:
            return None
        old = self.rng.choice(numbers)
        if not old[0].isascii():
            new = cn2an.an2cn(self.rng.choice([*range(1, 13), 15, 20, 30, 50, 100]))
        elif self.rng.random() < 0.2:
            new = self.rng.choice([old[0] + "0", old[0][0] + "." + (old[0][1:] or "5")])
        else:
            place = self.rng.randrange(len(old[0]))
            new = old[0][:place] + self.rng.choice("123456789") + old[0][place + 1 :]
        return _replace(text, old, new) if value_of(new) != value_of(old[0]) else None

    def change_to_opposite(self, text: str) -> str | None:
        words = cut(text)
        whole = [m for m in OPPOSITE.finditer(text) if len(m[0]) > 1 or m[0] in words]
        if not whole:
            return None
        old = self.rng.choice(whole)
        line = self.rng.choice([line for line in OPPOSITES if any(old[0] in c for c in line)])
        others = self.rng.choice([choice for choice in line if old[0] not in choice])
        alike = [wording for wording in others if len(wording) == len(old[0])]
        return _replace(text, old, self.rng.choice(alike or others))

    def negate(self, text: str) -> str | None:
        if marks := list(NEGATION.finditer(text)):
            old = self.rng.choice(marks)
            if not old["negator"] or text[old.end() :][:1] in ("", "了", "到", "上", "起"):
                return None
            return _replace(text, old, {"没有": "有", "无法": "可以", "无": "有"}.get(old[0], ""))
        words = cut(text)
        # 能去吗 and 不能去吗 are nearly one question, so yes-or-no questions keep their modal.
        modals = ("能", "可以", "会", "要", "需要", "是", "有")
        places = [
            i
            for i, word in enumerate(words[:-1])
            if (word in modals and "吗" not in text and word != "是")
            or (
                self.tags.get(word) in ("v", "a")
                and not {word, words[i - 1]} & {*modals, "怎么", "如何", "请问"}
            )
        ]
        if not places:
            return None
        place = self.rng.choice(places)
        negator = (
            "没"
            if words[place] == "有"
            else self.rng.choice(["不", "不", "不", "没", "没有", "未"])
        )
        words[place] = ("不" if words[place] in modals[:-1] else negator) + words[place]
        return "".join(words)

    def change_name(self, text: str) -> str | None:
        return self._replace_word(text, self.rivals, NAME_TAGS)

    def change_word(self, text: str) -> str | None:
        return self._replace_word(text, self.rivals, self.rng.choice([{"n"}, CONTENT_TAGS]))

    def change_letters(self, text: str) -> str | None:
        if not (old := re.search("[a-z]+", text)):
            return None
        new = "".join(self.rng.choices("abcdeghilmnoprstuvwx", k=self.rng.randint(1, 6)))
        if self.rng.random() < 0.25:
            new = old[0] + self.rng.choice(["+", "#", "++", "pro", "plus", "max"])
        return _replace(text, old, new)

    # Edits that keep it

    def add_politeness(self, text: str) -> str:
        opening, closing = self.rng.choice(OPENINGS), self.rng.choice(CLOSINGS)
        return self.rng.choice([opening + text, text + closing, opening + text + closing])

    def use_synonym(self, text: str) -> str | None:
        return self._replace_word(text, self.synonyms, None)

    def respell_number(self, text: str) -> str | None:
        old = NUMBER.search(text)
        if not old or old[0] == "一" or not (value := value_of(old[0])).isdigit() or len(value) > 6:
            return None
        if not old[0].isascii():
            return _replace(text, old, value)
        two = value == "2" and self.rng.random() < 0.7
        new = _replace(text, old, "两" if two else cn2an.an2cn(int(value)))
        return new if len(NUMBER.findall(new)) == len(NUMBER.findall(text)) else None

    def ask_both_ways(self, text: str) -> str | None:
        old = re.search("可以|需要|[能会要是有]", text)
        if not old or not text.endswith("吗") or NEGATION.search(text):
            return None
        both = old[0][0] + ("没" if old[0] == "有" else "不") + old[0]
        new = self.rng.choice([both, both, "是否" + old[0].lstrip("是")])
        return _replace(text[:-1], old, new)

    def move_question_word(self, text: str) -> str | None:
        words = cut(text)
        if 3 <= len(words) <= 4 and words[0] in ("怎么", "如何", "怎样"):
            if self.tags.get(words[1]) == "v" and self.tags.get(words[-1], "").startswith("n"):
                return "".join(words[2:] + words[:2])
        return None

    def mistype(self, text: str) -> str | None:
        words = cut(text)
        place = self.rng.randrange(len(words))
        word = words[place]
        old = self.rng.choice(word)
        if word not in self.tags or self.tags[word] in NAME_TAGS or old not in self.sound:
            return None
        words[place] = word.replace(old, self.rng.choice(self.sound[old]), 1)
        return None if words[place] in self.tags else "".join(words)

    # Whole pairs

    def _edited(self, texts: Sequence[str], edits: dict[Edit, float]) -> tuple[str, str]:
        edit = self._pick(edits)
        while True:
            text = self.rng.choice(texts)
            if (edited := edit(text)) and edited != text:
                return text, edited

    def _changed_paraphrase(self, same: Sequence[LabelledPair]) -> LabelledPair:
        """A real paraphrase, changed in a part that both of its texts have."""
        edit = self._pick(self.changes)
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
                i for i, w in enumerate(words) if self.tags.get(w) in tags and w in self.rivals
            ]
            if places:
                break
        place = self.rng.choice(places)
        x, y = words[place], self.rng.choice(self.rivals[words[place]])
        frame = self.rng.choice(PARTNERS if same else ROUTES)
        before, after = "".join(words[:place]), "".join(words[place + 1 :])
        if not same and self.rng.random() < 0.25:  # the same way round, in other words
            first, second = self.rng.sample(ROUTES[:3], 2)
            return LabelledPair(*(before + f.format(x, y) + after for f in (first, second)), True)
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
            return LabelledPair(a, self.use_synonym(a) or self.add_politeness(a), True)
        return LabelledPair(a, text.replace(word, rare()), False)

    def _two_questions(self, texts: Sequence[str], same: Sequence[LabelledPair]) -> LabelledPair:
        if self.rng.random() < 0.4:
            return self._after_preamble(self.rng.choice(same), texts)
        return self._after_preamble(LabelledPair(*self.rng.sample(texts, 2), False), texts)

    def _after_preamble(self, pair: LabelledPair, texts: Sequence[str]) -> LabelledPair:
        preamble = ",".join(self.rng.sample(texts, self.rng.choice([1, 1, 2, 2, 3, 5])))
        return LabelledPair(f"{preamble},{pair.a}", f"{preamble},{pair.b}", pair.same)

    def _some_noun(self, text: str) -> str | None:
        return next((word for word in cut(text) if self.tags.get(word, "").startswith("n")), None)

    def _pick(self, edits: dict[Edit, float]) -> Edit:
        return self.rng.choices(list(edits), list(edits.values()))[0]

    def _replace_word(
        self, text: str, choices: dict[str, list[str]], tags: set[str] | None
    ) -> str | None:
        words = cut(text)
        places = [
            place
            for place, word in enumerate(words)
            if choices.get(word) and (tags is None or self.tags[word] in tags)
        ]
        if not places:
            return None
        place = self.rng.choice(places)
        words[place] = self.rng.choice(choices[words[place]])
        return "".join(words)

    def _sort_neighbours(self, words: Sequence[Word], vectors: NDArray[np.float32]) -> None:
        """To the teacher, a very near word is a synonym, and a fairly near one a rival."""
        by_tag = defaultdict(list)
        for row, word in enumerate(words):
            if word.uses >= 5 and word.tag in NAME_TAGS | CONTENT_TAGS:
                by_tag[word.tag].append(row)
        for tag, rows in by_tag.items():
            ceiling = 0.9 if tag in NAME_TAGS else 0.7 if tag == "n" else 0.55
            for row, cosines in zip(rows, vectors[rows] @ vectors[rows].T, strict=True):
                word = words[row]
                near = np.argsort(-np.where(cosines < ceiling, cosines, -1))[:25]
                rivals = [words[rows[i]].text for i in near]
                if rivals := [
                    rival
                    for rival in rivals
                    if rival not in self.synonyms[word.text]
                    and rival not in word.text
                    and word.text not in rival
                ]:
                    self.rivals[word.text] = rivals
                if tag in CONTENT_TAGS and word.uses >= 20:
                    self.synonyms[word.text] += [
                        other.text
                        for other in (
                            words[rows[i]]
                            for i in np.flatnonzero(cosines > (0.965 if tag == "n" else 0.94))
                        )
                        if other is not word
                        and other.uses >= 20
                        and _compatible(word.text, other.text)
                    ]


def _replace(text: str, old: re.Match[str], new: str) -> str:
    return text[: old.start()] + new + text[old.end() :]


def _compatible(a: str, b: str) -> bool:
    return (
        a not in b
        and b not in a
        and all(contrast.kind == "replacement" for contrast in find_contrasts(a, b))
    )


def _attested_synonyms(pairs: Sequence[LabelledPair]) -> defaultdict[str, list[str]]:
    """Words whose exchange the labellers nearly always let pass."""
    votes: Counter[tuple[str, str, bool]] = Counter()
    for pair in pairs:
        a, b = set(cut(pair.a)), set(cut(pair.b))
        if len(a - b) == len(b - a) == 1:
            (x,), (y,) = a - b, b - a
            votes[x, y, pair.same] += 1
            votes[y, x, pair.same] += 1
    synonyms = defaultdict(list)
    for (x, y, same), count in sorted(votes.items()):
        if (
            same
            and count >= 3 + 8 * votes[x, y, False]
            and min(len(x), len(y)) > 1
            and _compatible(x, y)
        ):
            synonyms[x].append(y)
    return synonyms

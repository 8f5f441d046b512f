"""Single edits of a question. Each gives None where it does not apply."""

import random
import re
from collections.abc import Callable

import cn2an

from dedup.model.contrast import NEGATION, OPPOSITE, OPPOSITES
from dedup.model.numerals import NUMBER, value_of
from dedup.words import cut
from recipe.thesaurus import CONTENT_TAGS, NAME_TAGS, Thesaurus

Edit = Callable[[str], str | None]

OPENINGS = """
请问 请问一下, 你好, 您好,请问 麻烦问下 想问一下 我想知道 问一下, 谁知道 求助: 亲,
大家好, 咨询一下, 我想问问 麻烦告诉我 打扰一下,请问 请教一下
""".split()
CLOSINGS = "啊 呀 呢 ,谢谢 ?谢谢 ?急 ,麻烦了 ?多谢 ,求解答 ?在线等 ,谢谢你 ?麻烦告知一下".split()


class Editor:
    def __init__(self, thesaurus: Thesaurus, rng: random.Random) -> None:
        self.thesaurus = thesaurus
        self.rng = rng
        # With how often each is picked.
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

    def pick(self, edits: dict[Edit, float]) -> Edit:
        return self.rng.choices(list(edits), list(edits.values()))[0]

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
                self.thesaurus.tags.get(word) in ("v", "a")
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
        return self._replace_word(text, self.thesaurus.rivals, NAME_TAGS)

    def change_word(self, text: str) -> str | None:
        return self._replace_word(
            text, self.thesaurus.rivals, self.rng.choice([{"n"}, CONTENT_TAGS])
        )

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
        return self._replace_word(text, self.thesaurus.synonyms, None)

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
        if not (3 <= len(words) <= 4 and words[0] in ("怎么", "如何", "怎样")):
            return None
        verb, noun = (self.thesaurus.tags.get(word, "") for word in (words[1], words[-1]))
        return "".join(words[2:] + words[:2]) if verb == "v" and noun.startswith("n") else None

    def mistype(self, text: str) -> str | None:
        words = cut(text)
        place = self.rng.randrange(len(words))
        word = words[place]
        old = self.rng.choice(word)
        if (
            word not in self.thesaurus.tags
            or self.thesaurus.tags[word] in NAME_TAGS
            or old not in self.thesaurus.homophones
        ):
            return None
        words[place] = word.replace(old, self.rng.choice(self.thesaurus.homophones[old]), 1)
        return None if words[place] in self.thesaurus.tags else "".join(words)

    def _replace_word(
        self, text: str, choices: dict[str, list[str]], tags: set[str] | None
    ) -> str | None:
        words = cut(text)
        places = [
            place
            for place, word in enumerate(words)
            if choices.get(word) and (tags is None or self.thesaurus.tags[word] in tags)
        ]
        if not places:
            return None
        place = self.rng.choice(places)
        words[place] = self.rng.choice(choices[words[place]])
        return "".join(words)


def _replace(text: str, old: re.Match[str], new: str) -> str:
    return text[: old.start()] + new + text[old.end() :]

"""What the bundled model may learn from. No text of a dev or reporting set is mined or edited."""

import itertools
import lzma
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dedup.files.labelled import LabelledPair
from dedup.text import normalise

LONGEST = 96
DEV_FAMILY = 5  # of every twelve in the written FAQ

# Pornography is left out, and so is whatever might sexualise a minor. A word list misses too much,
# so a teenager's age is enough, whatever the topic.
_PORNOGRAPHY = (
    "色情|黄片|黄色网|黄色小说|毛片|a片|av女|无码|三级片|成人电影|成人网|成人视频|乱伦|幼女|萝莉|"
    "幼交|援交|里番|h漫|h文|淫乱|淫荡|偷拍|裸照|裸聊|约炮"
)
_AGE = "(?<![0-9二三四五六七八九])(?:{})周?岁"
_ALWAYS_UNFIT = re.compile(f"{_PORNOGRAPHY}|{_AGE.format('1[0-7]|十[一二三四五六七]?')}|未成年")
_MINOR = re.compile(
    f"{_AGE.format('[1-9一二两三四五六七八九]')}|幼童|少女|少年|小女孩|小男孩|女童|男童|小学|初中|"
    "高中|[初高][一二三]|儿童|小孩|孩子|女儿|儿子|妹妹|弟弟|学生|(?<![0-9])1[0-7](?![0-9.])"
)
_SEXUAL = re.compile(
    "做爱|发生关系|同房|上床|口交|肛交|自慰|手淫|撸管|打飞机|高潮|破处|处女|强奸|强暴|猥亵|裸体|"
    "脱光|勃起|避孕|啪啪|爱爱|阴茎|阴道|鸡鸡|鸡巴|乳头|下体|私处|情趣|诱惑|调教|下面|下边|那里|"
    "内裤|内衣|胸部|乳房|屁股|亲嘴|接吻|脱衣|脱裤|睡了|睡过|一起睡|开房|第一次|那个了|那种事|"
    "弄了|干了|日了|[摸舔插操射性]"
)


class GradedPair(NamedTuple):
    a: str
    b: str
    grade: int  # 3 the same, 2 nearly, 1 related, 0 unrelated


class DistilledPair(NamedTuple):
    a: str
    b: str
    logit: float  # the teacher's; duplicates start at 0


def is_unfit(text: str) -> bool:
    return bool(_ALWAYS_UNFIT.search(text) or (_MINOR.search(text) and _SEXUAL.search(text)))


def read_rows(path: Path) -> list[list[str]]:
    content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    return [line.split("\t") for line in content.decode().split("\n") if line]


def read_graded(path: Path) -> list[GradedPair]:
    pairs = (GradedPair(normalise(a), normalise(b), int(grade)) for a, b, grade in read_rows(path))
    return [pair for pair in pairs if pair.a and pair.b]


def read_distilled(folder: Path) -> list[DistilledPair]:
    rows = (row for path in sorted(folder.glob("*.tsv*")) for row in read_rows(path))
    return [DistilledPair(a, b, float(logit)) for a, b, logit in rows]


class Corpus:
    def __init__(self, data: Path) -> None:
        self.data = data

    @cached_property
    def texts(self) -> list[str]:
        """Those to mine and to edit."""
        held_out = {
            *self._texts_in(["dev/*", "test/*", "unseen/*", "near-misses.tsv"], columns=2),
            *self._texts_in(["graded/dev.tsv", "graded/test.tsv"], columns=2),
            *self._texts_in(["intents/*", "groups/dialogflow*", "groups/telecom_mobile*"]),
        }
        held_out = set(map(_letters, held_out))
        texts = {
            *self._texts_in(["train/*"], columns=2),
            *self._texts_in(["unlabelled/*", "questions/*"]),
            *(text for family in self._families for entry in family for text in entry),
        }
        return sorted(
            text
            for text in texts
            if 1 < len(text) <= LONGEST and _letters(text) not in held_out and not is_unfit(text)
        )

    @cached_property
    def labelled(self) -> dict[str, list[LabelledPair]]:
        """The public sets. Where one is graded, only its top grade is a duplicate."""
        sets = {}
        for path in sorted(self.data.glob("train/*.tsv")):
            if path.stem != "ocnli":  # entailment is not sameness
                pairs = [p for p in read_graded(path) if not (is_unfit(p.a) or is_unfit(p.b))]
                top = max(pair.grade for pair in pairs)
                sets[path.stem] = [LabelledPair(a, b, grade == top) for a, b, grade in pairs]
        return sets

    @cached_property
    def graded(self) -> list[GradedPair]:
        return read_graded(self.data / "graded/train.tsv")

    @cached_property
    def dev(self) -> list[GradedPair]:
        return read_graded(self.data / "graded/dev.tsv")

    @cached_property
    def written(self) -> list[GradedPair]:
        """An entry's phrasings are one question, and a family's entries are near misses."""
        rng, pairs = random.Random(0), []
        for family in self._families:
            for entry in family:
                pairs += [GradedPair(a, b, 3) for a, b in itertools.combinations(entry, 2)]
            for entry, other in itertools.permutations(family, 2):
                pairs += [GradedPair(a, rng.choice(other), 1) for a in entry[::2]]
        for real, rewordings, near_miss in read_rows(self.data / "written/reworded.tsv"):
            for text in filter(None, rewordings.split("|")):
                pairs.append(GradedPair(real, text, 3))
            if near_miss:
                pairs += [GradedPair(a, near_miss, 1) for a in (real, rewordings.split("|")[0])]
        return [pair for pair in pairs if pair.a and pair.a != pair.b]

    @cached_property
    def word_lists(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """For each word, its substitutes and its look-alikes."""
        rows = read_rows(self.data / "written/words.tsv")
        substitutes, lookalikes = (
            {row[0]: row[column].split("|") for row in rows if row[column]} for column in (1, 2)
        )
        return substitutes, lookalikes

    @cached_property
    def _families(self) -> list[list[list[str]]]:
        families: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
        for text, topic, family, entry in read_rows(self.data / "written/faq.tsv"):
            if int(family) % 12 != DEV_FAMILY:
                families[topic, family].setdefault(entry, []).append(normalise(text))
        return [list(entries.values()) for entries in families.values()]

    def _texts_in(self, patterns: Iterable[str], columns: int = 1) -> Iterator[str]:
        for path in (path for pattern in patterns for path in self.data.glob(pattern)):
            yield from map(normalise, {cell for row in read_rows(path) for cell in row[:columns]})


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)

"""Which words may stand for each other, and which compete."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pypinyin import lazy_pinyin

from dedup.model.contrast import find_contrasts
from dedup.pairs import LabelledPair
from dedup.words import cut
from recipe.corpus import Word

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
NAME_TAGS = {"ns", "nr", "nrt", "nt", "nz"}
CONTENT_TAGS = {"n", "v", "vn", "a"}


class Thesaurus:
    def __init__(
        self, words: Sequence[Word], vectors: NDArray[np.float32], labelled: Sequence[LabelledPair]
    ) -> None:
        """`vectors` are the teacher's unit vectors for `words`."""
        self.tags = {word.text: word.tag for word in words}
        self.synonyms = _attested_synonyms(labelled)
        for line in SYNONYMS:
            for wording in line:
                self.synonyms[wording] = [other for other in line if other != wording]
        self.rivals: dict[str, list[str]] = {}
        self._sort_neighbours(words, vectors)
        self.homophones: dict[str, list[str]] = {}
        by_sound: dict[str, list[str]] = defaultdict(list)
        for character in sorted({c for word in words if word.uses >= 50 for c in word.text}):
            self.homophones[character] = by_sound[lazy_pinyin(character)[0]]
            self.homophones[character].append(character)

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

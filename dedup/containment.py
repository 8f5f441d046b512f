"""Questions that stand word for word inside longer texts, such as prompt templates.

Aho-Corasick finds every occurrence. One counts where the question fills a template that others fill
too, where it is set off as a whole, or where it is too long to be there by chance.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from dedup.text import normalise
from dedup_indexer.reader import chunks

# Lengths are in Chinese characters. Four Latin letters make one.
SHORTEST, SENTENCE, UNMISTAKABLE = 3, 8, 15
CONTEXT = 8  # characters on each side of a question, by which its template is known
# Different questions in one context make it a template. A short one may be a mere condition.
FILLERS = {CONTEXT: 3, CONTEXT // 2: 10}
COMMON = 10  # a phrase in more texts than this is boilerplate
MOST_HOSTS = 50  # that are noted for one phrase
FEW_CHARACTERS = 1_000_000

_BREAK = "\ue000"  # stands for a line break, which normalisation would drop
_OPENS, _ENDS_SENTENCE = f':"“「『【《>]{_BREAK}', f'。?!.;"”」』】》<[({_BREAK}'
_IN_NUMBER = re.compile(r"(?<=[0-9])\.?[0-9]|(?<=[0-9]\.)[0-9]")
# A phrase of nothing but these asks nothing by itself.
_FUNCTION_WORDS = re.compile(
    "意思|原因|情况|问题|回答|可以|应该|怎么|如何|什么|知道|一下|[\\W这那是为啥回事我你您该要办样的了吗呢吧啊好谢请问帮]"
)

Texts = Iterable[tuple[int, str]]  # numbered and normalised
RawTexts = Callable[[Sequence[int]], Mapping[int, str]]


class Overlap(NamedTuple):
    other: int
    contained: Literal["query", "record"]  # which of the two stands inside the other


class _Occurrence(NamedTuple):
    host: int
    start: int
    context: tuple[str, str]
    around: float  # the length of the host's other text


def find_overlaps(
    queries: Sequence[str], raw_queries: RawTexts, stored: Texts, raw_stored: RawTexts
) -> dict[int, list[Overlap]]:
    """For each query by its place, the stored texts that hold it or that it holds."""
    ours = [(place, _squeezed(text)) for place, text in enumerate(queries)]
    theirs = [(id, _squeezed(text)) for id, text in stored]
    found = defaultdict(list)
    for query, host in _contained(ours, theirs, raw_stored):
        found[query].append(Overlap(host, "query"))
    if sum(map(len, queries)) < FEW_CHARACTERS:  # spares building an automaton of the whole index
        starts = {text[i : i + SHORTEST] for _, text in ours for i in range(len(text))}
        theirs = [each for each in theirs if each[1][:SHORTEST] in starts]
    for record, host in _contained(theirs, ours, raw_queries):
        found[host].append(Overlap(record, "record"))
    return found


def _contained(phrases: Texts, hosts: Texts, raw_hosts: RawTexts) -> Iterator[tuple[int, int]]:
    numbers = defaultdict(list)
    for number, phrase in phrases:
        numbers[phrase].append(number)
    occurrences = _occurrences([p for p in numbers if len(p) >= SHORTEST], list(hosts))
    fillers = Counter(c for own in occurrences.values() for c in {each.context for each in own})
    doubtful = []
    for phrase, own in occurrences.items():
        length, is_empty = _length(phrase), len(_FUNCTION_WORDS.sub("", phrase)) < 2
        is_common = len({each.host for each in own}) > COMMON or is_empty or length <= SHORTEST
        for host, start, context, around in own:
            in_template = any(
                around >= size and fillers[context] >= n for size, n in FILLERS.items()
            )
            if in_template or (length >= UNMISTAKABLE and around >= CONTEXT and not is_common):
                yield from ((number, host) for number in numbers[phrase])
            elif not is_common:
                doubtful.append((phrase, host, start))
    raw = raw_hosts(list({host for _, host, _ in doubtful}))
    for phrase, host, start in doubtful:
        if host in raw and _is_set_off(phrase, start, raw[host]):
            yield from ((number, host) for number in numbers[phrase])


def _occurrences(phrases: list[str], hosts: list[tuple[int, str]]) -> dict[str, list[_Occurrence]]:
    found: dict[str, list[_Occurrence]] = defaultdict(list)
    for part in chunks(phrases, 200_000):
        automaton = AhoCorasick(
            part, store_patterns=False, implementation=Implementation.ContiguousNFA
        )
        for host, text in hosts:
            for number, start, end in automaton.find_matches_as_indexes(text, overlapping=True):
                if end - start == len(text) or _cuts_a_number(text, start, end):
                    continue
                if len(own := found[part[number]]) < MOST_HOSTS:
                    before, after = text[max(0, start - 40) : start], text[end : end + 40]
                    context = before[-CONTEXT:], after.lstrip("?!.。~")[: CONTEXT // 2]
                    own.append(_Occurrence(host, start, context, _length(before + after)))
    return found


def _cuts_a_number(text: str, *places: int) -> bool:
    return any(_IN_NUMBER.match(text, place) for place in places)


def _is_set_off(phrase: str, start: int, raw_host: str) -> bool:
    """By a colon, quotes or a line of its own, or if it is long enough, as a sentence."""
    marked = _squeezed(normalise(re.sub(r"\s*[\r\n]\s*", _BREAK, raw_host.strip())))
    places = [place for place, character in enumerate(marked) if character != _BREAK]
    if start + len(phrase) > len(places):
        return False
    before, after = marked[: places[start]][-1:], marked[places[start + len(phrase) - 1] + 1 :][:1]
    opens = before in _OPENS if before else after == _BREAK
    is_sentence = _length(phrase) >= SENTENCE and before in _ENDS_SENTENCE
    return (opens or is_sentence) and after in _ENDS_SENTENCE


def _squeezed(normalised: str) -> str:
    """Without spacing. Code, which a template may look like, is folded as other text is."""
    folded = normalise(normalised.replace("\n", " ")) if "\n" in normalised else normalised
    return folded.replace(" ", "")


def _length(phrase: str) -> float:
    return len(phrase) - 0.75 * len(phrase.encode("ascii", "ignore"))

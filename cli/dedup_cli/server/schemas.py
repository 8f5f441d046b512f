"""What requests send, and how much one may ask for."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from dedup import Decision, ReviewKind, config

BODY_BYTES = 4 << 20
BATCH = 1000  # texts, pairs, ids or verdicts; also the items of a page
MATCHES = 100

T = TypeVar("T")
Batch = Annotated[list[T], Field(max_length=BATCH)]
Text = Annotated[str, Field(max_length=2 * config.MAX_LENGTH)]  # the API has the exact limit


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AtThreshold(_Strict):
    threshold: float = Field(config.THRESHOLD, ge=0, le=1)


class _Search(AtThreshold):
    k: int = Field(config.MATCHES, ge=1, le=MATCHES)
    rerank: bool = True


class OneQuery(_Search):
    text: Text


class ManyQueries(_Search):
    texts: Batch[Text]


class Pair(_Strict):
    a: Text
    b: Text


class Pairs(_Strict):
    pairs: Batch[Pair]

    def tuples(self) -> list[tuple[str, str]]:
        return [(pair.a, pair.b) for pair in self.pairs]


class Texts(_Strict):
    texts: Batch[Text]


class Removal(_Strict):
    ids: Batch[int | Text] = Field(min_length=1)
    source: Text | None = Field(None, description="Where ids of your own recur across sources.")


class Judgement(Pair):
    verdict: Decision


class Judgements(_Strict):
    verdicts: Batch[Judgement]


class Choice(_Strict):
    text: Text
    instead_of: Batch[Text] = []


class Paging(_Strict):
    offset: int = Field(0, ge=0)
    limit: int = Field(config.PAGE, ge=0, le=BATCH)


class Listing(Paging, AtThreshold):
    contains: Text = ""


class GroupListing(Listing):
    members: int = Field(config.PAGE, ge=1, le=BATCH)


class QueueListing(Listing):
    kind: ReviewKind = "groups"
    least: float = Field(0, ge=0, le=1)


class Report(AtThreshold):
    kind: ReviewKind = "groups"
    format: Literal["xlsx", "csv", "jsonl"] = "xlsx"

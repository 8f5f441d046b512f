"""What requests send, and how much one may ask for."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictInt

from dedup import Decision, Language, Layout, ReviewKind, config

BODY_BYTES = 4 << 20
BATCH = 1000  # texts, pairs, ids or verdicts; also the items of a page
MATCHES = 100

T = TypeVar("T")
Batch = Annotated[list[T], Field(max_length=BATCH)]
Text = Annotated[str, Field(max_length=2 * config.MAX_LENGTH)]  # the API has the exact limit
LongText = Annotated[str, Field(max_length=config.MAX_ANSWER)]
Id = StrictInt | Text  # or true would pass for 1


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AtThreshold(Strict):
    threshold: float = Field(config.THRESHOLD, ge=0, le=1)


class _Search(AtThreshold):
    k: int = Field(config.MATCHES, ge=1, le=MATCHES)
    scope: Text | None = None
    rerank: bool = True


class OneQuery(_Search):
    text: Text


class ManyQueries(_Search):
    texts: Batch[Text]


class Pair(Strict):
    a: Text
    b: Text


class Pairs(Strict):
    pairs: Batch[Pair]

    def tuples(self) -> list[tuple[str, str]]:
        return [(pair.a, pair.b) for pair in self.pairs]


class LongPair(Strict):
    a: LongText
    b: LongText


class LongPairs(Strict):
    pairs: Batch[LongPair]


class NewRecord(Strict):
    id: Id
    text: Text
    answer: LongText | None = None
    scope: Text | None = None
    metadata: JsonValue = None


class Records(Strict):
    records: Batch[NewRecord]


class Texts(Strict):
    texts: Batch[Text]


class Removal(Strict):
    ids: Batch[Id] = Field(min_length=1)
    source: Text | None = Field(None, description="Where ids of your own recur across sources.")


class Judgement(Pair):
    verdict: Decision


class Judgements(Strict):
    verdicts: Batch[Judgement]


class Choice(Strict):
    text: Text
    instead_of: Batch[Text] = []


class Paging(Strict):
    offset: int = Field(0, ge=0)
    limit: int = Field(config.PAGE, ge=0, le=BATCH)


class StepListing(Paging):
    action: Text | None = None


class Filter(AtThreshold):
    contains: Text = ""


class Listing(Paging, Filter):
    pass


class GroupListing(Listing):
    members: int = Field(config.PAGE, ge=1, le=BATCH)


class LogListing(Listing):
    limit: int = Field(config.PAGE, ge=0, le=MATCHES)  # each item is a search


class QueueFilter(Filter):
    kind: ReviewKind = "groups"
    least: float = Field(0, ge=0, le=1)
    unsure: bool = False


class QueueListing(Paging, QueueFilter):
    pass


class Report(Filter):
    kind: ReviewKind = "groups"
    format: Literal["xlsx", "csv", "jsonl"] = "xlsx"
    language: Language = "en"


class Merged(AtThreshold):
    part: Literal["faq", "changes", "summary"] = "faq"
    language: Language = "en"


class FileOptions(Strict):
    """The fields of `Layout`. What is left out is worked out from the file."""

    name: Text | None = Field(None, description="Only a label. It never names a path.")
    columns: Batch[Text] = []
    entry_column: Text | None = None
    answer_column: Text | None = None
    id_column: Text | None = None
    scope_column: Text | None = None
    count_column: Text | None = None
    ignore_columns: Batch[Text] = []
    split: Batch[Text] = []
    header: bool | None = None

    def layout(self) -> Layout:
        return Layout(**self.model_dump(exclude={"name"}))

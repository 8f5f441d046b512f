"""The bodies of `POST /history`: one for each action, with the call that carries it out."""

from typing import Annotated, Literal

from pydantic import Field

import dedup
from dedup import Review, Saved
from dedup_cli.server.schemas import Batch, LongText, Pair, QueueFilter, Strict, Text


class Entry(Strict):
    name: LongText
    answer: LongText | None = None
    scope: Text | None = None

    def __call__(self) -> dedup.Entry:
        return dedup.Entry(self.name, self.answer, self.scope)


class _Decision(Strict):
    seen: Text | None = Field(None, description="The version of the page that it was made from.")


class Judge(_Decision):
    action: Literal["same", "different", "unsure"]
    pairs: Batch[Pair] = Field(min_length=1)

    def carry_out(self, review: Review) -> Saved:
        return review.history.judge([(p.a, p.b) for p in self.pairs], self.action, seen=self.seen)


class Accept(_Decision, QueueFilter):
    action: Literal["accept"]
    count: int = Field(ge=1, description="How many pairs the queue had when it was shown.")

    def carry_out(self, review: Review) -> Saved:
        return review.accept(**self.model_dump(exclude={"action"}))


class Keep(_Decision):
    action: Literal["keep"]
    text: Text
    instead_of: Batch[Text] = Field(default_factory=list)

    def carry_out(self, review: Review) -> Saved:
        return review.history.keep(self.text, instead_of=self.instead_of, seen=self.seen)


class Merge(_Decision):
    action: Literal["merge"]
    source: Entry
    target: Entry
    answer: LongText | None

    def carry_out(self, review: Review) -> Saved:
        return review.history.merge(self.source(), self.target(), self.answer, seen=self.seen)


class Move(_Decision):
    action: Literal["move"]
    text: Text
    source: Entry
    target: Entry | None = Field(description="null deletes the phrasing.")

    def carry_out(self, review: Review) -> Saved:
        target = self.target() if self.target else None
        return review.history.move(self.text, self.source(), target, seen=self.seen)


class KeepBoth(_Decision):
    action: Literal["keep both"]
    a: Entry
    b: Entry

    def carry_out(self, review: Review) -> Saved:
        return review.history.keep_both(self.a(), self.b(), seen=self.seen)


class Add(_Decision):
    action: Literal["add"]
    text: Text
    target: Entry

    def carry_out(self, review: Review) -> Saved:
        return review.history.add(self.text, self.target(), seen=self.seen)


class Start(_Decision):
    action: Literal["start"]
    text: Text
    answer: LongText | None = None
    scope: Text | None = None

    def carry_out(self, review: Review) -> Saved:
        return review.history.start(self.text, self.answer, scope=self.scope, seen=self.seen)


class Dismiss(_Decision):
    action: Literal["dismiss"]
    text: Text

    def carry_out(self, review: Review) -> Saved:
        return review.history.dismiss(self.text, seen=self.seen)


class Undo(_Decision):
    action: Literal["undo"]
    step: int

    def carry_out(self, review: Review) -> Saved:
        return review.history.undo(self.step, seen=self.seen)


Decision = Annotated[
    Judge | Accept | Keep | Merge | Move | KeepBoth | Add | Start | Dismiss | Undo,
    Field(discriminator="action"),
]

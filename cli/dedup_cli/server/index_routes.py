"""The routes that ask and change the index."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

import dedup
from dedup import Answer, Changes, InputError, Page, Score, Status, Verdict, processor_threads
from dedup_cli.server import bodies
from dedup_cli.server.answering import Lane


def index_routes(index: dedup.Index) -> APIRouter:
    routes = APIRouter(tags=["index"])
    quick, slow, writing = Lane(processor_threads()), Lane(2), Lane(1)

    @routes.post("/query", response_model=Answer)
    async def query(body: bodies.OneQuery) -> Response:
        """The indexed questions that are nearest to one text."""
        return await quick.answer(lambda: Answer(body.text, index.query(**body.model_dump())))

    @routes.post("/queries", response_model=list[Answer])
    async def queries(body: bodies.ManyQueries) -> Response:
        """The same for many texts, in their order."""
        return await slow.answer(index.query_many, **body.model_dump())

    @routes.post("/score", response_model=Score)
    async def score(body: bodies.Pair) -> Response:
        """The score of two texts, which need not be in the index."""
        return await quick.answer(lambda: index.score_pairs([(body.a, body.b)])[0])

    @routes.post("/scores", response_model=list[Score])
    async def scores(body: bodies.Pairs) -> Response:
        return await slow.answer(index.score_pairs, body.tuples())

    @routes.post("/add", response_model=Changes)
    async def add(body: bodies.Texts) -> Response:
        """Append texts, and answer with their ids. Blank ones are ignored."""
        return await writing.answer(index.add, body.texts)

    @routes.post("/remove", response_model=Changes)
    async def remove(body: bodies.Removal) -> Response:
        """Remove records. If one id is unknown, none is removed."""

        def remove_from_known_source() -> Changes:
            # The API would also try the name as a path.
            if body.source is not None and body.source not in index.status().sources:
                raise InputError("The index has no such source. /status lists them.")
            return index.remove(*body.ids, source=body.source)

        return await writing.answer(remove_from_known_source)

    @routes.get("/verdicts", response_model=Page[Verdict])
    async def verdicts(page: Annotated[bodies.Paging, Query()]) -> Response:
        """Oldest first."""

        def one_page() -> Page[Verdict]:
            stored = index.verdicts()
            return Page(stored[page.offset : page.offset + page.limit], len(stored))

        return await slow.answer(one_page)

    @routes.post("/verdicts", status_code=204)
    async def set_verdicts(body: bodies.Judgements) -> Response:
        """Record all of these verdicts, or none. Each replaces an earlier one on its texts."""
        given = [Verdict(each.a, each.b, each.verdict) for each in body.verdicts]
        return await writing.answer(index.set_verdicts, given)

    @routes.post("/verdicts/undo", response_model=list[Verdict])
    async def undo_verdicts(body: bodies.Pairs) -> Response:
        """Forget the verdicts on these pairs, and answer with them."""
        return await writing.answer(index.undo_verdicts, body.tuples())

    @routes.post("/keep", status_code=204)
    async def choose_wording(body: bodies.Choice) -> Response:
        """Have this wording kept in its group."""
        return await writing.answer(index.choose_wording, **body.model_dump())

    @routes.get("/status", response_model=Status)
    async def status() -> Response:
        return await slow.answer(index.status)

    @routes.get("/health", response_model=dict[str, str])
    async def health() -> Response:
        """200 while it can answer a query, and 503 while it cannot."""

        def try_a_query() -> dict[str, str]:
            index.query("你好", k=1, rerank=False)
            return {"status": "ok"}

        return await quick.answer(try_a_query)

    return routes

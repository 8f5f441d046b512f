"""The HTTP routes of an application, each a call of the API in a thread."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

import dedup
from dedup import Answer, Changes, Page, Record, Score, Status, Verdict, cpu_threads
from dedup_cli.server import schemas
from dedup_cli.server.threads import QueryBatcher, ThreadPool, as_response

SHORT = 200  # characters; a longer request goes to other threads, and holds up no short one


def index_routes(index: dedup.Index) -> APIRouter:
    routes = APIRouter(tags=["index"])
    quick, slow, writing = ThreadPool(cpu_threads()), ThreadPool(2), ThreadPool(1)
    batcher = QueryBatcher(index, min(cpu_threads(), 4))

    @routes.post("/query", response_model=Answer)
    async def query(body: schemas.OneQuery) -> Response:
        """The indexed questions that are nearest to one text."""
        if len(body.text) <= SHORT:
            return as_response(await batcher.query(**body.model_dump()))
        return await slow.answer(lambda: Answer(body.text, index.query(**body.model_dump())))

    @routes.post("/queries", response_model=list[Answer])
    async def queries(body: schemas.ManyQueries) -> Response:
        """The same for many texts, in their order."""
        return await slow.answer(index.query_many, **body.model_dump())

    @routes.post("/score", response_model=Score)
    async def score(body: schemas.Pair) -> Response:
        """The score of two texts, which need not be in the index."""
        pool = quick if len(body.a + body.b) <= 2 * SHORT else slow
        return await pool.answer(lambda: index.score_pairs([(body.a, body.b)])[0])

    @routes.post("/scores", response_model=list[Score])
    async def scores(body: schemas.Pairs) -> Response:
        return await slow.answer(index.score_pairs, body.tuples())

    @routes.post("/add", response_model=Changes)
    async def add(body: schemas.Texts) -> Response:
        """Append texts, and answer with their ids. Blank ones are ignored."""
        return await writing.answer(index.add, body.texts)

    @routes.put("/records", response_model=Changes)
    async def upsert(body: schemas.Records) -> Response:
        """Add records, or replace those that have their ids. A retry changes nothing."""
        return await writing.answer(index.upsert, [dict(each) for each in body.records])

    @routes.get("/records/{id:path}", response_model=Record)
    async def record(id: str, source: str | None = None) -> Response:
        """The record with this id, or the first phrasing of the entry that has it."""
        return await quick.answer(lambda: found(id, source)[0])

    @routes.delete("/records/{id:path}", response_model=Changes)
    async def remove_record(id: str, source: str | None = None) -> Response:
        return await writing.answer(
            lambda: found(id, source) and index.remove(id, source=source, paths=False)
        )

    def found(id: str, source: str | None) -> list[Record]:
        if not (records := index.get(id, source=source)):
            raise HTTPException(404, "There is no record with this id.")
        return records

    @routes.post("/remove", response_model=Changes)
    async def remove(body: schemas.Removal) -> Response:
        """Remove records. If one id is unknown, none is removed."""
        return await writing.answer(index.remove, *body.ids, source=body.source, paths=False)

    @routes.get("/verdicts", response_model=Page[Verdict])
    async def verdicts(page: Annotated[schemas.Paging, Query()]) -> Response:
        """Oldest first."""

        def one_page() -> Page[Verdict]:
            stored = index.verdicts()
            return Page(stored[page.offset : page.offset + page.limit], len(stored))

        return await slow.answer(one_page)

    @routes.post("/verdicts", status_code=204)
    async def set_verdicts(body: schemas.Judgements) -> Response:
        """Record all of these verdicts, or none. Each replaces an earlier one on its texts."""
        given = [Verdict(each.a, each.b, each.verdict) for each in body.verdicts]
        return await writing.answer(index.set_verdicts, given)

    @routes.post("/verdicts/undo", response_model=list[Verdict])
    async def undo_verdicts(body: schemas.Pairs) -> Response:
        """Forget the verdicts on these pairs, and answer with them."""
        return await writing.answer(index.undo_verdicts, body.tuples())

    @routes.post("/keep", status_code=204)
    async def choose_wording(body: schemas.Choice) -> Response:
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

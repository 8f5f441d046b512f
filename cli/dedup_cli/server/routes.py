"""The HTTP routes, each a call of the API in a thread. Only the report waits for a long search."""

import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

import dedup
from dedup import (
    Answer,
    Bin,
    Changes,
    Conflict,
    Group,
    InputError,
    Page,
    RecordPair,
    Score,
    Status,
    Verdict,
    cpu_threads,
)
from dedup_cli.server import schemas

Words = list[tuple[str, bool]]


class ThreadPool:
    """Its own few threads, so that slow work or a waiting writer holds up no query."""

    def __init__(self, threads: int) -> None:
        self._threads = CapacityLimiter(threads)

    async def answer(self, call: Callable[..., Any], /, *given: Any, **options: Any) -> Response:
        def respond() -> Response:
            result = call(*given, **options)
            if result is None:
                return Response(status_code=204)
            return result if isinstance(result, Response) else JSONResponse(dedup.as_json(result))

        return await to_thread.run_sync(respond, limiter=self._threads)


def index_routes(index: dedup.Index) -> APIRouter:
    routes = APIRouter(tags=["index"])
    quick, slow, writing = ThreadPool(cpu_threads()), ThreadPool(2), ThreadPool(1)

    @routes.post("/query", response_model=Answer)
    async def query(body: schemas.OneQuery) -> Response:
        """The indexed questions that are nearest to one text."""
        return await quick.answer(lambda: Answer(body.text, index.query(**body.model_dump())))

    @routes.post("/queries", response_model=list[Answer])
    async def queries(body: schemas.ManyQueries) -> Response:
        """The same for many texts, in their order."""
        return await slow.answer(index.query_many, **body.model_dump())

    @routes.post("/score", response_model=Score)
    async def score(body: schemas.Pair) -> Response:
        """The score of two texts, which need not be in the index."""
        return await quick.answer(lambda: index.score_pairs([(body.a, body.b)])[0])

    @routes.post("/scores", response_model=list[Score])
    async def scores(body: schemas.Pairs) -> Response:
        return await slow.answer(index.score_pairs, body.tuples())

    @routes.post("/add", response_model=Changes)
    async def add(body: schemas.Texts) -> Response:
        """Append texts, and answer with their ids. Blank ones are ignored."""
        return await writing.answer(index.add, body.texts)

    @routes.post("/remove", response_model=Changes)
    async def remove(body: schemas.Removal) -> Response:
        """Remove records. If one id is unknown, none is removed."""

        def remove_from_known_source() -> Changes:
            # The API would also try the name as a path.
            if body.source is not None and body.source not in index.status().sources:
                raise InputError("The index has no such source. /status lists them.")
            return index.remove(*body.ids, source=body.source)

        return await writing.answer(remove_from_known_source)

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


def review_routes(review: dedup.Review) -> APIRouter:
    routes = APIRouter(tags=["review"])
    lists, reports = ThreadPool(4), ThreadPool(1)

    @routes.get("/groups", response_model=Page[Group])
    async def groups(listing: Annotated[schemas.GroupListing, Query()]) -> Response:
        """Largest first. While `progress` is set, ask again."""
        return await lists.answer(review.groups, **listing.model_dump())

    @routes.get("/conflicts", response_model=Page[Conflict])
    async def conflicts(listing: Annotated[schemas.Listing, Query()]) -> Response:
        """Entries whose phrasings ask the same thing, worst first."""
        return await lists.answer(review.conflicts, **listing.model_dump())

    @routes.get("/queue", response_model=Page[RecordPair])
    async def queue(listing: Annotated[schemas.QueueListing, Query()]) -> Response:
        """Pairs with no verdict, least certain first."""
        return await lists.answer(review.queue, **listing.model_dump())

    @routes.get("/histogram", response_model=Page[Bin])
    async def histogram(at: Annotated[schemas.AtThreshold, Query()]) -> Response:
        """How many pairs have each score, with examples."""
        return await lists.answer(review.histogram, at.threshold)

    @routes.post("/differences", response_model=list[tuple[Words, Words]])
    async def differences(body: schemas.Pairs) -> Response:
        """The words of both texts of each pair, and whether the other text lacks them."""
        mark = dedup.mark_differences
        return await lists.answer(lambda: [(mark(a, b), mark(b, a)) for a, b in body.tuples()])

    @routes.get("/report", response_class=Response)
    async def report(asked: Annotated[schemas.Report, Query()]) -> Response:
        """The file that the command's --output writes."""
        return await reports.answer(_report, review, asked)

    return routes


def _report(review: dedup.Review, asked: schemas.Report) -> Response:
    kinds: dict[str, Any] = {
        "groups": (Group, review.groups),
        "conflicts": (Conflict, review.conflicts),
    }
    kind, find = kinds[asked.kind]
    results = find(asked.threshold, limit=sys.maxsize, wait=math.inf).items
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{asked.kind}.{asked.format}")
        dedup.write_report(path, kind, results)
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")

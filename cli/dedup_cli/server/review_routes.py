"""The routes of a review. None waits for a long search, except the report."""

import math
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

import dedup
from dedup import Bin, Conflict, Group, Page, RecordPair
from dedup_cli.server import bodies
from dedup_cli.server.answering import Lane

Words = list[tuple[str, bool]]


def review_routes(review: dedup.Review) -> APIRouter:
    routes = APIRouter(tags=["review"])
    lists, reports = Lane(4), Lane(1)

    @routes.get("/groups", response_model=Page[Group])
    async def groups(listing: Annotated[bodies.GroupListing, Query()]) -> Response:
        """Largest first. While `progress` is set, ask again."""
        return await lists.answer(review.groups, **listing.model_dump())

    @routes.get("/conflicts", response_model=Page[Conflict])
    async def conflicts(listing: Annotated[bodies.Listing, Query()]) -> Response:
        """Entries whose phrasings ask the same thing, worst first."""
        return await lists.answer(review.conflicts, **listing.model_dump())

    @routes.get("/queue", response_model=Page[RecordPair])
    async def queue(listing: Annotated[bodies.QueueListing, Query()]) -> Response:
        """Pairs with no verdict, least certain first."""
        return await lists.answer(review.queue, **listing.model_dump())

    @routes.get("/histogram", response_model=Page[Bin])
    async def histogram(at: Annotated[bodies.AtThreshold, Query()]) -> Response:
        """How many pairs have each score, with examples."""
        return await lists.answer(review.histogram, at.threshold)

    @routes.post("/differences", response_model=list[tuple[Words, Words]])
    async def differences(body: bodies.Pairs) -> Response:
        """The words of both texts of each pair, and whether the other text lacks them."""
        mark = dedup.mark_differences
        return await lists.answer(lambda: [(mark(a, b), mark(b, a)) for a, b in body.tuples()])

    @routes.get("/report", response_class=Response)
    async def report(asked: Annotated[bodies.Report, Query()]) -> Response:
        """The file that the command's --output writes."""
        return await reports.answer(_report, review, asked)

    return routes


def _report(review: dedup.Review, asked: bodies.Report) -> Response:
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

"""The routes behind the page: its lists, decisions, files and downloads."""

import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

import dedup
from dedup import Asked, Bin, Conflict, Group, Page, RecordPair, Saved, Step, Teaching, Understood
from dedup_cli.console import for_commands
from dedup_cli.server import decisions, schemas
from dedup_cli.server.security import language_of
from dedup_cli.server.threads import ThreadPool, as_response

Words = list[tuple[str, bool]]


def list_routes(review: dedup.Review) -> APIRouter:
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

    @routes.get("/log", response_model=Page[Asked])
    async def log(listing: Annotated[schemas.LogListing, Query()]) -> Response:
        """The log's open questions, most asked first, each with its nearest entries."""
        return await lists.answer(review.log, **listing.model_dump())

    @routes.get("/histogram", response_model=Page[Bin])
    async def histogram(at: Annotated[schemas.AtThreshold, Query()]) -> Response:
        """How many pairs have each score, with examples."""
        return await lists.answer(review.histogram, at.threshold)

    @routes.post("/differences", response_model=list[tuple[Words, Words]])
    async def differences(body: schemas.LongPairs) -> Response:
        """The words of both texts of each pair, and whether the other text lacks them."""
        mark = dedup.mark_differences
        return await lists.answer(lambda: [(mark(p.a, p.b), mark(p.b, p.a)) for p in body.pairs])

    @routes.get("/report", response_class=Response)
    async def report(asked: Annotated[schemas.Report, Query()]) -> Response:
        """The file that the command's --output writes, of the items that match the filter."""
        return await reports.answer(_report, review, asked)

    return routes


def history_routes(review: dedup.Review) -> APIRouter:
    routes = APIRouter(tags=["history"])
    reading, writing = ThreadPool(2), ThreadPool(1)

    @routes.get("/history", response_model=Page[Step])
    async def history(page: Annotated[schemas.StepListing, Query()]) -> Response:
        """Every decision, the latest first."""
        return await reading.answer(review.history.steps, **page.model_dump())

    @routes.post("/history", response_model=Saved)
    async def decide(body: decisions.Decision) -> Response:
        """Make or undo one step. 409 if the history has changed since the version `seen`."""
        return await writing.answer(body.carry_out, review)

    return routes


def file_routes(review: dedup.Review) -> APIRouter:
    routes = APIRouter(tags=["files"])
    reading, working = ThreadPool(2), ThreadPool(1)
    workspace = review.workspace

    @routes.get("/files", response_model=dict[dedup.Role, Understood])
    async def files() -> Response:
        """The FAQ and the log that were given, and how their columns were understood."""
        return await reading.answer(
            lambda: {role: dedup.as_json(file) for role, file in workspace.files().items()}
        )

    @routes.put("/files/{role}", response_model=Understood)
    async def put_file(
        role: dedup.Role, given: Annotated[schemas.FileOptions, Query()], request: Request
    ) -> Response:
        """The body is the file. Without a `name`, the stored one is read another way."""
        file = None if given.name is None else dedup.Upload(given.name, await request.body())

        def put() -> Response:
            found = dedup.as_json(workspace.put(role, file, given.layout()))
            if problem := found.get("problem"):
                found["problem"] = _worded(problem, request)
            return JSONResponse(found)

        return await working.answer(put)

    @routes.delete("/files/{role}", status_code=204)
    async def remove_file(role: dedup.Role) -> Response:
        return await working.answer(workspace.remove, role)

    @routes.get("/merged", response_class=Response)
    async def merged(asked: Annotated[schemas.Merged, Query()]) -> Response:
        """The FAQ's file with every decision applied, or the list of its changes."""

        def write() -> Response:
            with tempfile.TemporaryDirectory() as folder:
                done = workspace.merge(Path(folder), asked.threshold, asked.language)
                if asked.part == "summary":
                    counts = dedup.as_json(done).items()
                    return JSONResponse({k: v for k, v in counts if isinstance(v, int)})
                return _download(Path(done.output if asked.part == "faq" else done.changes_file))

        return await working.answer(write)

    @routes.get("/teaching", response_model=Teaching)
    async def teaching(request: Request) -> Response:
        """While `progress` is set, ask again."""
        state = review.teacher.state
        return as_response(replace(state, error=state.error and _worded(state.error, request)))

    @routes.post("/teaching", response_model=Teaching)
    async def teach() -> Response:
        """Fine-tune the model on the entries and verdicts, and use it if it is no worse."""
        return await reading.answer(review.teacher.start)

    return routes


def _worded(message: str, request: Request) -> str:
    return for_commands(dedup.translate(message, language_of(request.headers)))


def _report(review: dedup.Review, asked: schemas.Report) -> Response:
    kinds: dict[str, Any] = {
        "groups": (Group, review.groups),
        "conflicts": (Conflict, review.conflicts),
    }
    kind, find = kinds[asked.kind]
    results = find(asked.threshold, contains=asked.contains, limit=sys.maxsize, wait=math.inf).items
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{asked.kind}.{asked.format}")
        dedup.write_report(path, kind, results, threshold=asked.threshold, language=asked.language)
        return _download(path)


def _download(path: Path) -> Response:
    """Its name is one of ours, and never a user's."""
    headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")

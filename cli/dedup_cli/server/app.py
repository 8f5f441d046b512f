"""The routes, the page and the errors, put together."""

import json
import logging
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

import dedup
from dedup import DedupError, InputError, StaleError
from dedup_cli.console import for_commands
from dedup_cli.server.review_routes import file_routes, history_routes, list_routes
from dedup_cli.server.routes import index_routes
from dedup_cli.server.security import Guard, language_of

log = logging.getLogger("dedup")

PAGE = Path(__file__).parent / "page"
# Not from the system's table, which on Windows may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def make_app(index: dedup.Index, review: dedup.Review, token: str | None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(title="dedup", version=dedup.__version__, docs_url=None, redoc_url=None)
    documented = [Depends(HTTPBearer(auto_error=False))] if token else []
    for routes in (
        index_routes(index),
        list_routes(review),
        history_routes(review),
        file_routes(review),
    ):
        app.include_router(routes, dependencies=documented)
    files = {file.name: file for file in PAGE.iterdir()}

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    async def page(request: Request, name: str = "index.html") -> Response:
        if name not in files:
            return _error(request, 404, "Not Found")
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix])

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return _error(
                request, 422, "Send JSON, with the header Content-Type: application/json."
            )
        if language_of(request.headers) == "zh":
            return _error(request, 422, _in_chinese(error.errors()[0]))
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])
        return _error(request, 422, " ".join(problems))

    @app.exception_handler(HTTPException)
    async def unanswered(request: Request, error: HTTPException) -> Response:
        error.detail = dedup.translate(error.detail, language_of(request.headers))
        return await http_exception_handler(request, error)

    @app.exception_handler(DedupError)
    async def refused(request: Request, error: DedupError) -> Response:
        if isinstance(error, InputError):
            return _error(request, 409 if isinstance(error, StaleError) else 400, str(error))
        log.warning(str(error))
        return _error(
            request,
            503,
            "The index cannot be used now." if request.url.path == "/health" else str(error),
        )

    app.add_middleware(Guard, token=token)
    return app


def _in_chinese(problem: dict[str, Any]) -> str:
    """By the problem's type, since pydantic's own wording is English and may change."""
    context = problem.get("ctx", {})
    limits = (context[name] for name in ("max_length", "min_length", "le", "ge") if name in context)
    field = ".".join(map(str, problem["loc"][1:]))
    return dedup.translate(f"{problem['type']}|{next(limits, '')}|{field}", "zh", "validation")


def _error(request: Request, status: int, detail: str) -> Response:
    detail = dedup.translate(detail, language_of(request.headers))
    return Response(
        json.dumps({"detail": for_commands(detail)}), status, media_type="application/json"
    )

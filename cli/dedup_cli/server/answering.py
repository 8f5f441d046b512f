"""Runs calls of the API in threads, and turns their results into responses."""

from collections.abc import Callable
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi.responses import JSONResponse, Response

import dedup


class Lane:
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

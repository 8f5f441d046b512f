"""Runs the API in threads: a pool for each kind of work, and short queries in batches."""

import asyncio
from collections.abc import Callable
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import Response
from fastapi.responses import JSONResponse

import dedup
from dedup import Answer, InputError

BATCH = 64  # queries

Options = tuple[tuple[str, Any], ...]
Waiting = list[tuple[str, asyncio.Future[Answer]]]


class ThreadPool:
    """Its own few threads, so that slow work or a waiting writer holds up no query."""

    def __init__(self, threads: int) -> None:
        self._threads = CapacityLimiter(threads)

    async def answer(self, call: Callable[..., Any], /, *given: Any, **options: Any) -> Response:
        return await to_thread.run_sync(
            lambda: as_response(call(*given, **options)), limiter=self._threads
        )


def as_response(result: Any) -> Response:
    if result is None:
        return Response(status_code=204)
    return result if isinstance(result, Response) else JSONResponse(dedup.as_json(result))


class QueryBatcher:
    """Queries that arrive while others run are answered together, which is far cheaper.

    None waits for company, so a lone query is as quick as it can be.
    """

    def __init__(self, index: dedup.Index, threads: int) -> None:
        self._index, self._threads = index, CapacityLimiter(threads)
        self._waiting: dict[Options, Waiting] = {}  # the oldest first
        self._workers: set[asyncio.Task[None]] = set()

    async def query(self, text: str, **options: Any) -> Answer:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tuple(options.items()), []).append((text, answer))
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < self._threads.total_tokens:
            self._workers.add(asyncio.create_task(self._work()))
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            waiting = self._waiting.pop(options := next(iter(self._waiting)))
            if waiting[BATCH:]:
                self._waiting[options] = waiting[BATCH:]
            texts = [text for text, _ in waiting[:BATCH]]
            results = await to_thread.run_sync(self._ask, texts, options, limiter=self._threads)
            for (_, answer), result in zip(waiting, results, strict=False):
                if answer.done():  # its client has gone
                    continue
                if isinstance(result, Answer):
                    answer.set_result(result)
                else:
                    answer.set_exception(result)

    def _ask(self, texts: list[str], options: Options) -> list[Answer | Exception]:
        try:
            if len(texts) == 1:
                return [Answer(texts[0], self._index.query(texts[0], **dict(options)))]
            return list(self._index.query_many(texts, **dict(options)))
        except Exception as error:
            if len(texts) == 1 or not isinstance(error, InputError):
                return [error] * len(texts)
        # One client's mistake is no other's.
        return [self._ask([text], options)[0] for text in texts]

"""A long job that runs in a thread, for callers who cannot wait for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from dedup.config import Progress
from dedup_indexer.reader import Change

T = TypeVar("T")

RESULTS_KEPT = 3
ABANDONED_SECONDS = 2  # a run that nobody has asked about for so long gives way to another


@dataclass(frozen=True)
class Stage:
    name: str
    done: int
    total: int


class Finished(NamedTuple, Generic[T]):
    change: Change  # the state of the index that it describes
    result: T


class _CancelledError(Exception):
    pass


@dataclass
class _Run:
    threshold: float
    started: float = field(default_factory=time.monotonic)
    asked: float = field(default_factory=time.monotonic)
    stage: Stage = Stage("Reading", 0, 1)
    cancelled: bool = False
    error: Exception | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def report(self, name: str, done: int, total: int) -> None:
        if self.cancelled:
            raise _CancelledError
        self.stage = Stage(name, done, total)


class Background(Generic[T]):
    """One run at a time, and the latest results for a few thresholds."""

    def __init__(self, work: Callable[[float, Progress], Finished[T]]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._run: _Run | None = None
        self._results: dict[float, tuple[float, Finished[T]]] = {}  # with the time they started

    def ask(
        self, threshold: float, now: Change, wait: float
    ) -> tuple[Finished[T] | None, Stage | None]:
        """The latest result. If it is out of date, also the stage that the next one is at."""
        asked = time.monotonic()
        while True:
            with self._lock:
                started, latest = self._results.get(threshold, (0, None))
                if latest and (latest.change == now or started >= asked):
                    return latest, None
                run = self._join(threshold)
            # A run that has already taken so long is not worth waiting for.
            left = min(asked, run.started) + wait - time.monotonic()
            if left <= 0:
                return latest, run.stage if run.threshold == threshold else Stage("Waiting", 0, 1)
            run.ended.wait(min(left, ABANDONED_SECONDS / 2))

    def close(self) -> None:
        with self._lock:
            run = self._run
        if run:
            run.cancelled = True
            run.ended.wait()

    def _join(self, threshold: float) -> _Run:
        run = self._run
        if run and run.error and run.threshold == threshold:
            self._run = None
            raise run.error
        if run is None or run.ended.is_set():
            self._run = run = _Run(threshold)
            threading.Thread(target=self._finish, args=(run,), daemon=True).start()
        elif run.threshold == threshold:
            run.asked = time.monotonic()
        elif time.monotonic() - run.asked > ABANDONED_SECONDS:
            run.cancelled = True
        return run

    def _finish(self, run: _Run) -> None:
        try:
            finished = self._work(run.threshold, run.report)
            with self._lock:
                self._results.pop(run.threshold, None)
                self._results[run.threshold] = run.started, finished
                self._results = dict(list(self._results.items())[-RESULTS_KEPT:])
        except _CancelledError:
            pass
        except Exception as error:  # for whoever asks next
            run.error = error
        finally:
            run.ended.set()

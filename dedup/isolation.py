"""Runs what needs torch in a process of its own.

On macOS, torch and FAISS each bring an OpenMP, and crash in one process. multiprocessing would run
the caller's script again, so this speaks pickle over pipes to a plain child.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dedup.config import Progress
from dedup.errors import DedupError

log = logging.getLogger("dedup")

NEEDED = sys.platform == "darwin"  # and never in the child itself


class Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._lock = threading.Lock()

    def call(
        self,
        function: Callable[..., Any],
        *given: Any,
        progress: Progress | None = None,
        **options: Any,
    ) -> Any:
        """Its result or its exception. Its progress and its messages arrive meanwhile."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with self._lock:
            try:
                pickle.dump((function, given, options, progress is not None), requests)
                requests.flush()
                while (reply := pickle.load(replies))[0] in ("progress", "log"):
                    (progress if progress and reply[0] == "progress" else log.log)(*reply[1])
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                raise DedupError(
                    "The process that runs torch has ended. Is memory short?"
                ) from None
        if reply[0] == "error":
            raise reply[1]
        return reply[1]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()


def serve() -> None:
    """The child. It ends when its parent closes the pipes."""
    global NEEDED
    NEEDED = False
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print
    lock = threading.Lock()

    def send(kind: str, value: Any) -> None:
        with lock:
            replies.write(pickle.dumps((kind, value)))
            replies.flush()

    class Messages(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send("log", (record.levelno, record.getMessage()))

    from dedup_indexer import ann

    ann.USE_TORCH = True
    log.setLevel(logging.INFO)
    log.addHandler(Messages())
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, given, options, reports = pickle.load(sys.stdin.buffer)
            if reports:
                options["progress"] = lambda *stage: send("progress", stage)
            try:
                send("result", function(*given, **options))
            except Exception as error:
                send("error", error)
    os._exit(0)  # nobody is left to flush anything to

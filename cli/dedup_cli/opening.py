"""An index, as a command opens it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import dedup
from dedup_cli.terminal import progress_bar


@contextmanager
def open_index(db: str, model: str | None, device: dedup.Device) -> Iterator["dedup.Index"]:
    with (
        redirect_stdout(sys.stderr),  # Ray and the hub's libraries print among our results
        progress_bar() as progress,
        dedup.Index(db, model=model, device=device, progress=progress) as index,
    ):
        yield index

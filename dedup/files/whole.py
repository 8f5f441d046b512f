"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dedup.errors import InputError


@contextmanager
def whole_files(paths: list[Path]) -> Iterator[list[Path]]:
    """Gives paths to write to. No file appears until all are on the disk, and then in order."""
    partials = [path.with_name(f".{secrets.token_hex(8)}.partial") for path in paths]
    try:
        yield partials
        for partial in partials:
            with partial.open("ab") as file:
                os.fsync(file)
        for partial, path in zip(partials, paths, strict=True):
            partial.replace(path)
    except OSError as error:
        hint = " If it is open in Excel, close it." if isinstance(error, PermissionError) else ""
        raise InputError(f"Cannot write {paths[-1]}: {error.strerror}.{hint}") from error
    finally:
        for partial in partials:
            with suppress(OSError):
                partial.unlink()

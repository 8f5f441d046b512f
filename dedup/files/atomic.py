"""Atomic writes: a temporary file, fsync, and a rename."""

import os
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dedup.errors import InputError


def check_place(path: Path, overwrite: bool, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Raise now if `path` could not be written after the work."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only. Name another.")
    if path.exists():
        if any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is also the input. Name another file for the output.")
        if not overwrite:
            raise InputError(
                f"{path} exists. Name another file, or replace it with `overwrite=True`."
            )


@contextmanager
def atomic_write(paths: list[Path]) -> Iterator[list[Path]]:
    """Gives paths to write to. No file appears until all are on the disk, and then in order."""
    token = secrets.token_hex(4)
    stems = [f".{zlib.crc32(os.fsencode(path.name)):08x}.partial-" for path in paths]
    partials = [path.with_name(stem + token) for path, stem in zip(paths, stems, strict=True)]
    try:
        for path, stem in zip(paths, stems, strict=True):
            _remove(path.parent.glob(f"{stem}*"))  # what a killed run left
        yield partials
        for partial in partials:
            with partial.open("r+b") as file:
                os.fsync(file)
        for partial, path in zip(partials, paths, strict=True):
            partial.replace(path)
    except OSError as error:
        hint = " If it is open in Excel, close it." if isinstance(error, PermissionError) else ""
        raise InputError(f"Cannot write {paths[-1]}: {error.strerror}.{hint}") from error
    finally:
        _remove(partials)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()

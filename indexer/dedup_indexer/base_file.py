"""The FAISS file: an immutable copy of the vectors at one point of the change log.

Its parts are a header, the text ids, FAISS's own bytes, and a CRC-32 of all before.
"""

import secrets
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from dedup_indexer.exact import ExactIndex
from dedup_indexer.reader import Change

_MAGIC = b"dedupfs1"
_HEADER = struct.Struct("<8s64sq32sq")  # magic, model hash, sequence, token, number of ids
_CHECKSUM = struct.Struct("<I")


@dataclass(frozen=True)
class Base:
    model_hash: str
    change: Change
    index: ExactIndex
    mapping: Any = None  # the mapped file, which the index reads but does not own

    @property
    def last_id(self) -> int:
        return int(self.index.ids[-1]) if len(self.index.ids) else 0


def load(path: Path) -> Base | None:
    """None if the file is missing, damaged or someone else's."""
    try:
        data = np.memmap(path, np.uint8, "r")
        magic, model_hash, sequence, token, count = _HEADER.unpack_from(data.data)
    except (OSError, ValueError, struct.error):
        return None
    body, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
    if magic != _MAGIC or _CHECKSUM.pack(zlib.crc32(body.data)) != checksum.tobytes():
        return None
    ids = np.frombuffer(body.data, "<i8", count, _HEADER.size)
    serialised = body[_HEADER.size + ids.nbytes :]
    # Not FAISS's own file calls: on Windows they fail on a path with Chinese in it.
    flat = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(serialised), serialised.size))
    stamp = model_hash.rstrip(b"\0").decode(), Change(sequence, token.decode())
    return Base(*stamp, ExactIndex(flat, ids), data)


def save(base: Base, path: Path) -> None:
    """Readers see the old file or the whole new one."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    checksum = 0
    try:
        with partial.open("wb") as file:

            def write(data: bytes) -> int:
                nonlocal checksum
                checksum = zlib.crc32(data, checksum)
                return file.write(data)

            ids, (sequence, token) = base.index.ids, base.change
            write(
                _HEADER.pack(_MAGIC, base.model_hash.encode(), sequence, token.encode(), len(ids))
            )
            write(ids.astype("<i8").tobytes())
            faiss.write_index(base.index.flat, faiss.PyCallbackIOWriter(write))
            file.write(_CHECKSUM.pack(checksum))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

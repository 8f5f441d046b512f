"""The FAISS file: a header, FAISS's own bytes, and a CRC-32 of both."""

import glob
import secrets
import struct
import zlib
from pathlib import Path

import faiss
import numpy as np

from dedup_indexer.base import Base
from dedup_indexer.reader import Change

_MAGIC = b"dedupfs2"
_HEADER = struct.Struct("<8s64sq32sq")  # magic, model hash, sequence, token, last id
_CHECKSUM = struct.Struct("<I")


def load(path: Path) -> Base | None:
    """None if the file is missing, damaged or someone else's."""
    try:
        data = np.memmap(path, np.uint8, "r")
        magic, model_hash, sequence, token, last_id = _HEADER.unpack_from(data.data)
    except (OSError, ValueError, struct.error):
        return None
    body, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
    if magic != _MAGIC or _CHECKSUM.pack(zlib.crc32(body.data)) != checksum.tobytes():
        return None
    try:
        # Not FAISS's own file calls: on Windows they fail on a path with Chinese in it.
        # And a copy: a program that cut the mapped file short would end this one.
        index = faiss.deserialize_index(body[_HEADER.size :], faiss.IO_FLAG_SKIP_PRECOMPUTE_TABLE)
    except RuntimeError:  # a later FAISS wrote it
        return None
    stamp = model_hash.rstrip(b"\0").decode(), Change(sequence, token.decode())
    return Base(*stamp, last_id, index)


def save(base: Base, path: Path) -> None:
    """Readers see the old file or the whole new one."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    sequence, token = base.change
    header = _HEADER.pack(_MAGIC, base.model_hash.encode(), sequence, token.encode(), base.last_id)
    serialised = faiss.serialize_index(base.index)
    checksum = _CHECKSUM.pack(zlib.crc32(serialised, zlib.crc32(header)))
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    for left in path.parent.glob(f"{glob.escape(path.name)}.????????.partial"):  # by a killed run
        left.unlink(missing_ok=True)
    try:
        with partial.open("wb") as file:
            file.writelines([header, serialised, checksum])
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

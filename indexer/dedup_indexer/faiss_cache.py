"""The main segment: an immutable copy of the vectors at one point of the change log.

Its file is a header, FAISS's own bytes, and a CRC-32 of both. FAISS is imported only where it is
used, so that a process which trains need never load it.
"""

import glob
import secrets
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dedup_indexer import ann
from dedup_indexer.reader import Change, Reader
from dedup_indexer.records import Ids, Vectors
from dedup_indexer.scopes import Members

_MAGIC = b"dedupfs3"
_HEADER = struct.Struct("<8s64sq32sq")  # magic, model hash, sequence, token, last id
_CHECKSUM = struct.Struct("<I")


@dataclass(frozen=True)
class MainSegment:
    model_hash: str
    change: Change
    last_id: int  # it holds the texts up to this one
    index: Any  # FAISS's, under the texts' ids

    @classmethod
    def build(cls, reader: Reader, model_hash: str, dimensions: int) -> "MainSegment":
        import faiss

        index = ann.empty_index(reader.all_text_ids(), reader.vectors, dimensions)
        # IVF has ids of its own, and under IndexIDMap it would confuse them after a removal.
        index = faiss.IndexIDMap(index) if isinstance(index, faiss.IndexFlat) else index
        return cls(model_hash, reader.last_change(), _add_after(0, reader, index), index)

    @property
    def exact(self) -> bool:
        return not hasattr(self.index, "nlist")

    @property
    def size(self) -> int:
        return int(self.index.ntotal)

    def caught_up(self, reader: Reader) -> "MainSegment":
        """A copy with the changes since, or a new one once its number of lists no longer suits."""
        import faiss

        if not self._suits(reader.count_texts()):
            return self.build(reader, self.model_hash, self.index.d)
        index = faiss.deserialize_index(faiss.serialize_index(self.index))
        if len(removed := reader.texts_removed_after(self.change)):
            index.remove_ids(removed)
            if not self.exact:
                _clear_free_slots(index)
        last_id = _add_after(self.last_id, reader, index)
        return MainSegment(self.model_hash, reader.last_change(), last_id, index)

    def search(self, queries: Vectors, k: int, among: Members | None = None) -> tuple[Any, Ids]:
        import faiss

        options = None
        if among and self.exact:
            options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(among.bitmap))
        elif among:
            # Every list, since the nearest texts of a scope may lie anywhere.
            wanted = faiss.IDSelectorBitmap(among.bitmap)
            options = faiss.SearchParametersIVF(sel=wanted, nprobe=self.index.nlist)
        cosines, ids = self.index.search(queries.astype(np.float32), k, params=options)
        return cosines, ids

    def _suits(self, size: int) -> bool:
        if self.exact:
            return size <= ann.EXACT_UP_TO
        least, most = ann.nlist_for(size // 2), ann.nlist_for(size * 2)
        return size > ann.EXACT_UP_TO and bool(least <= self.index.nlist <= most)


def _clear_free_slots(index: Any) -> None:
    """Fast-scan's `remove_ids` leaves old codes behind, and a later add is ORed onto them."""
    import faiss

    lists = faiss.downcast_InvertedLists(index.invlists)
    packer = lists.packer
    # A block interleaves its codes, so FAISS packs the mask that keeps the first n of them.
    masks = np.zeros((packer.nvec, 1, packer.block_size), np.uint8)
    for used in range(1, packer.nvec):
        masks[used] = masks[used - 1]
        packer.pack_1(np.full(packer.code_size, 255, np.uint8), used - 1, masks[used])
    for number in range(index.nlist):
        full, used = divmod(lists.list_size(number), packer.nvec)
        if used:
            codes = faiss.rev_swig_ptr(lists.get_codes(number), (full + 1) * packer.block_size)
            codes[-packer.block_size :] &= masks[used, 0]


def _add_after(last_id: int, reader: Reader, index: Any) -> int:
    for ids, vectors in reader.vectors_after(last_id):
        index.add_with_ids(vectors.astype(np.float32), ids)
        last_id = int(ids[-1])
    return last_id


def load(path: Path) -> MainSegment | None:
    """None if the file is missing, damaged or someone else's."""
    import faiss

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
    return MainSegment(*stamp, last_id, index)


def save(main: MainSegment, path: Path) -> None:
    """Readers see the old file or the whole new one."""
    import faiss

    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    sequence, token = main.change
    header = _HEADER.pack(_MAGIC, main.model_hash.encode(), sequence, token.encode(), main.last_id)
    serialised = faiss.serialize_index(main.index)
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

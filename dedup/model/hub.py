"""A sentence-transformers model, from the hub or a folder. It has no reranker."""

import copy
import hashlib
import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dedup.config import Progress, silent
from dedup.errors import ModelError, needs_extra
from dedup.model.model import tower_cosines
from dedup.model.tfidf import Floats

with needs_extra("hub"):
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer

TEXTS_AT_ONCE = 512


class HubMatcher:
    reranks = False

    def __init__(self, name: str, device: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._encoder = _open(name, device)
        self._known: dict[str, NDArray[np.float16]] | None = None
        self._lock = threading.Lock()  # its tokenizer serves one thread at a time
        self.dimensions = int(self._encoder.encode(["问"]).shape[1])

    def fingerprints(self) -> tuple[str, str]:
        """The first changes with the weights, the vocabulary, the pooling or the prompt.

        The second ignores the prompt, as the one in indexes and folders of format 1 does.
        """
        digest = hashlib.sha256(repr(sorted(self._encoder.tokenizer.get_vocab().items())).encode())
        settings = [getattr(module, "pooling_mode", None) for module in self._encoder]
        digest.update(repr((settings, self._encoder.max_seq_length)).encode())
        for weight in self._encoder.parameters():
            digest.update(weight.detach().cpu().contiguous().numpy().data)
        without_prompt = digest.hexdigest()
        if prompt := self._encoder.prompts.get(self._encoder.default_prompt_name):
            included = [getattr(module, "include_prompt", None) for module in self._encoder]
            digest.update(repr((prompt, included)).encode())
        return digest.hexdigest(), without_prompt

    def with_cache(self) -> "HubMatcher":
        cached = copy.copy(self)
        cached._known = {} if self._known is None else self._known
        return cached

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float16]:
        if self._known is None:
            return self._encode(texts, progress)
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, self._encode(new, progress), strict=True))
        vectors = np.array([self._known[text] for text in texts], np.float16)
        return vectors.reshape(-1, self.dimensions)

    def _encode(self, texts: Sequence[str], progress: Progress) -> NDArray[np.float16]:
        vectors = np.empty((len(texts), self.dimensions), np.float16)
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        for start in range(0, len(order), TEXTS_AT_ONCE):
            rows = order[start : start + TEXTS_AT_ONCE]
            with self._lock:
                vectors[rows] = self._encoder.encode(
                    [texts[row] for row in rows], normalize_embeddings=True, show_progress_bar=False
                )
            progress("Encoding", start + len(rows), len(texts))
        return vectors

    def rerank(self, a: Sequence[str], b: Sequence[str], progress: Progress = silent) -> Floats:
        return tower_cosines(self, a, b, progress)


def _open(name: str, device: str) -> SentenceTransformer:
    # The copy on this machine first: an index must not change, or go online, behind its user.
    for offline in (True, False):
        try:
            return SentenceTransformer(
                name,
                device=device,
                trust_remote_code=False,
                local_files_only=offline,
                model_kwargs={"dtype": torch.float32},
            )
        except Exception as error:  # each library under it has errors of its own
            cause = error
    raise ModelError(
        f"Cannot load the model {name} from a folder or the hub. Check its name and your "
        "connection. dedup never runs a model's own code. "
        f"({str(cause).strip().partition(chr(10))[0][:200]})"
    ) from cause

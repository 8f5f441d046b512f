"""Knowledge borrowed from two public models."""

import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from onnxruntime import InferenceSession, SessionOptions
from onnxruntime.quantization import quantize_dynamic
from rich.progress import track
from transformers import AutoModel, AutoTokenizer

SENTENCE_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHARACTER_TEACHER = "google-bert/bert-base-chinese"
BATCH = 24


class _MeanPooled(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(SENTENCE_TEACHER)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.encoder(input_ids=ids).last_hidden_state
        return states.mean(1)


def _int8_teacher() -> InferenceSession:
    """Twice as fast as float, and its vectors have a cosine of 0.99 with the float ones."""
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            _MeanPooled().eval(),
            (torch.full((2, 8), 5),),
            exact,
            input_names=["ids"],
            dynamic_axes={"ids": {0: "batch", 1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_dynamic(exact, small, ["MatMul"], per_channel=True, reduce_range=True)
        options = SessionOptions()
        options.intra_op_num_threads = 1
        return InferenceSession(small, options)


def sentence_vectors(texts: Sequence[str]) -> NDArray[np.float16]:
    """MiniLM's vector for each text."""
    session = _int8_teacher()
    ids = AutoTokenizer.from_pretrained(SENTENCE_TEACHER)(list(texts))["input_ids"]
    order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
    # Batches of one length need no padding mask.
    runs = [list(rows) for _, rows in groupby(order, key=lambda row: len(ids[row]))]
    batches = [run[i : i + BATCH] for run in runs for i in range(0, len(run), BATCH)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda rows: session.run(None, {"ids": [ids[r] for r in rows]}), batches)
        parts = [part for (part,) in track(results, "Asking the teacher", len(batches))]
    return np.concatenate(parts).astype(np.float16)[np.argsort(order)]


def character_vectors() -> dict[str, NDArray[np.float32]]:
    """BERT's input embedding of each character that it knows."""
    table = AutoModel.from_pretrained(CHARACTER_TEACHER).get_input_embeddings().weight.detach()
    rows = AutoTokenizer.from_pretrained(CHARACTER_TEACHER).get_vocab()
    return {token: table[row].numpy() for token, row in sorted(rows.items()) if len(token) == 1}

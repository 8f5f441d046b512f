"""`dedup train`: from files of labelled pairs to a model folder."""

import logging
import math
import random
from collections.abc import Sequence
from pathlib import Path

from dedup.defaults import EPOCHS, THRESHOLD
from dedup.devices import Device, choose_device
from dedup.errors import InputError, needs_extra
from dedup.files.formats import File
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.pairs import read_labelled_pairs
from dedup.model.config import NetworkConfig
from dedup.model.folder import BUNDLED, ModelFiles, holds_model
from dedup.model.lexicon import Lexicon
from dedup.model.loading import ModelName, load_model, model_folder
from dedup.model.vocabulary import Vocabulary
from dedup.pairs import LabelledPair
from dedup.progress import Progress, silent
from dedup.scoring import Evaluation, evaluate_with

with needs_extra("train"):
    import torch

    from dedup.model.network import Network
    from dedup.model.torch_engine import load_network
    from dedup.training.course import Course
    from dedup.training.lessons import PairLesson

log = logging.getLogger("dedup")

Pairs = list[LabelledPair]

FEWEST_OF_EACH_LABEL = 10
MOST_HELD_OUT = 5000
NEW_RATE, TUNING_RATE = 3e-3, 2e-3


def train(
    files: Sequence[File],
    output: File,
    *,
    dev: File | None = None,
    epochs: float = EPOCHS,
    network: NetworkConfig | None = None,
    model: ModelName = None,
    device: Device = "auto",
    layout: Layout = AUTOMATIC,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Fine-tune `model`, or given `network`, train a new one. Returns the figures on dev pairs.

    A run that was stopped goes on from its checkpoint in `output`.
    """
    output = Path(output)
    _check(output, epochs, overwrite)
    device = choose_device(device)
    sets = [read_labelled_pairs(file, layout) for file in files]
    _check_labels([pair for pairs in sets for pair in pairs], FEWEST_OF_EACH_LABEL, "Training")
    if dev is None:
        sets, held_out = _hold_out(sets)
    else:
        held_out = read_labelled_pairs(dev, layout)
    _check_labels(held_out, 1, "The dev set")

    if network is None:
        start, _ = ModelFiles.read(model_folder(model))
        weights, vocabulary, lexicon = load_network(start), start.vocabulary, start.lexicon
    else:
        texts = sorted({text for pairs in sets for pair in pairs for text in pair[:2]})
        vocabulary, lexicon = Vocabulary.fit(texts, network.tokens), Lexicon.fit(texts)
        torch.manual_seed(0)
        weights = Network(network, vocabulary.character_rows, vocabulary.word_rows)
    count = sum(map(len, sets))
    course = Course(
        [PairLesson(pairs, epochs) for pairs in sets if pairs],
        [held_out],
        rate=TUNING_RATE if network is None else NEW_RATE,
        batch_size=min(max(count // 50, 16), 192),
        reviews=min(math.ceil(epochs), 20),
    )
    log.info(f"Training on {count:,} pairs, and measuring on {len(held_out):,} others.")
    course.run(weights, vocabulary, lexicon, output, device, progress)
    return evaluate_with(load_model(output, device), held_out, THRESHOLD, progress)


def _check(output: Path, epochs: float, overwrite: bool) -> None:
    if not 0 < epochs <= 1000:
        raise InputError(f"The number of epochs must be above 0 and at most 1,000, not {epochs:g}.")
    if output.resolve() == BUNDLED.resolve() or (output.exists() and not output.is_dir()):
        raise InputError(f"Cannot write a model to {output}. Name a new folder.")
    if holds_model(output) and not overwrite:
        raise InputError(
            f"{output} holds a model. Name another folder, or replace it with --force."
        )


def _check_labels(pairs: Pairs, fewest: int, what: str) -> None:
    same = sum(pair.same for pair in pairs)
    if min(same, len(pairs) - same) < fewest:
        raise InputError(
            f"{what} needs at least {fewest} of each label. It has {same:,} pairs that are "
            f"duplicates and {len(pairs) - same:,} that are not. Add more."
        )


def _hold_out(sets: list[Pairs]) -> tuple[list[Pairs], Pairs]:
    """A tenth of each label. A held-out pair leaves training in every copy and either order."""
    distinct = list({frozenset(pair[:2]): pair for pairs in sets for pair in pairs}.values())
    random.Random(0).shuffle(distinct)
    share = min(0.1, MOST_HELD_OUT / len(distinct))
    held_out: Pairs = []
    for label in (True, False):
        alike = [pair for pair in distinct if pair.same == label]
        held_out += alike[: math.ceil(share * len(alike))]
    taken = {frozenset(pair[:2]) for pair in held_out}
    return [
        [pair for pair in pairs if frozenset(pair[:2]) not in taken] for pairs in sets
    ], held_out

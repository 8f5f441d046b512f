"""`dedup train`: from what a user has to a model folder, with its figures before and after."""

import logging
import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dedup import isolation
from dedup.config import THRESHOLD, Progress, silent
from dedup.devices import Device, choose_device
from dedup.entries import named_entry
from dedup.errors import InputError, needs_extra
from dedup.evaluation.evaluate import EvalSet, Evaluation, Predictions
from dedup.evaluation.metrics import auc
from dedup.files.formats import File, Upload, name_of
from dedup.files.labelled import Examples, LabelledPair, read_examples
from dedup.files.layout import AUTOMATIC, Layout
from dedup.files.limits import STANDARD_INPUT, read_bytes
from dedup.grouping.groups import Corpus
from dedup.model.config import NetworkConfig
from dedup.model.loading import ModelName, load_model
from dedup.model.model import Model
from dedup.model.persistence import BUNDLED, ScoreMapFile, holds_model
from dedup.results import Verdict
from dedup.store import Store, View
from dedup.text import normalise
from dedup.training import data
from dedup.training.calibrate import calibrate
from dedup.training.data import pairs_from_teacher
from dedup_indexer.records import ModelStamp

log = logging.getLogger("dedup")

FEWEST_TEXTS = 100
MOST_DISTILLED_TEXTS = 50_000


@dataclass(frozen=True)
class Training:
    """The figures are on held-out examples. Plain text alone leaves nothing to measure by."""

    output: str
    before: Evaluation | None  # of the model that it started from, or else the bundled one
    after: Evaluation | None
    better: bool | None  # by more than chance would explain


def train(
    files: Sequence[File],
    output: File,
    *,
    db: File | None = None,
    dev: File | None = None,
    teacher: ModelName = None,
    epochs: float | None = None,
    network: NetworkConfig | None = None,
    model: ModelName = None,
    device: Device = "auto",
    layout: Layout = AUTOMATIC,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Training:
    """Fine-tune `model`, or given `network`, train a new one. Of a hub model, fit the score map.

    The files hold labelled pairs, entries or plain text, and `db` adds an index's verdicts and
    entries. A run that was stopped goes on from its checkpoint in `output`.
    """
    if isolation.NEEDED:
        options: dict[str, Any] = {"db": db, "dev": dev and _portable(dev), "teacher": teacher}
        options |= {"epochs": epochs, "network": network, "model": model, "device": device}
        options |= {"layout": layout, "overwrite": overwrite, "progress": progress}
        with closing(isolation.Child()) as child:
            done: Training = child.call(train, [*map(_portable, files)], output, **options)
        return done
    output, device = Path(output), choose_device(device)
    _check(output, epochs, overwrite)
    with needs_extra("train"):
        from dedup.training.finetune import FineTuning
    examples = read_examples(files, layout)
    if db is not None:
        own_model = _add_index(examples, db, with_texts=teacher is not None)
        model = model or own_model
    data.check_enough(examples)
    start = load_model(model, device)
    fits_map_only = network is None and not start.matcher.reranks
    needs_labels = teacher is None and (fits_map_only or network is not None)
    _check_unlabelled(examples, needs_labels)

    teacher_model = None
    if teacher is not None:
        if fits_map_only:
            raise InputError("`teacher=` teaches dedup's own network. Leave out `model=`.")
        teacher_model = _load_teacher(
            teacher, device, examples, None if network else start, progress
        )
    examples, eval_set = _part(examples, dev, layout)
    before = eval_set.predict(start, progress) if eval_set else None
    if fits_map_only:
        _fit_score_map(start, examples, output, progress)
    else:
        FineTuning(start, network, examples, eval_set, teacher_model, progress).run(
            output, epochs, device
        )
    if not (eval_set and before):
        return Training(str(output), None, None, None)
    after = eval_set.predict(load_model(output, device), progress)
    return Training(str(output), before.summary(), after.summary(), _is_better(before, after))


def _portable(file: File) -> File | Upload:
    """Another process does not have this one's standard input."""
    return (
        Upload(name_of(file), read_bytes(file, name_of(file))) if file == STANDARD_INPUT else file
    )


def _check(output: Path, epochs: float | None, overwrite: bool) -> None:
    if epochs is not None and not 0 < epochs <= 1000:
        raise InputError(f"The number of epochs must be above 0 and at most 1,000, not {epochs:g}.")
    if output.resolve() == BUNDLED.resolve() or (output.exists() and not output.is_dir()):
        raise InputError(f"Cannot write a model to {output}. Name a new folder.")
    if holds_model(output) and not overwrite:
        raise InputError(
            f"{output} holds a model. Name another folder, or replace it with `overwrite=True`."
        )


def _add_index(examples: Examples, db: File, with_texts: bool) -> ModelName:
    """Returns the index's model."""

    def read(view: View) -> tuple[list[Verdict], ModelStamp | None]:
        corpus = Corpus.of_index(view) if with_texts else None
        filed = (each.record for _, each in view.entry_records())
        records = corpus.records(range(len(corpus.keys))) if corpus else filed
        wanted = (record for record in records if with_texts or named_entry(record))
        examples.add_questions((normalise(record.text), record) for record in wanted)
        return view.verdicts.all, view.reader.model()

    with closing(Store(db, None, "cpu", silent)) as store:
        verdicts, stamp = store.read(read)
    for each in verdicts:
        pair = LabelledPair(normalise(each.a), normalise(each.b), each.verdict == "same")
        if pair.a != pair.b:
            examples.add_pair(pair, each.a, each.b)
    if not examples.all_texts():
        raise InputError(f"{store.name} has no verdicts or entries to learn from.")
    return stamp.location if stamp else None


def _check_unlabelled(examples: Examples, needs_labels: bool) -> None:
    if examples.pairs or examples.phrasings:
        return
    if needs_labels:
        raise InputError("This needs labelled pairs or entries, and there is only plain text.")
    if (count := len(set(examples.texts))) < FEWEST_TEXTS:
        raise InputError(
            f"Training on plain text needs at least {FEWEST_TEXTS} different questions, "
            f"and there are {count}. Add more, or give labelled pairs or entries."
        )


def _load_teacher(
    name: ModelName, device: Device, examples: Examples, student: Model | None, progress: Progress
) -> Model:
    """The teacher, once it has labelled pairs of the plain texts and added them."""
    teacher = load_model(name, device).with_cache()
    texts = list(dict.fromkeys(examples.texts))
    examples.texts = random.Random(0).sample(texts, min(len(texts), MOST_DISTILLED_TEXTS))
    if examples.texts and not (examples.pairs or examples.phrasings):
        examples.pairs = pairs_from_teacher(examples.texts, teacher, student, progress)
        same = sum(pair.same for pair in examples.pairs)
        log.info(f"Of {len(examples.pairs):,} close pairs, the teacher calls {same:,} duplicates.")
        data.check_enough(examples)
    return teacher


def _part(examples: Examples, dev: File | None, layout: Layout) -> tuple[Examples, EvalSet | None]:
    if dev is not None:
        given = read_examples([dev], layout)
        rest, eval_set = (
            data.without(examples, set(given.all_texts())),
            EvalSet.of(given, name_of(dev)),
        )
        if len({pair.same for pair in eval_set.pairs}) == 1 and not eval_set.queries:
            raise InputError(f"{name_of(dev)} has only one label. It needs pairs of both.")
    elif examples.pairs or examples.phrasings:
        rest, eval_set = data.hold_out(examples)
    else:
        return examples, None
    labelled = examples.pairs or examples.phrasings
    if not (rest.pairs or rest.phrasings if labelled else rest.texts):
        raise InputError(
            "Every example shares a text with those held out. Give more, or another `dev=`."
        )
    counts = len(rest.pairs), len(rest.phrasings), len(rest.texts)
    kinds = zip(counts, ("pairs", "phrasings", "plain texts"), strict=True)
    learned = " and ".join(f"{count:,} {kind}" for count, kind in kinds if count)
    held = len(eval_set.pairs) + len(eval_set.queries)
    log.info(f"Learning from {learned}, which share no text with the {held:,} held out.")
    return rest, eval_set


def _fit_score_map(model: Model, examples: Examples, output: Path, progress: Progress) -> None:
    model = model.with_cache()
    pairs = EvalSet.of(examples, "What is left to learn from").predict(model, progress).pairs
    fitted = calibrate(model.matcher, [pairs]).reranker
    base = ScoreMapFile.read(Path(model.location)) if holds_model(Path(model.location)) else None
    ScoreMapFile(base.encoder if base else model.location, model.hash, fitted).write(output)


def _is_better(before: Predictions, after: Predictions) -> bool:
    """In 19 of 20 resamplings of the held-out examples, by order or at the threshold."""
    rng = np.random.default_rng(0)

    def gains(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.asarray(rng.choice(new.astype(float) - old, (200, len(new))).mean(1))

    if before.retrieval_ and after.retrieval_ and before.pairs != after.pairs:
        return bool(
            np.quantile(gains(before.retrieval_.ranks == 1, after.retrieval_.ranks == 1), 0.05) > 0
        )
    same = after.same
    ordering = [
        (auc(after.scores[rows], same[rows]) or 0) - (auc(before.scores[rows], same[rows]) or 0)
        for rows in rng.integers(len(same), size=(200, len(same)))
    ]
    deciding = gains(
        *((predictions.scores >= THRESHOLD) == same for predictions in (before, after))
    )
    no_worse = np.median(ordering) > -0.002
    return bool(np.quantile(ordering, 0.05) > 0 or (no_worse and np.quantile(deciding, 0.05) > 0))

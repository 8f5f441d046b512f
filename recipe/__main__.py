"""The run that makes the bundled model: teacher, mining, edits and distillation."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import torch
import typer

from dedup.devices import Device, choose_device
from dedup.files.atomic import atomic_write
from dedup.model.loading import network_matcher
from dedup.model.persistence import BUNDLED, ModelFiles, holds_model
from recipe.corpus import Corpus, DistilledPair, GradedPair, read_distilled
from recipe.edits import Editor, Example, in_shared_text
from recipe.grades import read_grades
from recipe.student import Distillation, distil

if TYPE_CHECKING:  # transformers is not needed where the teacher's labels are given
    from recipe.teacher import Teacher

log = logging.getLogger("dedup")

# The most that each source gives of a run's examples, and the most times that one is repeated.
GRADED_SHARE, WRITTEN_SHARE, MOST_REPEATS = 0.5, 0.1, 4
WRAPPED_SHARE = 0.06
MINED_SHARE = 0.6  # of the pairs that the teacher labels; the others are edits
LEARNING_RATES, NEW_LEARNING_RATES = (3e-4, 3e-3), (3e-3, 8e-3)
BATCH_SIZES = {"cpu": 192, "cuda": 2048}


def main(
    data: Path,
    output: Path = Path("build/recipe/model"),
    work: Path = Path("build/recipe"),
    start: Annotated[Path, typer.Option(help="The student to go on from.")] = BUNDLED,
    from_scratch: bool = False,
    distilled: Annotated[
        Path | None, typer.Option(help="A folder of a teacher's labels, in place of a new teacher.")
    ] = None,
    base: Annotated[str, typer.Option(help="The teacher's.")] = "google-bert/bert-base-chinese",
    teacher_epochs: int = 2,
    pairs: Annotated[int, typer.Option(help="How many the teacher labels.")] = 3_000_000,
    examples: Annotated[int, typer.Option(help="How many the student learns from.")] = 18_000_000,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Each stage keeps its result in WORK, so a run that stops goes on from there."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    corpus, chosen = Corpus(data), choose_device(device)
    graded = corpus.graded + read_grades(corpus.texts)
    work.mkdir(parents=True, exist_ok=True)

    if from_scratch and not holds_model(start := work / "start"):
        from recipe.start import new_student

        teacher = _teacher(corpus, graded, base, teacher_epochs, work, chosen)
        new_student(corpus.texts, teacher.character_vectors()).write(start)
    student = ModelFiles.read(start)[0]
    student = replace(student, config=replace(student.config, contrasts=False))
    if distilled is None and not (labels := work / "distilled.tsv").exists():
        teacher = _teacher(corpus, graded, base, teacher_epochs, work, chosen)
        _write_labels(teacher, student, corpus, pairs, labels, chosen)

    dev = {frozenset(pair[:2]) for pair in corpus.dev}
    taught = [pair for pair in read_distilled(distilled or work) if frozenset(pair[:2]) not in dev]
    mixture = _mixture(graded, corpus, taught, examples, random.Random(seed))
    log.info(f"{len(mixture):,} examples, of {len(graded):,} graded and {len(taught):,} distilled.")
    del taught
    criterion = Distillation(student, not from_scratch, chosen)
    learning_rates = NEW_LEARNING_RATES if from_scratch else LEARNING_RATES
    distil(criterion, mixture, corpus.dev, output, learning_rates, BATCH_SIZES[chosen], chosen)


def _teacher(
    corpus: Corpus, graded: list[GradedPair], base: str, epochs: int, work: Path, device: str
) -> "Teacher":
    from recipe.teacher import Teacher, fine_tune

    torch.manual_seed(0)
    teacher, file = Teacher(base, len(corpus.labelled)).to(device), work / "teacher.pt"
    if file.exists():
        teacher.load_state_dict(torch.load(file, map_location=device, weights_only=True))
    else:
        fine_tune(teacher, graded + corpus.written, list(corpus.labelled.values()), epochs)
        with atomic_write([file]) as (partial,):
            torch.save(teacher.state_dict(), partial)
    return teacher.eval()


def _write_labels(
    teacher: "Teacher", student: ModelFiles, corpus: Corpus, count: int, file: Path, device: str
) -> None:
    from recipe.labelling import label, mine

    rng, matcher = random.Random(0), network_matcher(student, device)
    given = [pair for pairs in corpus.labelled.values() for pair in pairs]
    paraphrases = [(a, b) for a, b, same in given if same]
    paraphrases += [(a, b) for a, b, grade in corpus.written if grade == 3]
    mined = mine(matcher, corpus.texts, int(MINED_SHARE * count), rng)
    edits = Editor(corpus.texts, *corpus.word_lists, rng).pairs(paraphrases)
    pairs = [*(pair[:2] for pair in given), *mined, *islice(edits, count - len(mined))]
    lines = (
        f"{a}\t{b}\t{logit:.1f}\n" for a, b, logit in label(teacher, matcher, pairs, corpus.dev)
    )
    with atomic_write([file]) as (partial,):
        partial.write_text("".join(lines), "utf-8", newline="\n")


def _mixture(
    graded: list[GradedPair],
    corpus: Corpus,
    taught: list[DistilledPair],
    count: int,
    rng: random.Random,
) -> list[Example]:
    """The teacher's labels fill what the graded and the written pairs leave."""

    def draw(pairs: Sequence[Example], wanted: int) -> list[Example]:
        repeats, rest = divmod(wanted, len(pairs))
        return [*pairs] * repeats + rng.sample(pairs, rest)

    drawn: list[Example] = []
    for pairs, share in ((graded, GRADED_SHARE), (corpus.written, WRITTEN_SHARE)):
        drawn += draw(pairs, min(int(share * count), MOST_REPEATS * len(pairs)))
    drawn += draw(taught, count - len(drawn))
    return [
        in_shared_text(pair, corpus.texts, rng) if rng.random() < WRAPPED_SHARE else pair
        for pair in drawn
    ]


if __name__ == "__main__":
    typer.run(main)

"""The run that makes the bundled model."""

import logging
from pathlib import Path

import numpy as np
import typer

from dedup.devices import Device
from dedup.evaluation import Exam
from dedup.model.config import NetworkConfig
from dedup.model.folder import BUNDLED
from dedup.training.course import Course
from dedup.training.lessons import Lesson, PairLesson, TeacherLesson
from recipe import corpus, start
from recipe.material import Material

NETWORK = NetworkConfig(width=160, dropout=0.15)
PASSES = {
    "lcqmc": 4.5,
    "bq": 4,
    "afqmc": 6,
    "atec": 5,
    "ths_finance": 3,
    "covid": 5,
    "kuake_qqr": 4,
}
LENIENCY = {"bq": 0.05}  # its labellers grouped by intent
GENERATED_PASSES = 1.5
TEACHER_PASSES, TEACHER_WEIGHT = 8, 4
RATES, BATCH_SIZE = (5e-3, 1e-2), 256


def main(
    data: Path, output: Path = BUNDLED, work: Path = Path("build/recipe"), device: Device = "auto"
) -> None:
    """Train on DATA's train/ and unlabelled/, and fit the score map on its dev/."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("dedup").setLevel(logging.INFO)
    material = Material(data, work)
    lessons: list[Lesson] = [
        PairLesson(material.labelled[name], passes, leniency=LENIENCY.get(name, 0))
        for name, passes in PASSES.items()
    ]
    lessons.append(PairLesson(material.generated, GENERATED_PASSES, trains_tower=False))
    texts = material.taught_texts + [word.text for word in material.words]
    vectors = np.vstack([material.text_vectors, material.word_vectors])
    targets = start.principal_axes(vectors, NETWORK.vector_size)
    lessons.append(TeacherLesson(texts, targets, TEACHER_PASSES, TEACHER_WEIGHT))

    vocabulary = material.vocabulary
    network = start.make_network(
        NETWORK, vocabulary, material.character_vectors, material.word_vectors
    )
    dev = list(map(Exam, corpus.read_labelled(data / "dev").values()))
    course = Course(lessons, dev, RATES, BATCH_SIZE, reviews=8)
    course.run(network, vocabulary, material.lexicon, output, device)


if __name__ == "__main__":
    typer.run(main)

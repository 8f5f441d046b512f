"""Find duplicate Chinese questions.

Names load on first use, so that `dedup --help` imports nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dedup import defaults
from dedup.devices import Device
from dedup.errors import DatabaseError, DedupError, InputError, ModelError
from dedup.files.layout import Layout
from dedup.model.config import NetworkConfig
from dedup.progress import Progress
from dedup.results import (
    Answer,
    Check,
    Cleaning,
    Conflict,
    Group,
    Match,
    RecordPair,
    Score,
    Status,
    Verdict,
    as_json,
)
from dedup.settings import Keep
from dedup_indexer.records import Changes, Record

if TYPE_CHECKING:
    from dedup.cleaning import clean
    from dedup.evaluation import Evaluation, evaluate
    from dedup.files.pairs import read_pairs
    from dedup.files.questions import read_texts
    from dedup.files.writing import check_output
    from dedup.grouping import deduplicate
    from dedup.index import Index
    from dedup.reports import write_report
    from dedup.review import Bin, Page, Review
    from dedup.scoring import score, score_pairs
    from dedup.training.train import Training, train
    from dedup.words import mark_differences

_LAZY = {
    "Bin": "review",
    "Evaluation": "evaluation",
    "Index": "index",
    "Page": "review",
    "Review": "review",
    "Training": "training.train",
    "check_output": "files.writing",
    "clean": "cleaning",
    "deduplicate": "grouping",
    "evaluate": "evaluation",
    "mark_differences": "words",
    "read_pairs": "files.pairs",
    "read_texts": "files.questions",
    "score": "scoring",
    "score_pairs": "scoring",
    "train": "training.train",
    "write_report": "reports",
}

__all__ = [
    "Answer",
    "Bin",
    "Changes",
    "Check",
    "Cleaning",
    "Conflict",
    "DatabaseError",
    "DedupError",
    "Device",
    "Evaluation",
    "Group",
    "Index",
    "InputError",
    "Keep",
    "Layout",
    "Match",
    "ModelError",
    "NetworkConfig",
    "Page",
    "Progress",
    "Record",
    "RecordPair",
    "Review",
    "Score",
    "Status",
    "Training",
    "Verdict",
    "as_json",
    "check_output",
    "clean",
    "deduplicate",
    "defaults",
    "evaluate",
    "mark_differences",
    "read_pairs",
    "read_texts",
    "score",
    "score_pairs",
    "train",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'dedup' has no attribute {name!r}")
    return getattr(import_module(f"dedup.{_LAZY[name]}"), name)

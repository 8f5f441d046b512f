"""Fine-tuning on an index's own FAQ, in the background, with its figures before and after."""

import secrets
import shutil
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from dedup.checking import nearest_entries
from dedup.config import THRESHOLD
from dedup.errors import DedupError, InputError
from dedup.faq.background import Stage
from dedup.faq.workspace import log_rows
from dedup.isolation import Child
from dedup.model.loading import load_model
from dedup.model.model import Model
from dedup.store import Store, View
from dedup.training.train import train
from dedup_indexer.records import Row, StoredDecision

SAMPLE = 3000  # rows of the log, by which its coverage is measured


@dataclass(frozen=True)
class Figures:
    right_entry: float | None  # the share of held-out phrasings whose own entry comes first
    recognised: int | None  # of the log's sample, the duplicates of some entry


@dataclass(frozen=True)
class Teaching:
    available: bool  # whether the extra `train` is installed
    progress: Stage | None = None
    error: str | None = None
    before: Figures | None = None
    after: Figures | None = None
    held_out: int = 0
    asked: int = 0  # the size of the log's sample
    model: str | None = None  # its name in the history; one that does worse is not taken


class Teacher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._child: Child | None = None
        self.state = Teaching(all(map(find_spec, ("torch", "onnx"))))

    def start(self) -> Teaching:
        """Unless it is running. The index moves to the new model in a step that can be undone."""
        if (models := self._store.models_folder) is None:
            raise InputError("This index is shared or in memory. Teach its model with `train()`.")
        with self._lock:
            if self.state.progress is None:
                self.state = Teaching(self.state.available, Stage("Reading", 0, 1))
                self._child = Child()
                folder = models / secrets.token_hex(4)
                self._thread = threading.Thread(
                    target=self._run, args=(self._child, folder), daemon=True
                )
                self._thread.start()
        return self.state

    def close(self) -> None:
        if self._child and self._thread:
            self._child.close()
            self._thread.join()

    def _report(self, name: str, done: int, total: int) -> None:
        self.state = replace(self.state, progress=Stage(name, done, total))

    def _run(self, child: Child, folder: Path) -> None:
        outcome = Teaching(
            self.state.available, error="The teaching stopped. See the server's log."
        )
        try:
            with closing(child):
                outcome = self._teach(child, folder)
        except DedupError as error:
            outcome = replace(outcome, error=str(error))
        finally:
            if not outcome.model:
                shutil.rmtree(folder, ignore_errors=True)
            self.state = outcome

    def _teach(self, child: Child, folder: Path) -> Teaching:
        store = self._store
        done = child.call(
            train, [], folder, db=store.location, device=store.device, progress=self._report
        )
        old, faq, asked = store.read(lambda view: (view.model, _faq_rows(view), log_rows(view)))
        new, asked = load_model(folder, store.device), asked[:: 1 + len(asked) // SAMPLE]
        was, now = done.before.reranker, done.after.reranker
        before = Figures(was.hit_at_1, self._recognised(old, faq, asked))
        after = Figures(now.hit_at_1, self._recognised(new, faq, asked))
        outcome = Teaching(True, None, None, before, after, done.after.queries or 0, len(asked))
        if (now.hit_at_1 or now.auc or 0) < (was.hit_at_1 or was.auc or 0):
            return outcome
        with store.write() as writer:
            store.move_to(writer, folder)
            writer.add_step("teach", [StoredDecision("teach", folder.name, details=old.location)])
        return replace(outcome, model=folder.name)

    def _recognised(self, model: Model, faq: list[Row], asked: list[Row]) -> int | None:
        if not asked:
            return None
        verdicts = self._store.read(lambda view: view.verdicts)
        with closing(Store.in_memory("faq", faq, model, verdicts, self._report)) as store:
            checks = store.read(lambda view: nearest_entries(view, asked, THRESHOLD, self._report))
        return sum(check.verdict == "duplicate" for check in checks)


def _faq_rows(view: View) -> list[Row]:
    records = ((normalised, each.record) for normalised, each in view.entry_records())
    return [
        Row(r.text, text, r.line, None, r.entry, r.answer, None, r.scope) for text, r in records
    ]

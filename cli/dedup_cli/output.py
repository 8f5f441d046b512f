"""Where results go: a table, JSON Lines or a report."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import dedup
from dedup_cli.terminal import tell

T = TypeVar("T")

# json leaves these as they are, though terminals obey them and some readers break lines at them.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def print_json(results: Iterable[Any]) -> None:
    for result in results:
        line = json.dumps(dedup.as_json(result), ensure_ascii=False)
        print(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line))
    sys.stdout.flush()  # so that a closed pipe shows here, where it is handled quietly


@dataclass(frozen=True)
class Output:
    """Made before the work, so that a report which cannot be written stops it early."""

    as_json: bool
    report: Path | None
    force: bool
    inputs: Sequence[str | None]

    def __post_init__(self) -> None:
        if self.report is not None:
            dedup.check_output(self.report, overwrite=self.force, inputs=filter(None, self.inputs))

    def deliver(self, kind: type[T], results: list[T], show: Callable[[list[T]], None]) -> None:
        if self.report is not None:
            dedup.write_report(self.report, kind, results, overwrite=self.force)
            tell(f"Wrote {self.report}.")
        if self.as_json:
            print_json(results)
        elif self.report is None:
            show(results)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"

"""Runs whole processes with a set number of threads, and measures their time and memory."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

PEER_SIZE = 100_000


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # resident, at the peak


Line = tuple[str, str, str]  # the work, our figure, and what it is set against


@dataclass
class Bench:
    lines: list[str]
    work: Path
    threads: int
    colour: bool = False

    def run(self, *arguments: object, output: str = "output") -> Run:
        environment = os.environ | {"DEDUP_DEVICE": "cpu"}
        if self.colour:
            environment |= {"FORCE_COLOR": "1", "TERM": "xterm"}
        for name in ("OMP", "OPENBLAS", "MKL", "RAYON"):
            environment[f"{name}_NUM_THREADS"] = str(self.threads)
        command, measures = [sys.executable, *map(str, arguments)], self.work / "measures"
        with (self.work / output).open("wb") as out:
            done = subprocess.run(
                [sys.executable, "-m", "benchmarks.jobs", "measure", measures, *command],
                stdout=out,
                stderr=subprocess.PIPE,
                env=environment,
            )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
        run = Run(*map(float, measures.read_text().split()))
        print(f"{run.seconds:7.2f} s {run.gigabytes:5.2f} GB ", *command[1:], file=sys.stderr)
        return run

    def figure(self, job: str, *arguments: object) -> float:
        self.run("-m", "benchmarks.jobs", job, *arguments)
        return float(self.output().split()[-1])

    def output(self) -> str:
        return (self.work / "output").read_text("utf-8")

    def dedup(self, db: object, *arguments: object, output: str = "output") -> Run:
        return self.run("-m", "dedup_cli", *arguments, "--db", self.db(db), output=output)

    def db(self, name: object) -> Path:
        return self.work / f"{name}.db"

    def index(self, db: object, *arguments: object) -> Run:
        """Into a new database."""
        for old in self.work.glob(f"{db}.db*"):
            old.unlink()
        return self.dedup(db, "index", *arguments)

    def clean(self, file: Path, *options: object) -> Run:
        output = self.work / f"clean{file.suffix}"
        return self.run("-m", "dedup_cli", "clean", file, "-o", output, "--force", *options)

    def file(self, name: object, lines: list[str]) -> Path:
        path = self.work / f"{name}.txt"
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path

    def index_and_group(self, size: int) -> tuple[Run, Run]:
        indexing = self.index(size, self.file(size, self.lines[:size]))
        return indexing, self.dedup(size, "find-duplicates", "--json", output=f"{size}.jsonl")

    def semhash(self, size: int) -> Run:
        file = self.file(size, self.lines[:size])
        return self.run("-m", "benchmarks.jobs", "semhash", file, self.work / "static")

    def found(self, size: int, method: str) -> str:
        share = self.figure("agreement", method, self.db(size), self.work / f"{size}.jsonl")
        return f"{share:.1%}"


def together(runs: tuple[Run, Run]) -> Run:
    return Run(sum(run.seconds for run in runs), max(run.gigabytes for run in runs))

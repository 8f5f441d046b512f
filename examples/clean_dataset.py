"""Clean a training set: take out its duplicates, and then what leaks from the test set.

Run `python clean_dataset.py TRAIN TEST FOLDER`, or with no arguments, on the example files.
"""

import sys
from pathlib import Path

import dedup

here = Path(__file__).parent
given = sys.argv[1:] or [here / "train.jsonl", here / "test.jsonl", "cleaned"]
train, test, folder = map(Path, given)
folder.mkdir(exist_ok=True)

distinct = dedup.clean(train, folder / f"distinct{train.suffix}", overwrite=True)
print(f"{distinct.removed} of {distinct.rows} rows are duplicates: {distinct.removed_file}")

final = dedup.clean(distinct.output, folder / f"final{train.suffix}", against=test, overwrite=True)
print(f"{final.removed} more are in the test set: {final.removed_file}")
print(f"{final.kept} rows are left: {final.output}")

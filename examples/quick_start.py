"""Index a file, ask a question and list the duplicates, from Python."""

import tempfile
from pathlib import Path

import dedup

corpus = Path(__file__).with_name("corpus.txt")

with tempfile.TemporaryDirectory() as folder, dedup.Index(Path(folder, "faq.db")) as index:
    index.index_files(corpus)

    for match in index.query("怎么改密码", k=3):
        print(f"{match.score:.2f}  {match.text}")

    for group in index.find_duplicates(threshold=0.85)[:3]:
        print(group.keep.text, "←", [match.text for match in group.duplicates])

# A list in memory needs no index.
print(dedup.deduplicate(["怎么开发票", "如何开发票？", "怎么注销账号"]))

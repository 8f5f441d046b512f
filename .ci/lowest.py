"""Prints each dependency of the core at the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for dependency in project["dependencies"] + project["optional-dependencies"]["parquet"]:
    print(dependency.replace(">=", "=="))

"""The `.cases` files of the suites. conformance/README.md describes the format."""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

SITE = "manifests/site.pp"


class WrittenCase(NamedTuple):
    name: str
    options: list[str]
    files: dict[str, str]


def find(suite: Path, patterns: list[str]) -> list[Path]:
    paths = {path for pattern in patterns or ["*"] for path in (suite / "cases").glob(f"{pattern}.cases")}
    return sorted(paths) or sys.exit(f"no case file matches {patterns}")


def read(path: Path) -> list[WrittenCase]:
    cases: list[WrittenCase] = []
    current = SITE
    for line in path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n"):
        if line.startswith("=== "):
            name, *options = line[4:].split()
            cases.append(WrittenCase(name, options, {}))
            current = SITE
        elif line.startswith("--- ") and cases:
            current = line[4:].strip()
            cases[-1].files[current] = ""
        elif cases:
            cases[-1].files[current] = cases[-1].files.get(current, "") + line + "\n"
    if repeated := [name for name, count in Counter(case.name for case in cases).items() if count > 1]:
        sys.exit(f"{path.name}: repeated case names: {repeated}")
    return cases

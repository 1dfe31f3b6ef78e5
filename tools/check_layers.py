"""Fails if an include under src/ points against the design in docs/architecture.md."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
MEASURING = {"study", "workload", "load", "meter", "server", "wire"}

# Beside its own folder and base.
MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "wire": set(),
    "results": set(),
    "report": {"results"},
    "site": {"report", "results"},
    "predict": {"results"},
    "simulator": {"predict", "report", "results"},
    "device": {"meter"},
    "mock": {"wire"},
    "study": {"wire"},
    "meter": {"wire"},
    "workload": {"wire"},
    "load": {"workload", "wire"},
    "server": {"load", "wire"},
    "run": MEASURING | {"results"},
    "check": MEASURING | {"run", "results", "mock"},
    "compat": {"run", "study", "results"},
    "mpi": {"cli", "run", "load", "meter", "server"},
    "cli": MEASURING
    | {"check", "compat", "run", "results", "report", "site", "mock"}
    | {"predict", "simulator", "device"},
}


def wrong_includes(path: Path) -> list[str]:
    layer = path.relative_to(SOURCE).parts[0]
    allowed = MAY_INCLUDE[layer] | {layer, "base"}
    return [
        f"{path}: {layer} must not include {included}"
        for included in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
        if included not in allowed
    ]


if __name__ == "__main__":
    problems = [line for path in sorted(SOURCE.rglob("*.[ch]*")) for line in wrong_includes(path)]
    sys.exit("\n".join(problems) or None)

"""How long report.html takes for 10,000 cells, and for ten times as many.

The source is a run folder whose cells are as full as a metered run's: copies of one that the mock
gave, over many variants and settings. The figure is the best of a few rounds, in CPU seconds.
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import product
from pathlib import Path

from cpu_per_event import cpu_seconds

CELLS = 10_000
MOST_SECONDS = 2
MOST_GROWTH = 12
SETTINGS = list(product([10, 50, 100, 200, 500], [1, 2, 4, 8, 16], range(4)))


def measure_one_cell(program: Path, folder: Path) -> None:
    flags = "--output-tokens 20 --concurrency 1 --repeats 1 --min-window-s 1 --idle-seconds 0.5"
    serve = [str(program), "mock", "--port", "0", "--lifetime-s", "120"]
    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as mock:
        assert mock.stdout
        url = mock.stdout.readline().strip()
        cpu_seconds([program, "run", "--url", url, *flags.split(), "--out", folder])
        mock.terminate()


def multiply(seed: Path, folder: Path, count: int) -> None:
    folder.mkdir()
    (folder / "run.sqlite").write_bytes((seed / "run.sqlite").read_bytes())
    chance = random.Random(0)
    with closing(sqlite3.connect(folder / "run.sqlite")) as store, store:
        store.row_factory = sqlite3.Row
        cell = dict(store.execute("SELECT * FROM cells").fetchone()) | {"id": None, "valid": 1}
        (record,) = store.execute("SELECT record FROM variants").fetchone()
        insert = f"INSERT INTO cells VALUES ({', '.join('?' * len(cell))})"
        for table in ("requests", "sensors", "cells", "variants"):
            store.execute(f"DELETE FROM {table}")
        for name in (f"v{number}" for number in range(count // len(SETTINGS))):
            store.execute(
                "INSERT INTO variants (name, record) VALUES (?1, json_set(?2, '$.name', ?1))",
                (name, record),
            )
            for tokens, users, repeat in SETTINGS:
                cell |= {"variant": name, "output_tokens": tokens, "concurrency": users}
                cell |= {"repeat": repeat, "key": f"{name},{tokens},{users},{repeat}"}
                cell["throughput_tok_s"] = 100 * users**0.8 * chance.gauss(1, 0.02)
                store.execute(insert, list(cell.values()))


def time_report(program: Path, folder: Path, rounds: int) -> float:
    page = folder / "report.html"
    command = [program, "report", folder, "--format", "html", "--out", page]
    return min(cpu_seconds(command)[0] for _ in range(rounds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    program = arguments.build.resolve() / "tokdyno"
    seconds = []
    with tempfile.TemporaryDirectory() as scratch:
        seed = Path(scratch) / "seed"
        measure_one_cell(program, seed)
        for count in (CELLS, 10 * CELLS):
            folder = Path(scratch) / str(count)
            multiply(seed, folder, count)
            seconds.append(time_report(program, folder, arguments.rounds))
            size = (folder / "report.html").stat().st_size
            print(f"report.html of {count:,} cells: {seconds[-1]:.2f} s, {size / 1e6:.1f} MB")
    growth = seconds[1] / seconds[0]
    print(f"{growth:.1f} times as long; the targets are {MOST_SECONDS} s and {MOST_GROWTH} times")
    return int(seconds[0] >= MOST_SECONDS or growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

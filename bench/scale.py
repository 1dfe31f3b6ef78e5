"""Long runs and many streams: tokdyno's memory and CPU against their targets (Linux).

Each figure is of a whole command, with its statistics, store, exports and report.html.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from paced import paced_server

MOST_MEGABYTES = 200
MOST_TIME_GROWTH = 11
MOST_BYTES_A_STREAM = 4096
MOST_CPU_GROWTH = 1.5
FEW_STREAMS = 1000
EVENTS_A_SECOND = 50_000
LOADS = ["burst", "closed"]


@dataclass
class Cost:
    peak_bytes: int
    cpu_s: float
    wall_s: float
    cell: dict[str, float]

    @property
    def us_an_event(self) -> float:
        return 1e6 * self.cpu_s / self.cell["generated_tokens"]


def run(build: Path, port: int, flags: str, folder: Path) -> Cost:
    flags += f" --url http://127.0.0.1:{port} --api chat --repeats 1 --warmup 0 --power none"
    began = time.monotonic()
    with subprocess.Popen(
        [str(build / "tokdyno"), "run", *flags.split(), "--out", str(folder)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        assert child.stderr
        said = child.stderr.read()
        _, status, used = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # 1 is a cell that a busy machine spoiled
        sys.exit(f"tokdyno failed:\n{said}")
    (cell,) = json.loads((folder / "summary.json").read_text())["cells"]
    if cell["n_errors"]:
        sys.exit(f"tokdyno did not get every token: {cell['reason']}")
    return Cost(
        1024 * used.ru_maxrss, used.ru_utime + used.ru_stime, time.monotonic() - began, cell
    )


def run_afresh(build: Path, port: int, flags: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return run(build, port, flags, Path(folder))


def show(what: str, value: float, most: float) -> bool:
    print(f"{what:62} {value:8.2f}  {most:6g}  {'met' if value <= most else 'MISSED'}", flush=True)
    return value <= most


def long_runs(build: Path, core: int, requests: int) -> list[bool]:
    flags = "--load closed --concurrency 100 --output-tokens 4 --requests"
    with paced_server(build, 0, core) as port, tempfile.TemporaryDirectory() as folder:
        short = run_afresh(build, port, f"{flags} {requests // 10}")
        long = run(build, port, f"{flags} {requests}", Path(folder))
        with (Path(folder) / "requests.jsonl").open("rb") as lines:
            if sum(1 for _ in lines) < requests:
                sys.exit("requests.jsonl lacks some requests")
    growth = f"{long.wall_s:.1f} s over the {short.wall_s:.1f} s of a tenth as many"
    return [
        show(f"{requests:,} requests: peak MB", long.peak_bytes / 1e6, MOST_MEGABYTES),
        show(f"  {growth}", long.wall_s / short.wall_s, MOST_TIME_GROWTH),
        show("  the same in CPU time", long.cpu_s / short.cpu_s, MOST_TIME_GROWTH),
    ]


def floor_cpu_s(build: Path, port: int, *counts: int) -> float:
    """Without connecting, in which it would search one address for its last free ports."""
    command = [str(word) for word in (build / "floor", port, *counts)]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[0])


def many_streams(build: Path, core: int, loads: list[str], most: int, tokens: int) -> list[bool]:
    """The same requests, events and events a second, on few streams and on many."""
    costs, floor = {}, []
    for streams in (FEW_STREAMS, most):
        flags = f"--output-tokens {tokens} --requests {most} --concurrency {streams}"
        with paced_server(build, 1e3 * streams / EVENTS_A_SECOND, core) as port:
            floor.append(floor_cpu_s(build, port, streams, tokens, most))
            for load in loads:
                cost = costs[load, streams] = run_afresh(build, port, f"--load {load} {flags}")
                if cost.cell["max_in_flight"] < streams:
                    sys.exit(f"{load} held {cost.cell['max_in_flight']} of {streams} streams")
    met = []
    for load in loads:
        few, many = costs[load, FEW_STREAMS], costs[load, most]
        each = (many.peak_bytes - few.peak_bytes) / (most - FEW_STREAMS)
        growth = f"{many.us_an_event:.1f} us an event, {few.us_an_event:.1f} at {FEW_STREAMS:,}"
        met += [
            show(f"{most:,} streams, {load}: bytes a stream", each, MOST_BYTES_A_STREAM),
            show(f"  {growth}", many.us_an_event / few.us_an_event, MOST_CPU_GROWTH),
        ]
    print(f"{'  the same ratio for the floor, reading alone':62} {floor[1] / floor[0]:8.2f}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench scale", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--requests", type=int, default=1_000_000, help="0 leaves long runs out")
    parser.add_argument("--streams", type=int, default=18_000, help="0 leaves them out")
    parser.add_argument("--tokens", type=int, default=100, help="of each of those streams")
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=LOADS)
    flags = parser.parse_args()
    if 0 < flags.streams <= FEW_STREAMS:
        sys.exit(f"--streams is compared with {FEW_STREAMS}, so it must be more")
    if sys.platform != "linux":
        sys.exit("the paced server uses epoll, so this benchmark needs Linux")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    print(f"{'':62} {'figure':>8}  {'target':>6}")
    met = long_runs(flags.build, cores[-1], flags.requests) if flags.requests else []
    if flags.streams:
        met += many_streams(flags.build, cores[-1], flags.loads, flags.streams, flags.tokens)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""CPU per streamed event: tokdyno against the read-and-discard floor, on one paced server.

Both are charged for their whole process, so tokdyno pays for starting, probing, parsing, its
statistics, the store and the exports. Rounds alternate, and the figure is a ratio within one run.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from paced import paced_server

TARGET = 1.10


def cpu_seconds(command: Sequence[object]) -> tuple[float, str]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:  # 1 is a cell that a busy machine made invalid, which costs the same
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def run_tokdyno(build: Path, port: int, streams: int, tokens: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--api chat --concurrency {streams} --output-tokens {tokens} --repeats 1"
        flags += f" --url http://127.0.0.1:{port} --min-window-s 0 --warmup 0 --power none"
        seconds, _ = cpu_seconds([build / "tokdyno", "run", *flags.split(), "--out", folder])
        (cell,) = json.loads((Path(folder) / "summary.json").read_text())["cells"]
    if cell["generated_tokens"] != streams * tokens:
        sys.exit(f"tokdyno did not get every token: {cell['reason']}")
    return seconds


def run_floor(build: Path, port: int, streams: int, tokens: int) -> tuple[float, float, int]:
    """Its CPU in all, its CPU while reading, and its reads."""
    seconds, out = cpu_seconds([build / "floor", port, streams, tokens])
    if not out:
        sys.exit("the floor did not finish")
    return seconds, float(out.split()[0]), int(out.split()[1])


def compare(build: Path, port: int, streams: int, tokens: int, rounds: int) -> float:
    events = streams * (tokens + 2)  # and usage, and [DONE]
    ratios, strict_ratios = [], []
    print("round  floor us/event  reads/event  tokdyno us/event  ratio")
    for number in range(rounds):
        ours = run_tokdyno(build, port, streams, tokens) if number % 2 else 0.0
        floor, reading, reads = run_floor(build, port, streams, tokens)
        ours = ours or run_tokdyno(build, port, streams, tokens)
        ratios.append(ours / floor)
        strict_ratios.append(ours / reading)
        print(
            f"{number + 1:5}  {floor / events * 1e6:14.2f}  {reads / events:11.2f}"
            f"  {ours / events * 1e6:16.2f}  {ratios[-1]:5.2f}",
            flush=True,
        )
    ratio = statistics.median(ratios)
    print(f"median {ratio:.2f}x the floor at {streams} streams (target: {TARGET}x)")
    print(f"median {statistics.median(strict_ratios):.2f}x the floor's reading alone")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--tokens", type=int, default=300)
    parser.add_argument("--gap-ms", type=float, default=20)
    parser.add_argument("--rounds", type=int, default=7)
    flags = parser.parse_args()
    if sys.platform != "linux":
        sys.exit("the floor and the paced server use epoll, so this benchmark needs Linux")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    lifetime = round(flags.rounds * 2 * (flags.tokens * flags.gap_ms / 1e3 + 30))
    # Left to the scheduler, rounds differ by whether a client shares the server's core.
    cores = sorted(os.sched_getaffinity(0))
    with paced_server(flags.build, flags.gap_ms, cores[-1], lifetime) as port:
        os.sched_setaffinity(0, cores[:1])
        ratio = compare(flags.build, port, flags.streams, flags.tokens, flags.rounds)
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())

"""The host bandwidth that `tokdyno probe` finds, as a ratio to STREAM-style loops.

They take turns for many short rounds, and the figure is the median of the rounds' ratios. The
target is on `dot`, which like the probe and like decoding only reads. `triad` also writes, and
STREAM does not count the read that precedes each write.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

TOLERANCE = 0.15
PASSES = 9


def output_of(*command: object) -> Any:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    threads = len(os.sched_getaffinity(0))
    mebibytes = max(512, 32 * threads)
    flags = f"--device host --power none --format json --seconds 0.25 --buffer-mb {mebibytes}"
    rounds = [
        output_of(build / "stream", threads, mebibytes // 2, PASSES)
        | {"probe": output_of(build / "tokdyno", "probe", *flags.split())["bandwidth_gb_s"]}
        for _ in range(arguments.rounds)
    ]
    print(f"probe on {threads} threads: {median(each['probe'] for each in rounds):.1f} GB/s")
    ratios = {loop: [each["probe"] / each[loop] for each in rounds] for loop in ("dot", "triad")}
    for loop, own in ratios.items():
        print(
            f"  {median(own):.2f} times {loop}'s {median(each[loop] for each in rounds):.1f} GB/s"
            f" (rounds: {min(own):.2f} to {max(own):.2f})"
        )
    print(f"the target is within {TOLERANCE:.0%} of dot")
    return int(abs(median(ratios["dot"]) - 1) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())

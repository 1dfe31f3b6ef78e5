"""tokdyno-mpi on four hosts that are namespaces of this machine. Needs Linux, root and MPICH."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from ranks.agree import compare
from ranks.cluster import Cluster, what_is_missing
from ranks.hold import hold


def main() -> int:
    parser = argparse.ArgumentParser(prog="ranks", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--users", type=int, default=200, help="in each burst that is compared")
    parser.add_argument("--batches", type=int, default=20)
    parser.add_argument("--streams", type=int, default=50_000, help="to hold at once")
    options = parser.parse_args()
    build = options.build.resolve()
    if missing := what_is_missing(build):
        sys.exit(missing)
    with contextlib.closing(Cluster()) as cluster, tempfile.TemporaryDirectory() as folder:
        agreed = compare(cluster, build, options.users, options.batches, Path(folder))
        held = hold(cluster, build, options.streams, Path(folder))
    return 0 if agreed and held else 1


sys.exit(main())

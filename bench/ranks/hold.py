"""Do four ranks hold so many streams at once, and what does each stream cost them?"""

import contextlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from ranks import trial
from ranks.cluster import HOSTS, Cluster

TOKENS = 10
EVENTS_A_SECOND = 25_000  # over all streams: two cores must carry the servers too
LEAST_GAP_MS = 200


@dataclass
class Cost:
    peak_mb: float = 0
    cpu_s: float = 0


def size_mb(path: str, name: str) -> float:
    found = re.search(rf"^{name}:\s*(\d+) kB", Path(path).read_text(), re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else 0


def look_at(folder: Path, costs: list[Cost]) -> None:
    for rank, cost in enumerate(costs):
        with contextlib.suppress(OSError, ValueError):  # it has not begun, or has ended
            pid = int((folder / f"pid{rank}").read_text())
            cost.peak_mb = max(cost.peak_mb, size_mb(f"/proc/{pid}/status", "VmHWM"))
            ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            cost.cpu_s = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def most_at_once(run: trial.Trial) -> int:
    """By the servers' logs."""
    truths = [run.truths[request["request_id"]] for request in run.requests]
    changes = sorted([(t.arrival, 1) for t in truths] + [(t.last, -1) for t in truths])
    most = held = 0
    for _, change in changes:
        held += change
        most = max(most, held)
    return most


def hold(cluster: Cluster, build: Path, streams: int, folder: Path) -> bool:
    flags = f"--concurrency {streams} --requests {streams} --output-tokens {TOKENS}".split()
    gap_ms = max(LEAST_GAP_MS, 1e3 * streams / EVENTS_A_SECOND)
    costs = [Cost() for _ in range(HOSTS)]
    slab_before = slab = size_mb("/proc/meminfo", "Slab")
    with (
        trial.servers(cluster, build, gap_ms, folder),
        trial.running(cluster, build, list(range(HOSTS)), flags, folder) as job,
    ):
        while job.poll() is None:
            look_at(folder, costs)
            slab = max(slab, size_mb("/proc/meminfo", "Slab"))
            time.sleep(0.1)
    run = trial.read(folder, job.returncode)
    cell, held = run.cell, most_at_once(run)
    met = held == streams and cell["generated_tokens"] == streams * TOKENS

    print(f"\n{streams} streams of {TOKENS} tokens, {gap_ms:g} ms apart, on {HOSTS} ranks")
    print(f"held at once, by the servers' logs: {held}  {'met' if met else 'MISSED'}")
    for name in ("n_errors", "generated_tokens", "burst_spread_ms", "stamps_lost_pct", "flags"):
        print(f"{name}: {cell[name]}")
    print(f"clock_uncertainty_ms: {cell['clock_uncertainty_ms']}")
    for rank, cost in enumerate(costs):
        print(f"rank {rank}: {cost.peak_mb:.0f} MB at most, {cost.cpu_s:.2f} s of CPU")
    print(f"kernel memory, both ends: {1e3 * (slab - slab_before) / streams:.1f} KB a stream")
    return bool(met)

"""Runs a client for a bounded time, and follows the CPU and memory of all its processes."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from rivals.server import Server

SAMPLING_SHARE = 0.05  # of the server's core
SHORTEST_PAUSE_S = 0.02


@dataclass
class Usage:
    started: float
    ended: float = 0
    exit_code: int | None = None  # None if it ran out of time
    cpu_s: float = 0
    startup_cpu_s: float | None = None  # spent before the first request
    memory_bytes: int | None = None
    cpu_by_time: list[tuple[float, float]] = field(default_factory=list)

    def cpu_at(self, moment: float) -> float:
        samples = [(self.started, 0.0), *self.cpu_by_time]
        for (start, before), (end, after) in pairwise(samples):
            if moment <= end:
                return before + (after - before) * (moment - start) / (end - start)
        return samples[-1][1]


def family(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(OSError):  # any of them may end at any time
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                    yield from family(int(child))


def cpu_seconds(pid: int) -> float:
    """By the clock that clock_getcpuclockid names; /proc counts only hundredths."""
    return time.clock_gettime(~pid << 3 | 2)


def proportional_bytes(pid: int) -> int:
    """Pages that several processes share are divided among them."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("Pss:"))


def resident_bytes(pid: int) -> int:
    """Takes no lock. Reading smaps from the server's busy core can hold up a client's malloc."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def sample(root: int, usage: Usage, cpu_by_pid: dict[int, float]) -> None:
    pids, memory = list(family(root)), 0
    for pid in pids:
        with contextlib.suppress(OSError):
            cpu_by_pid[pid] = cpu_seconds(pid)
    usage.cpu_s = sum(cpu_by_pid.values())
    usage.cpu_by_time.append((time.monotonic(), usage.cpu_s))
    for pid in pids:
        with contextlib.suppress(OSError):
            memory += proportional_bytes(pid) if len(pids) > 1 else resident_bytes(pid)
    usage.memory_bytes = max(usage.memory_bytes or 0, memory) or None


def follow(pid: int, server: Server, usage: Usage, limit_s: float) -> bool:
    """Whether it ended in time. Has a thread of its own, whose core and priority it changes."""
    os.sched_setaffinity(0, os.sched_getaffinity(server.process.pid))
    os.nice(5)
    cpu_by_pid: dict[int, float] = {}
    with open(os.pidfd_open(pid), "rb", buffering=0) as ending:
        awaited, pause = [ending, server.output], 0.0
        while (left := usage.started + limit_s - time.monotonic()) > 0:
            ready, _, _ = select.select(awaited, [], [], min(pause, left))
            before = time.thread_time()
            sample(pid, usage, cpu_by_pid)
            pause = max(SHORTEST_PAUSE_S, (time.thread_time() - before) / SAMPLING_SHARE)
            if server.output in ready:
                awaited.remove(server.output)
                usage.startup_cpu_s = usage.cpu_s
            if ending in ready:
                return True
    return False


def run(
    command: list[str], folder: Path, environment: dict[str, str], server: Server, limit_s: float
) -> Usage:
    usage = Usage(time.monotonic())
    with (folder / "output.log").open("w") as log, ThreadPoolExecutor(1) as thread:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            in_time = thread.submit(follow, process.pid, server, usage, limit_s).result()
        finally:
            usage.ended = time.monotonic()
            for pid in list(family(process.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.killpg(process.pid, signal.SIGKILL)  # for its orphans
    _, status, counted = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    usage.exit_code = process.returncode if in_time else None
    # The kernel's count lacks children that were not waited for, and ours their last moments.
    usage.cpu_s = max(usage.cpu_s, counted.ru_utime + counted.ru_stime)
    return usage

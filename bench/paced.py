"""Runs bench/paced_server.c on a core of its own."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def paced_server(build: Path, gap_ms: float, core: int, lifetime_s: int = 1800) -> Iterator[int]:
    """Gives its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [build / "paced_server", "-p", port, "-g", gap_ms, "-t", lifetime_s]
    with subprocess.Popen([str(word) for word in command]) as server:
        try:
            os.sched_setaffinity(server.pid, [core])
            time.sleep(0.3)
            yield port
        finally:
            server.terminate()

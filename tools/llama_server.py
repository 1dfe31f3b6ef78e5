"""Runs a llama-server on loopback for the length of a `with` block."""

import contextlib
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

START_PATIENCE_S = 300


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def get(url: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=30) as reply:
        return str(reply.read().decode())


def generated_tokens(url: str) -> int:
    """The server's own count of every token that it has generated."""
    for line in get(f"{url}/metrics").splitlines():
        if line.startswith("llamacpp:tokens_predicted_total "):
            return round(float(line.split()[1]))
    raise RuntimeError("llama-server shows no tokens_predicted_total at /metrics")


def wait_until_ready(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + START_PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(urllib.error.URLError, ConnectionError):
            get(f"{url}/health")
            return
        time.sleep(0.1)
    raise RuntimeError(f"llama-server did not start; see {log}")


@contextlib.contextmanager
def serving(program: str, model: Path, flags: Sequence[str], log: Path) -> Iterator[str]:
    """Yields the server's URL."""
    port = free_port()
    command = [program, "-m", str(model), "--host", "127.0.0.1", "--port", str(port)]
    with log.open("wb") as output:
        # A session of its own keeps Ctrl-C from reaching it before the client has stopped.
        server = subprocess.Popen(
            [*command, "--metrics", "--offline", *flags],
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        wait_until_ready(server, url, log)
        yield url
    finally:
        server.terminate()
        try:
            server.wait(5)
        except subprocess.TimeoutExpired:  # it ignores SIGTERM while a stream is open
            server.kill()
            server.wait()

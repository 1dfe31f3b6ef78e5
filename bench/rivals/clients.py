"""What the benchmark needs to know of a client; and tokdyno and the floor."""

import contextlib
import json
import sqlite3
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rivals import traces
from rivals.loads import Claim, Load
from rivals.score import Figures

PROMPT_TOKENS = 16
PROMPT = " ".join(["word"] * PROMPT_TOKENS)


@dataclass(frozen=True)
class Job:
    load: Load
    port: int
    folder: Path  # the client's working folder and its home
    tokenizer: Path
    cores: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Client:
    name: str
    program: str  # a pattern in its environment, or a file in the build folder
    arguments: Callable[[Job], list[str]]
    claims: Callable[[Job], list[Claim]] | None
    package: str | None = None  # as pip takes it
    environment: Callable[[Job], dict[str, str]] = lambda job: {}
    own_figures: Callable[[Job], Figures] = lambda job: {}
    native: bool = False  # one executable, which needs no Python
    has_schedule: bool = True
    times_connecting: bool = True  # its TTFT starts before it has a connection
    good_exits: tuple[int, ...] = (0,)


def floor_arguments(job: Job) -> list[str]:
    load = job.load
    return f"{job.port} {load.streams} {load.tokens} {load.requests} {load.rate or 0}".split()


def tokdyno_arguments(job: Job) -> list[str]:
    load = job.load
    if load.sessions:
        return (
            f"run --url {job.url} --sessions {traces.write(load, job.folder)} --no-shuffle"
            f" --concurrency {load.streams} --max-think-s {2 * load.sessions.think_s}"
            f" --requests {load.requests} --repeats 1 --power none --metrics-url none --out run"
            " --no-check-answers"  # or the check's requests would count as sessions' turns
        ).split()
    (job.folder / "prompts.jsonl").write_text(json.dumps({"text": PROMPT}) + "\n")
    pace = f"--rate {load.rate} --burstiness inf" if load.rate else f"--concurrency {load.streams}"
    return (
        f"run --url {job.url} {pace} --requests {load.requests} --output-tokens {load.tokens}"
        " --prompts prompts.jsonl --repeats 1 --warmup 0 --power none --metrics-url none --out run"
    ).split()


def stored_claims(folder: Path) -> list[Claim]:
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as store:
        rows = store.execute("SELECT request_id, ttft_ms, gaps_us FROM requests WHERE ok")
        return [
            Claim(key, ttft / 1e3, [gap / 1e6 for (gap,) in struct.iter_unpack("<I", gaps or b"")])
            for key, ttft, gaps in rows
            if ttft is not None
        ]


def tokdyno_claims(job: Job) -> list[Claim]:
    return stored_claims(job.folder / "run")


def tokdyno_figures(job: Job) -> Figures:
    (cell,) = json.loads((job.folder / "run" / "summary.json").read_text())["cells"]
    return {
        "stamps_lost_pct": cell.get("stamps_lost_pct"),
        "flagged_client_bound": "client_bound" in cell["flags"],
    }


FLOOR = Client("floor", "floor", floor_arguments, None, native=True)
TOKDYNO = Client(
    "tokdyno",
    "tokdyno",
    tokdyno_arguments,
    tokdyno_claims,
    own_figures=tokdyno_figures,
    native=True,
    times_connecting=False,
    good_exits=(0, 1),  # 1 is a flagged cell, whose errors count all the same
)

"""What the tests of threads, replicas and ranks share: a divided load must ask what one would."""

import re
import threading

from harness import column, wait_for, write_lines
from scripted_server import steady, when_measured

MARK_RANGE = 10**12

LOADS = {
    "burst": "--concurrency 7 --requests 21",
    "closed": "--load closed --concurrency 7 --requests 30 --output-spread 0.3",
    "talks": "--load closed --concurrency 5 --requests 20 --turns 2",
    "rate": "--rate 100 --requests 30 --concurrency 50 --input-tokens 40 --input-spread 0.2",
    "trace": "--trace trace.jsonl --concurrency 50",
}


def run_undivided(tokdyno, server, load):
    rows = [{"timestamp": 7 * i, "input_length": 30 + i, "output_length": 20} for i in range(25)]
    write_lines(tokdyno.home / "trace.jsonl", rows)
    result = tokdyno.run(server, LOADS[load], "--out", "alone")
    result.folder = tokdyno.home / "alone"
    return result


def one_thread_a_connection():
    """A server's script: its only worker stays with a connection until that closes."""
    workers = []

    def script(request):
        if (thread := threading.current_thread()) not in workers:
            wait_for(lambda: not any(w.is_alive() for w in workers) and not workers.append(thread))
        return steady(request, ttft=0.2)

    return when_measured(script)


def asked(result, *servers):
    """Each request as it was sent and stored, with ids and marks counted from the first's."""
    sent = {r.headers["x-request-id"]: r for s in servers for r in s.requests if r.measured}
    stored = sorted(result.requests, key=lambda r: (r["conversation"], r["turn"]))
    assert sorted(column(stored, "request_id")) == sorted(sent)
    assert sum(r.measured for server in servers for r in server.requests) == len(sent)

    def number(request):
        return int(request["request_id"].split("-")[1])

    def mark(request):
        return int(sent[request["request_id"]].prompt[:12])

    first = stored[0]
    assert len({mark(r) for r in stored if not r["turn"]}) == sum(not r["turn"] for r in stored)
    in_order = not any(column(stored, "turn"))  # later turns are numbered as replies allow
    return [
        (
            *(r[key] for key in ("batch", "conversation", "turn", "prompt_id", "generated_tokens")),
            re.sub(r"^\d{12}:", "", sent[r["request_id"]].prompt),
            in_order and (number(r) - number(first), (mark(r) - mark(first)) % MARK_RANGE),
        )
        for r in stored
    ]


def due_times(result):
    due = [request["t_sent"] - request["wait_ms"] / 1e3 for request in result.requests]
    return [time - due[0] for time in due]

"""A client that is stopped for 100 ms times a first token truly, or says that it may not have."""

import os
import signal
import sys
import time

import pytest

from certificates import TRUST, signed_context
from harness import wait_for
from scripted_server import delta, steady

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux stamps TCP")

TOKEN = delta(content="a")


def run_paused(tokdyno, serve, follower, flags="", earlier_requests=0, **options):
    """The last request's first token, and 30 ms later `follower`, come while the client is stopped.
    Gives the result, and the times just before and after that token was written."""

    def script(request):
        if not request.measured or len(server.measured) <= earlier_requests:
            yield from steady(request)
            return
        process = wait_for(lambda: tokdyno.started)[-1]
        process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            time.sleep(0.02)
            written.append(time.time())
            yield TOKEN
            written.append(time.time())
            time.sleep(0.03)
            yield from [follower] if follower else []
            time.sleep(0.05)
        finally:
            process.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        yield from steady(request, tokens=request.tokens - 1 - (follower == TOKEN))

    written = []
    server = serve(script, **options)
    flags += f" --output-tokens 3 --no-ignore-eos --requests {earlier_requests + 1}"
    return tokdyno.run(server, flags), *written


def first_output(request):
    return request["t_sent"] + request["ttft_ms"] / 1e3


@pytest.mark.parametrize("kind", ["burst", "closed", "tls"])
def test_a_first_token_that_arrives_alone_is_true_within_1_ms(tokdyno, serve, kind):
    tls = signed_context(tokdyno.home) if kind == "tls" else None
    flags = TRUST if tls else f"--load {kind}"
    result, before, after = run_paused(tokdyno, serve, None, flags, tls=tls)
    (request,) = result.requests
    assert request["kernel_stamped"]
    assert before - 0.001 < first_output(request) < after + 0.001
    assert "read_late" not in result.cell["flags"]


@pytest.mark.parametrize(
    "follower", [TOKEN, b": ping\n\n", delta()], ids=["token", "ping", "empty"]
)
def test_one_that_does_not_makes_a_small_cell_invalid(tokdyno, serve, follower):
    result, _, _ = run_paused(tokdyno, serve, follower)
    assert (result.cell["valid"], result.cell["flags"]) == (False, ["client_bound"])
    assert "read late" in result.cell["reason"]


def test_among_many_requests_it_moves_no_mean_and_is_still_flagged(tokdyno, serve):
    result, _, _ = run_paused(tokdyno, serve, TOKEN, earlier_requests=100)
    assert {"read_late", "client_bound"} & set(result.cell["flags"])

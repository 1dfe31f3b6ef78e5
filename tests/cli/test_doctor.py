"""`tokdyno doctor`: this machine, and what a server honours."""

import json
import socket

import pytest
from pytest import approx

from scripted_server import SHORT, refusal, steady


def examine(tokdyno, server):
    result = tokdyno("doctor", "--power", "none", "--format", "json", "--url", server)
    return json.loads(result.ends(0).out)["server"]


def test_it_works_with_no_meter(tokdyno):
    out = tokdyno("doctor", "--power", "none", "--sysfs", tokdyno.home).ends(0).out
    assert "No meter works here" in out
    assert "open_files" in out
    assert "kernel_stamps" in out


def test_meters_say_what_they_read_or_why_not(tokdyno, device):
    tokdyno.use_fake_nvml(device)
    flags = ("--power", "cmd:exit 1 # hunter2", "--sysfs", tokdyno.home, "--format", "json")
    result = tokdyno("doctor", *flags).ends(3)
    assert "hunter2" not in result.out + result.err
    record = json.loads(result.out)
    meters = {meter["source"].split(":")[0]: meter for meter in record["meters"]}
    (gpu,) = meters["nvml"]["sensors"]
    assert (gpu["boundary"], gpu["method"]) == ("gpu", "counter")
    assert gpu["power_w"] == approx(device.idle_w, rel=0.2)
    assert gpu["period_s"] == approx(0.1, rel=0.3)
    assert not meters["cmd"]["works"]
    assert all(meter["reason"] for meter in meters.values() if not meter["works"])
    assert record["clock"]["source"] is None


def test_the_mock(tokdyno):
    server = examine(tokdyno, tokdyno.mock("--slots 7 --context 512"))
    assert (server["engine"], server["slots"], server["context_tokens"]) == ("tokdyno-mock", 7, 512)
    assert all(server[key] for key in ("streaming", "usage", "chat_api", "completions_api"))


def honours(request):
    return steady(request, tokens=None if request.body.get("ignore_eos") else 2)


def refuses(request):
    return [refusal(400, "unknown field")] if "ignore_eos" in request.body else steady(request)


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        (honours, "honoured"),
        (lambda request: steady(request, tokens=2), "ignored"),
        (refuses, "refused"),
        (steady, None),
    ],
)
def test_ignore_eos_needs_evidence(tokdyno, serve, script, answer):
    server = serve(script)
    assert examine(tokdyno, server.url)["ignore_eos"] == answer
    assert max(request.tokens for request in server.requests) <= SHORT


@pytest.mark.parametrize(("status", "answer"), [(404, False), (503, None)])
def test_the_other_api(tokdyno, serve, status, answer):
    server = serve(lambda r: steady(r) if "chat" in r.path else [refusal(status, "no")])
    assert examine(tokdyno, server.url)["completions_api"] is answer


def test_refusals(tokdyno):
    url = tokdyno.mock("--api-key-env KEY", env={"KEY": "the-right-key"})
    tokdyno("doctor", "--url", url).refuses(2, "API key")
    env = {"OPENAI_API_KEY": "the-right-key"}
    tokdyno("doctor", "--url", url, "--model", "other", env=env).refuses(2, "no model")
    tokdyno("doctor", "--power", "nvlm").refuses(2, "unknown power source")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        tokdyno("doctor", "--url", url).refuses(3, "start the server")


def test_a_mock_is_not_said_to_be_without_a_meter(tokdyno):
    result = tokdyno("doctor", "--url", tokdyno.mock(), "--power", "none").ends(0)
    assert "a run finds this mock's simulated sensor" in result.out
    assert "speed alone" not in result.out

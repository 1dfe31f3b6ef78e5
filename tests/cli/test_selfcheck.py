"""`tokdyno selfcheck`: the instrument against its own mock."""

import json
import resource
import signal

from harness import pinned, wait_for


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_it_finds_its_own_errors_and_leaves_nothing(tokdyno):
    env = {"TMPDIR": str(tokdyno.home)}
    result = tokdyno("selfcheck", "--format", "json", env=env, preexec_fn=few_files)
    record = json.loads(result.ends(0).out)
    timing, streams = record["timing"], record["streams"]
    assert {*record, *timing, *streams, *record["energy"][0], *streams["steps"][0]} == pinned(
        "selfcheck"
    )
    assert record["origin"] == "simulated"
    assert -1 < timing["ttft_error_p50_ms"] <= timing["ttft_error_p99_ms"]
    errors = {row["sensor"]: abs(row["true_error_pct"]) for row in record["energy"]}
    assert errors["counter"] < 2
    assert errors["mean"] < 3
    assert errors["instant"] < 50
    assert streams["stopped_by"] in ("file_limit", "cores", "mock")
    assert streams["extrapolated"]
    assert streams["client_limit_streams"] is None or "Extrapolated" in streams["notes"]
    assert [path.name for path in tokdyno.home.iterdir()] == ["bin"]


def test_ctrl_c_leaves_nothing(tokdyno):
    process = tokdyno.start("selfcheck", env={"TMPDIR": str(tokdyno.home)})
    wait_for(lambda: list(tokdyno.home.glob("tokdyno-*/*/run.sqlite")))
    process.send_signal(signal.SIGINT)
    assert tokdyno.finish(process).ends(130).out == ""
    assert [path.name for path in tokdyno.home.iterdir()] == ["bin"]


def test_a_bad_format(tokdyno):
    tokdyno("selfcheck", "--format", "xml").refuses(2, "--format")

"""Each bottleneck, produced on the mock; and the sweep that meets them."""

import pytest

from harness import column

CLOSED = "--load closed --duration-s 4"


@pytest.mark.parametrize(
    ("name", "engine", "load", "words"),
    [
        ("queue", "--slots 4", f"{CLOSED} --concurrency 16", "runs only 4 at a time"),
        ("queue", "--slots 1", "--load rate --rate 20 --concurrency 999 --duration-s 20", "queue"),
        (
            "kv_cache",
            "--kv-tokens 1000",
            f"{CLOSED} --concurrency 16 --input-tokens 220",
            "KV cache was 96% full",
        ),
        ("prefill", "--prefill-ms-per-token 0.5", f"{CLOSED} --input-tokens 2000", "2000 tokens"),
        ("decode", "", f"{CLOSED} --concurrency 4", "Generating took 9"),
        ("client", "", "--load rate --rate 4.4 --concurrency 1 --duration-s 60", "cap of 1"),
        (None, "--ttft-ms 200", CLOSED, None),
    ],
)
def test_each_is_named_from_its_evidence(tokdyno, name, engine, load, words):
    result = tokdyno.run(tokdyno.mock(f"--tpot-ms 10 {engine}"), load)
    assert result.cell["bottleneck"] == name
    if name:
        assert words in result.cell["bottleneck_note"]
        assert result.cell["bottleneck_note"] in result.out
    else:
        assert result.cell["bottleneck_note"] is None and "bottleneck" not in result.out


def test_the_report_shows_the_queue_and_the_cache_over_time(tokdyno):
    flags = f"{CLOSED} --concurrency 16 --power auto --idle-seconds 0"
    result = tokdyno.run(tokdyno.mock("--slots 4 --kv-tokens 1000"), flags).ends(0)
    assert max(filter(None, column(result.requests, "server_queue"))) == 12
    tokdyno("report", "run", "--format", "svg", "--out", "charts").ends(0)
    (chart,) = (tokdyno.home / "charts").glob("*timeline*")
    for words in ("ueue", "KV cache", "ower", "first token"):
        assert words in chart.read_text()


def test_a_sweep_doubles_until_throughput_stops_growing(tokdyno):
    url = tokdyno.mock("--slots 4 --tokenize")
    flags = ["--preset", "sweep", "--output-tokens", 32, "--power", "none", "--out", "run"]
    result = tokdyno("run", "--url", url, *flags).ends(0)
    assert column(result.cells, "concurrency") == [1, 2, 4, 8]
    assert column(result.cells, "bottleneck")[-2:] == ["decode", "queue"]
    assert "Closed loop, replies of 32 tokens" in result.out and "TPOT p50" in result.out
    tokdyno("run", "--url", url, *flags).refuses(2, "--again")


def test_unequal_replicas_are_not_given_the_first_ones_slots(tokdyno):
    urls = ",".join(tokdyno.mock(f"--tpot-ms 10 --slots {slots}") for slots in (2, 4))
    result = tokdyno.run(urls, f"{CLOSED} --concurrency 6").ends(0)
    assert "runs only" not in result.out

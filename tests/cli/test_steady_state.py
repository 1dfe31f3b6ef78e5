"""Cells of default length, which run until the load is steady."""

import random

import pytest
from pytest import approx

from harness import column
from scripted_server import steady

# A request of 20 tokens takes 200 ms, whatever runs beside it.
FIFTH = "--ttft-ms 10 --tpot-ms 10 --tpot-per-user-ms 0"


def run(tokdyno, url, flags):
    usual = "--output-tokens 20 --repeats 1 --power none --out run"
    return tokdyno("run", "--url", url, *f"{usual} {flags}".split())


@pytest.mark.parametrize("size", ["--requests 3", "--duration-s 1.2", "--min-window-s 1"])
def test_the_idle_end_of_a_schedule_counts(tokdyno, size):
    cell = run(tokdyno, tokdyno.mock("--tpot-ms 2"), f"--rate 2 {size}").ends(0).cell
    assert cell["n_requests"] == 3
    assert cell["request_rate"] == approx(2, rel=0.03)
    assert cell["throughput_tok_s"] == approx(40, rel=0.03)
    assert cell["t_end"] - cell["t_start"] == approx(cell["wall_s"], abs=1e-3)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_schedule_grows_to_twenty_replies_and_keeps_its_rate(tokdyno, threads):
    """Replies take 330 ms, so the first 5 s are not enough."""
    flags = f"--rate 30 --output-tokens 33 --threads {threads}"
    result = run(tokdyno, tokdyno.mock(FIFTH), flags).ends(0)
    assert result.cell["wall_s"] > 20 * 0.33
    assert result.cell["offered_rate"] == approx(30, rel=1e-3)
    assert result.cell["throughput_tok_s"] == approx(30 * 33, rel=0.06)
    assert sorted(column(result.requests, "conversation")) == list(range(len(result.requests)))


def test_a_closed_loop_outlasts_the_wave_that_met_an_empty_server(tokdyno):
    """Eight users on four slots: only the first four never wait."""
    flags = "--load closed --concurrency 8 --output-tokens 35 --slo ttft:200"
    cell = run(tokdyno, tokdyno.mock(f"{FIFTH} --slots 4"), flags).ends(0).cell
    assert cell["n_requests"] >= 80
    assert cell["slo_met_pct"] <= 5


def test_a_search_keeps_no_cell_that_it_ended_early_as_valid(tokdyno):
    flags = "--search max-load --slo ttft:1 --rate 160 --duration-s 1"
    result = run(tokdyno, tokdyno.mock(FIFTH), flags).ends(1)
    assert set(column(result.cells, "status")) == {"missed"}
    assert result.summary["rows"] == []
    assert result.summary["search"]["range_high"] == 10


def test_a_rate_over_capacity_is_overloaded_though_replies_are_long(tokdyno):
    """32 slots and replies of 7 s serve 4.6 requests a second."""
    url = tokdyno.mock("--ttft-ms 10 --tpot-ms 368 --tpot-per-user-ms 0 --slots 32")
    result = run(tokdyno, url, "--rate 6 --slo ttft:200").ends(1)
    assert (result.cell["status"], result.cell["valid"]) == ("overloaded", False)
    assert result.cell["slo_met_pct"] < 30
    assert result.cell["wall_s"] < 125


def test_a_light_rate_has_its_true_throughput(tokdyno):
    cell = run(tokdyno, tokdyno.mock("--tpot-ms 2"), "--rate 0.5 --output-tokens 50").ends(0).cell
    assert cell["throughput_tok_s"] == approx(25, rel=0.01)
    assert 100 < cell["wall_s"] <= 120


@pytest.mark.long
def test_a_search_names_a_rate_that_can_be_held(tokdyno):
    """Held for long, 90% of the requests meet the limits at about 5 a second."""
    url = tokdyno.mock(
        "--slots 16 --tpot-ms 10 --tpot-per-user-ms 0.6 --ttft-ms 30 --prefill-ms-per-token 0.05 "
        "--lifetime-s 1000"
    )
    flags = "--search max-load --load rate --slo ttft:300,tpot:25 --input-tokens 1k"
    process = tokdyno.start(
        "run", "--url", url, *f"{flags} --output-tokens 128 --power none --out run".split()
    )
    search = tokdyno.finish(process, patience=900).ends(0).summary["search"]
    assert 4.3 <= search["best"]["rate"] <= 5.1
    assert search["range_low"] == search["best"]["rate"] < search["range_high"]


def test_users_who_are_in_step_all_get_as_many_replies(tokdyno, serve):
    jitter = random.Random(1)
    server = serve(lambda request: steady(request, ttft=jitter.uniform(0.6, 0.602)))
    flags = "--load closed --concurrency 8 --output-tokens 20 --repeats 6 --power none --out run"
    cells = tokdyno("run", "--url", server.url, *flags.split()).ends(0).cells
    assert [cell["n_requests"] for cell in cells] == [80] * 6

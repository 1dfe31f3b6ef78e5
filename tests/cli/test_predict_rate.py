"""`predict` for a rate of requests: tails, capacity, an SLO, and plans with replicas."""

import pytest

import simulated_clock
from harness import column
from test_predict import ask, cell, cells

LLAMA = "--model Llama-3.1-8B --hardware h100 --input-tokens 1000 --output-tokens 200"

MOCK = "--ttft-ms 100 --prefill-ms-per-token 1 --tpot-ms 50 --tpot-per-user-ms 5 --slots 16"

# The same as an engine, on a device and a model that cost nothing. A prompt takes a step too.
MOCK_CATALOGUE = """
[[model]]
name = "mock"
layers = 1
hidden = 1
vocabulary = 1
heads = 1
ffn = 1

[[hardware]]
name = "mock"
engine = "mock"
memory_gb = 1000
bandwidth_gb_s = 1e6
tflops = 1e6

[[engine]]
name = "mock"
like = "llama.cpp"
prompts_apart = true
request_ms = 50
tokenize_us = 1000
step_us = 50000
sequence_us = 5000
layer_us = 0.01
"""


@pytest.mark.long
@pytest.mark.skipif(not simulated_clock.join, reason="it takes 20 minutes on a real clock")
@pytest.mark.parametrize("share", [0.6, 0.9])
def test_the_scheduler_gives_the_mocks_first_tokens(tokdyno, share):
    (tokdyno.home / "mock.toml").write_text(MOCK_CATALOGUE)
    work = "--input-tokens 100 --output-tokens 4"
    question = f"--catalogue mock.toml --model mock --hardware mock --slots 16 {work}"
    rate = share * cell(tokdyno, f"{question} --rate 1")["capacity_req_s"]
    predicted = cell(tokdyno, f"{question} --rate {rate}")

    load = (
        f"{work} --load rate --rate {rate} --requests 12000 --concurrency 1000 --no-check-answers"
    )
    url = tokdyno.mock(f"{MOCK} --lifetime-s 9000")
    run = tokdyno.start_run(url, load)
    measured = tokdyno.finish(run, patience=9000).ends(0).cell
    for name in ("ttft_p50_ms", "ttft_p99_ms", "tpot_p50_ms"):
        assert predicted[name] == pytest.approx(measured[name], rel=0.1), name


def test_waits_grow_with_the_rate_until_it_is_overloaded(tokdyno):
    capacity = cell(tokdyno, f"{LLAMA} --rate 1")["capacity_req_s"]
    rates = ",".join(f"{share * capacity:.3f}" for share in (0.1, 0.5, 0.9, 1.1))
    *served, over = cells(tokdyno, f"{LLAMA} --rate {rates}")
    assert column(served, "ttft_p99_ms") == sorted(column(served, "ttft_p99_ms"))
    for one in served:
        assert one["ttft_p50_ms"] < one["ttft_p90_ms"] < one["ttft_p95_ms"] < one["ttft_p99_ms"]
        assert one["throughput_tok_s"] == pytest.approx(200 * one["rate"])
        in_flight = one["rate"] * one["e2e_mean_ms"] / 1e3
        assert one["achieved_concurrency"] == pytest.approx(in_flight, rel=0.03)
    assert (over["status"], over["valid"], over["ttft_p50_ms"]) == ("overloaded", False, None)
    assert over["capacity_req_s"] == capacity and f"{capacity:.3g}" in over["reason"]


def test_a_question_always_gets_the_same_answer(tokdyno):
    assert ask(tokdyno, f"{LLAMA} --rate 20").out == ask(tokdyno, f"{LLAMA} --rate 20").out


def test_a_server_that_may_not_keep_up_has_no_upper_bound(tokdyno):
    capacity = cell(tokdyno, f"{LLAMA} --rate 1")["capacity_req_s"]
    near = cell(tokdyno, f"{LLAMA} --rate {0.95 * capacity} --slo ttft:1000")
    assert near["ttft_p99_ms_high"] is None and near["slo_met_pct_low"] == 0


def test_the_share_that_meets_an_slo(tokdyno):
    limit = cell(tokdyno, f"{LLAMA} --rate 15")["ttft_p90_ms"]
    answer = cell(tokdyno, f"{LLAMA} --rate 15 --slo ttft:{limit}")
    assert answer["slo_met_pct"] == pytest.approx(90, abs=0.1)
    assert answer["goodput_req_s"] == pytest.approx(0.9 * 15, rel=0.03)
    assert answer["slo_met_pct_low"] < 90 < answer["slo_met_pct_high"]


def test_a_plan_takes_the_fewest_replicas_that_meet_the_slo(tokdyno):
    question = f"{LLAMA} --quant BF16 --rate 100 --slo ttft:500,tpot:30"
    plan = cells(tokdyno, f"{question} --order price --price-per-hour 2")
    best = next(one for one in plan if one["topology"].startswith("dp"))
    assert best["slo_met_pct"] >= 90 and best["devices"] > 2
    assert best["cost_per_hour"] == 2 * best["devices"]
    fewer = cell(tokdyno, f"{question} --topology dp{best['devices'] - 1}")
    assert fewer["status"] == "overloaded" or fewer["slo_met_pct"] < 90


def test_a_paged_cache_has_no_cliff_where_its_users_fit_on_average(tokdyno):
    flags = "--model Llama-3.3-70B --quant FP8 --kv-dtype fp8 --hardware h200 --concurrency 64"
    assert cell(tokdyno, f"{flags} --input-tokens 922 --output-tokens 7373")["ttft_p50_ms"] < 1000


@pytest.mark.parametrize("engine", ["vllm", "sglang", "tensorrt-llm", "max"])
@pytest.mark.parametrize("device", ["gh200", "b300"])
def test_the_data_centres_engines_and_devices_are_answered(tokdyno, engine, device):
    answer = cell(tokdyno, f"--model Qwen3-32B --engine {engine} --hardware {device} --rate 2")
    assert 30 < answer["decode_tok_s_p50"] < 130


def test_software_of_which_nothing_is_known_is_called_that(tokdyno):
    flags = "--model Llama-3.1-8B --hardware cloud-ai-100-ultra"
    answer = cell(tokdyno, flags)
    assert answer["throughput_tok_s_low"] < answer["throughput_tok_s"] / 20
    assert "knows nothing" in ask(tokdyno, flags).out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--rate 5 --concurrency 4", "--rate"),
        ("--rate 0", "--rate"),
        ("--rate 5 --slo ttft", "--slo"),
        ("--kv-dtype int3", "fp8"),
        ("--cache-hit-pct 101", "100"),
    ],
)
def test_bad_questions(tokdyno, flags, words):
    ask(tokdyno, f"{LLAMA} {flags}").refuses(2, words)


def test_a_pipeline_under_a_rate_is_never_quicker_than_for_one_user(tokdyno):
    flags = "--model Llama-3.3-70B --hardware h100 --quant FP8 --topology pp8 --input-tokens 30000"
    alone = cell(tokdyno, flags)["ttft_p50_ms"]
    times = column(cells(tokdyno, f"{flags} --rate 0.0001,0.1,0.5"), "ttft_p50_ms")
    assert times[0] == pytest.approx(alone, rel=0.03) and min(times) > 0.999 * alone


def test_many_users_reach_the_capacity_that_a_rate_has(tokdyno):
    flags = "--model Qwen3-0.6B --hardware h100 --input-tokens 8192 --output-tokens 2"
    closed = cells(tokdyno, f"{flags} --concurrency 2,3,4,5,6,64")
    capacity = cell(tokdyno, f"{flags} --rate 1")["capacity_req_s"]
    assert closed[-1]["throughput_tok_s"] == pytest.approx(2 * capacity, rel=0.01)
    times = [round(ms, 3) for ms in column(closed, "ttft_p50_ms")]
    assert times == sorted(times)

"""A reply's events against its usage: what both settle is reported, and the rest is withheld."""

import itertools
import json

import pytest
from pytest import approx

from harness import ROOT, column, read_lines, write_lines
from scripted_server import DONE, delta, document, event, finish, refusal, steady, when_measured

NATURAL = "--no-ignore-eos"
WORD = delta(content=" a")
THOUGHT = delta(reasoning_content=" a")
OF_COUNTS = ("generated_tokens", "throughput_tok_s", "total_tok_s", "tpot_p50_ms", "user_tok_s_p50")


def paced(step, count, gap=0.01):
    return [gap, step] * count


def counts(completion, reasoning=None, total=None, prompt=5, **more):
    usage = {"prompt_tokens": prompt, "completion_tokens": completion, **more}
    usage["total_tokens"] = prompt + (total or completion)
    if reasoning is not None:
        usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return event({"choices": [], "usage": usage}) + DONE


@pytest.fixture
def play(tokdyno, serve):
    """Answers each measured request of 40 tokens with the steps."""
    return lambda steps, flags="": tokdyno.run(
        serve(when_measured(lambda _: steps)), f"--output-tokens 40 {flags}"
    )


def known(record, names):
    return [name for name in names if record[name] is not None]


@pytest.mark.parametrize(
    "usage",
    [counts(40, 30), counts(10, 30, total=40), counts(10, total=40), counts(10, 30)],
    ids=["in the count", "in the total", "only a surplus", "in neither"],
)
@pytest.mark.parametrize("is_streamed", [True, False])
def test_reasoning_is_counted_however_the_usage_has_it(play, usage, is_streamed):
    thinking = paced(THOUGHT, 30) if is_streamed else [0.3]
    result = play([*thinking, *paced(WORD, 10), finish() + usage]).ends(0)
    cell, (request,) = result.cell, result.requests
    assert (cell["generated_tokens"], cell["reasoning_tokens"]) == (40, 30)
    assert cell["tpot_p50_ms"] == approx(cell["itl_mean_ms"], abs=0.001) == request["tpot_ms"]
    assert cell["ttfo_p50_ms"] > 300
    assert cell["flags"] == ([] if is_streamed else ["hidden_tokens"])
    first = ("ttft_p50_ms", "prefill_tok_s_p50")
    assert known(cell, first) == (list(first) if is_streamed else [])
    assert (request["ttft_ms"] is not None) == is_streamed


def test_a_summary_of_the_reasoning_does_not_speed_up_decode(play):
    steps = [0.28, *paced(THOUGHT, 2, 0.001), *paced(WORD, 10), finish() + counts(40, 30)]
    result = play(steps).ends(0)
    (request,) = result.requests
    assert result.cell["tpot_p50_ms"] == approx((request["e2e_ms"] - request["ttfo_ms"]) / 9)


def test_tokens_hidden_without_a_count_leave_the_pace_unknown(play):
    cell = play([0.3, *paced(WORD, 10), finish() + counts(40)]).ends(0).cell
    assert (cell["flags"], cell["generated_tokens"]) == (["hidden_tokens"], 40)
    assert known(cell, ("ttft_p50_ms", "decode_tok_s_p50", "throughput_tok_s")) == [
        "throughput_tok_s"
    ]


@pytest.mark.parametrize(
    ("slo", "met"), [("ttft:100", None), ("ttft:5000", 100), ("ttfo:100", 0), ("tpot:3", 0)]
)
def test_limits_under_hidden_reasoning(play, slo, met):
    result = play([0.3, *paced(WORD, 10), finish() + counts(40, 30)], f"--slo {slo}").ends(0)
    assert result.cell["slo_met_pct"] == met
    assert result.requests[0]["slo_met"] == (None if met is None else bool(met))


@pytest.mark.parametrize(
    "steps",
    [
        [*paced(WORD, 30), finish("stop") + counts(10)],
        [*paced(delta(content=" a a a"), 10), finish("stop") + counts(10)],
        [*paced(WORD, 10), finish() + counts(40)],
        [*paced(WORD, 30), finish("stop") + counts(30, total=1000)],
        [*paced(WORD, 80, 0.002), finish() + counts(40)],
    ],
    ids=["too few", "events as tokens", "too many", "a wild total", "the limit echoed"],
)
def test_a_count_that_cannot_be_true_is_withheld_with_all_that_rests_on_it(play, steps):
    flags = "--power 'cmd:echo 9' --idle-seconds 0 --price-per-hour 1 --slo tpot:500"
    result = play(steps, f"{NATURAL} {flags}").ends(0)
    cell = result.cell
    assert "count_mismatch" in cell["flags"] and cell["ttft_p50_ms"] > 0 and cell["e2e_p50_ms"] > 0
    assert known(cell, (*OF_COUNTS, "tok_per_j", "cost_per_mtok", "slo_met_pct")) == []
    assert known(result.requests[0], ("generated_tokens", "tpot_ms", "slo_met")) == []


@pytest.mark.parametrize(
    "steps",
    [
        [*paced(WORD, 40, 0.002), finish() + counts(39)],
        [*paced(WORD, 40, 0.002), finish() + counts(41)],
        [*[*paced(delta(content=" "), 1, 0.002), *paced(delta(content="a"), 1, 0.002)] * 40]
        + [finish() + counts(40)],
    ],
    ids=["one short", "one over", "split into characters"],
)
def test_counts_that_only_seem_to_disagree(play, steps):
    cell = play(steps).ends(0).cell
    assert (cell["flags"], cell["generated_tokens"]) == ([], 40)


def test_a_reply_that_is_really_one_short_misses_its_length(play):
    cell = play([*paced(WORD, 39, 0.002), finish() + counts(39)]).ends(1).cell
    assert cell["flags"] == ["short_output"]


@pytest.mark.parametrize("flags", ["", NATURAL])
def test_a_reply_past_its_limit_is_called_long(play, flags):
    cell = play([*paced(WORD, 100, 0.001), finish("stop") + counts(100)], flags).ends(1).cell
    assert cell["flags"] == ["long_output"] and "100 tokens against 40" in cell["reason"]


def test_tokens_that_send_no_event_take_their_time(play):
    cell = play([*paced(WORD, 10), 0.3, finish() + counts(40)]).ends(0).cell
    assert cell["flags"] == [] and cell["wall_s"] > 0.39
    assert cell["tpot_p50_ms"] == approx((cell["e2e_p50_ms"] - cell["ttft_p50_ms"]) / 39)


def test_a_late_finish_that_may_or_may_not_be_generation(play):
    cell = play([*paced(delta(content=" words"), 10), 0.08, finish() + counts(40)]).ends(0).cell
    assert cell["flags"] == ["silent_tail"]
    assert known(cell, (*OF_COUNTS, "e2e_p50_ms", "request_rate")) == ["generated_tokens"]


def test_a_late_finish_after_text_that_holds_every_token_costs_nothing(play):
    cell = play([*paced(delta(content=" a a a a"), 10), 0.5, finish() + counts(40)]).ends(0).cell
    assert cell["flags"] == [] and cell["wall_s"] < 0.5
    assert cell["tpot_p50_ms"] == approx(cell["itl_mean_ms"] / 4, abs=0.001)


@pytest.mark.parametrize(
    ("text", "reason", "tokens"),
    [
        (" a a a a", "length", 40),
        (" a", "stop", 10),
        (" words", "stop", None),
        (" a", "length", None),
    ],
)
def test_without_usage_a_count_stands_only_if_the_events_settle_it(play, text, reason, tokens):
    cell = play([*paced(delta(content=text), 10), finish(reason) + DONE], NATURAL).ends(0).cell
    assert (cell["flags"], cell["generated_tokens"]) == (["tokens_estimated"], tokens)
    assert cell["throughput_tok_s"] == (tokens and approx(tokens / cell["wall_s"]))


def test_cached_tokens_are_not_prefilled_and_their_ttft_is_not_a_new_prompts(tokdyno, serve):
    def script(request):
        prompt = len(request.prompt.split()) if request.path.endswith("completions") else None
        if prompt is None:
            return [document(404, b"not found")]
        cached = {"cached_tokens": prompt - 50 if request.measured else 0}
        ending = finish() + counts(request.tokens, prompt=prompt, prompt_tokens_details=cached)
        return [0.02 * request.measured, *paced(WORD, request.tokens, 0.002), ending]

    result = tokdyno.run(serve(script), "--input-tokens 1000").ends(0)
    cell, (request,) = result.cell, result.requests
    assert cell["prefill_tok_s_p50"] == approx(50e3 / request["ttft_ms"])
    assert cell["flags"] == ["cache_hits"]
    assert known(cell, ("ttft_p50_ms", "throughput_tok_s", "tpot_p50_ms")) == ["tpot_p50_ms"]


@pytest.mark.parametrize("flags", ["--no-fresh-prompts", "--shared-prefix-tokens 50"])
def test_prefill_is_unknown_where_a_cache_may_serve_and_is_not_reported(tokdyno, serve, flags):
    def script(request):
        if not request.path.endswith("completions"):
            return [document(404, b"not found")]
        ending = finish() + counts(request.tokens, prompt=len(request.prompt.split()))
        return [*paced(WORD, request.tokens, 0.002), ending]

    cell = tokdyno.run(serve(script), f"--input-tokens 100 {flags}").ends(0).cell
    assert cell["prefill_tok_s_p50"] is None and cell["ttft_p50_ms"] > 0


def without_reason(request):
    tokens = min(request.tokens - 1, 10)
    return [*paced(WORD, tokens, 0.002), counts(tokens)]


def test_a_provider_that_never_sends_a_finish_reason(tokdyno, serve):
    result = tokdyno.run(serve(without_reason), f"{NATURAL} --concurrency 2").ends(0)
    assert result.cell["generated_tokens"] == 20
    assert column(result.requests, "finish_reason") == [None, None]


@pytest.mark.parametrize("threads", [1, 2])
def test_one_that_does_and_then_leaves_it_out_was_cut(tokdyno, serve, threads):
    server = serve(when_measured(without_reason))
    result = tokdyno.run(server, f"{NATURAL} --concurrency 2 --threads {threads}").ends(1)
    assert column(result.requests, "error") == ["cut", "cut"]


def test_think_tags_are_not_the_first_answer(play):
    thinking = [delta(content="<think>"), *paced(WORD, 28), delta(content="</think>")]
    cell = play([*thinking, *paced(WORD, 10), finish() + counts(40)]).ends(0).cell
    assert cell["ttfo_p50_ms"] > 280 > cell["ttft_p50_ms"]


@pytest.mark.parametrize(
    ("miss", "stand"),
    [([refusal(429, "busy")], ["e2e_mean_ms", "e2e_p50_ms", "e2e_max_ms"]), ([WORD, 60], [])],
    ids=["rate limit", "timeout"],
)
def test_latencies_lack_no_request_that_timed_out_under_limits(tokdyno, serve, miss, stand):
    turn = itertools.count()
    server = serve(when_measured(lambda request: steady(request) if next(turn) else miss))
    cell = tokdyno.run(server, "--concurrency 4 --slo e2e:900 --stall-timeout-s 1").ends(0).cell
    assert cell["slo_met_pct"] == 75
    assert known(cell, ("e2e_mean_ms", "e2e_p50_ms", "e2e_max_ms")) == stand


@pytest.mark.parametrize(("requests", "p99"), [(99, None), (100, 900)])
def test_an_imported_percentile_needs_its_samples_too(tokdyno, requests, p99):
    seed = read_lines(ROOT / "tests/fuzz/seeds/results/vllm.jsonl")[0]
    write_lines(tokdyno.home / "r.json", [seed | {"num_prompts": requests, "completed": requests}])
    (cell,) = json.loads(tokdyno("report", "r.json", "--format", "json").ends(0).out)["cells"]
    assert (cell["e2e_p99_ms"], cell["input_tok_s"], cell["total_tok_s"]) == (p99, 500, 750)


@pytest.mark.parametrize(("count", "ttft_ms"), [(10, 50), (11, 20)])
def test_an_opening_space_is_the_first_token_only_if_it_was_counted(tokdyno, serve, count, ttft_ms):
    steps = [0.02, delta(role="assistant", content=" "), 0.02, *paced(WORD, 10)]
    script = when_measured(lambda request: [*steps, finish("stop") + counts(count)])
    cell = tokdyno.run(serve(script), NATURAL).ends(0).cell
    assert cell["ttft_p50_ms"] == approx(ttft_ms, abs=3)

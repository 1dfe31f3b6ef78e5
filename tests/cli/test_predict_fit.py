"""`predict` and measurements: calibrating, scoring and fitting."""

import csv
import json
import statistics
import tomllib

import pytest

from harness import ROOT, column, reference
from test_predict import NEW, QWEN, ask, cell, cells, width

LLAMA = f"--model Llama-3.1-8B {NEW} --engine llama.cpp"


def write_rows(tokdyno, rows, name="rows.csv"):
    with (tokdyno.home / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def as_measured(predicted, factor, fields=("model", "engine", "hardware", "quant", "input_tokens")):
    return [
        {name: one[name] for name in fields}
        | {"decode_tok_s_p50": one["decode_tok_s_p50"] * factor}
        for one in predicted
    ]


def scores(tokdyno, flags, *more):
    return json.loads(ask(tokdyno, flags, *more, "--format", "json").ends(0).out)["scores"]


def errors(score, metric="decode_tok_s_p50"):
    return next(error for error in score["errors"] if error["metric"] == metric)


def test_one_row_moves_a_new_device_far_and_a_known_one_less(tokdyno):
    moved = {}
    for name, flags in {"new": LLAMA, "known": QWEN}.items():
        before = cell(tokdyno, flags)
        write_rows(tokdyno, as_measured([before], 0.75))
        after = cell(tokdyno, f"{flags} --calibrate rows.csv")
        moved[name] = after["decode_tok_s_p50"] / before["decode_tok_s_p50"]
        assert after["constants"] == "calibrated on 1 row"
        assert after["prefill_tok_s_p50"] == pytest.approx(before["prefill_tok_s_p50"], rel=0.1)
    assert 0.75 < moved["new"] < 0.76 < moved["known"] < 0.9


def test_more_rows_narrow_the_interval_and_rows_that_disagree_do_not(tokdyno):
    predicted = cells(tokdyno, f"{LLAMA} --quant Q4_0,Q5_K_M,Q8_0 --input-tokens 256,1k,4k")
    rows = as_measured(predicted, 0.8)
    scattered = [
        row | {"decode_tok_s_p50": row["decode_tok_s_p50"] * 1.4 ** (-1) ** index}
        for index, row in enumerate(rows)
    ]
    widths = [width(cell(tokdyno, LLAMA))]
    for given in (rows[:1], rows, scattered):
        write_rows(tokdyno, given)
        widths.append(width(cell(tokdyno, f"{LLAMA} --calibrate rows.csv")))
    blind, one, many, disagreeing = widths
    assert blind > one > many and disagreeing > one


def test_a_row_that_the_device_cannot_give_is_not_swallowed(tokdyno):
    write_rows(tokdyno, as_measured([cell(tokdyno, LLAMA)], 5))
    after = cell(tokdyno, f"{LLAMA} --calibrate rows.csv")
    assert "still miss by" in after["constants"] and width(after) > width(cell(tokdyno, LLAMA))


def test_a_surprising_row_leaves_more_doubt_and_one_past_the_bandwidth_says_so(tokdyno):
    after = {}
    for factor in (1, 0.35, 1.7):
        write_rows(tokdyno, as_measured([cell(tokdyno, LLAMA)], factor))
        after[factor] = cell(tokdyno, f"{LLAMA} --calibrate rows.csv")
    assert width(after[0.35]) > 1.15 * width(after[1])
    assert "bandwidth_share at its bound" in after[1.7]["constants"]


def test_rows_of_several_nodes_do_not_calibrate_a_link_inside_one(tokdyno):
    flags = "--model Llama-3.1-8B --hardware h100 --topology tp2 --calibrate rows.csv"
    write_rows(
        tokdyno, [{"topology": "tp2", "nodes": 2, "input_tokens": 100, "decode_tok_s_p50": 40}]
    )
    assert "name the --link" in ask(tokdyno, flags).ends(2).err
    assert cell(tokdyno, f"{flags} --link ethernet")["constants"].startswith("calibrated on 1 row")


@pytest.mark.parametrize(
    ("row", "words"),
    [({"topology": "tp2", "nodes": 1}, "name the --link"), ({"nodes": 2}, "no topology")],
)
def test_rows_whose_nodes_contradict_the_question_do_not_calibrate(tokdyno, row, words):
    write_rows(tokdyno, [row | {"input_tokens": 100, "decode_tok_s_p50": 40}])
    assert words in ask(tokdyno, f"{QWEN} --calibrate rows.csv").ends(2).err


def test_rows_of_a_far_slower_machine_are_called_that(tokdyno):
    write_rows(tokdyno, as_measured([cell(tokdyno, QWEN)], 1 / 20))
    assert "20 times slower than" in cell(tokdyno, f"{QWEN} --calibrate rows.csv")["constants"]


def test_rows_without_hardware_say_how_to_name_it(tokdyno):
    write_rows(tokdyno, [{"model": "Qwen3-8B", "input_tokens": 100, "decode_tok_s_p50": 40}])
    assert "as --hardware" in ask(tokdyno, "--score rows.csv").ends(2).err


def test_a_row_of_a_prompt_with_no_output_calibrates(tokdyno):
    write_rows(tokdyno, [{"input_tokens": 1024, "output_tokens": 0, "prefill_tok_s_p50": 900}])
    after = cell(tokdyno, f"{LLAMA} --calibrate rows.csv")
    assert after["prefill_tok_s_p50"] == pytest.approx(900, rel=0.03)


def test_the_question_stands_in_for_what_the_rows_do_not_say(tokdyno):
    flags = f"{LLAMA} --quant Q8_0 --input-tokens 200"
    before = cell(tokdyno, flags)
    speed = 0.8 * before["decode_tok_s_p50"]
    write_rows(tokdyno, [{"model": "my-tune", "hardware": "Lab box", "decode_tok_s_p50": speed}])
    result = ask(tokdyno, f"{flags} --calibrate rows.csv --format json").ends(0)
    assert json.loads(result.out)["cells"][0]["decode_tok_s_p50"] == pytest.approx(speed, rel=0.02)
    for said in (
        '"my-tune", is taken',
        '"Lab box", is taken',
        "no engine",
        "no format",
        "no prompt",
    ):
        assert said in result.err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"hardware": "RTX 4090"}, ["no row is of this engine and device", "rtx-4090"]),
        ({"engine": "vllm"}, ["no row is of this engine and device", "vllm"]),
        ({"origin": "predicted"}, ["predictions themselves"]),
        ({"load": "rate"}, ["schedule"]),
        ({"input_tokens": ""}, ["--input-tokens"]),
        ({"concurrency": 0}, ["out of range"]),
        ({"devices": 4}, ["no topology"]),
        ({"topology": "tp3"}, ["refuse their topology"]),
        ({"decode_tok_s_p50": 1e300}, ["check its unit"]),
        ({"spec_accept_len": 2}, ["draft tokens"]),
    ],
)
def test_rows_of_something_else_never_calibrate(tokdyno, change, words):
    write_rows(tokdyno, [as_measured([cell(tokdyno, QWEN)], 1)[0] | change])
    ask(tokdyno, f"{QWEN} --calibrate rows.csv").refuses(2, "--calibrate", *words)


def test_a_run_calibrates_and_simulated_rows_are_called_so(tokdyno):
    tokdyno.run(tokdyno.mock(), "--input-tokens 300").ends(0)
    measured = json.loads(tokdyno("report", "run", "--format", "json").out)["rows"][0]
    result = ask(
        tokdyno, f"{LLAMA} --bandwidth-gb-s 1800 --input-tokens 300 --calibrate run --format json"
    ).ends(0)
    (after,) = json.loads(result.out)["cells"]
    assert "simulated, not measured" in result.err
    assert after["decode_tok_s_p50"] == pytest.approx(measured["decode_tok_s_p50"], rel=0.1)


def test_a_held_out_model_cannot_help_itself(tokdyno):
    rows = []
    for model, factor in {
        "Llama-3.1-8B": 1,
        "Qwen2.5-14B": 1,
        "Gemma-2-9B": 1,
        "Mistral-7B": 2,
    }.items():
        flags = f"--model {model} --hardware m3-ultra --quant Q3,Q4,Q8 --input-tokens 1k,4k"
        rows += as_measured(cells(tokdyno, flags), factor)
    write_rows(tokdyno, rows)
    (score,) = scores(tokdyno, "--score rows.csv")
    assert (score["n_models"], errors(score)["n_rows"]) == (4, 24)
    assert errors(score)["max_error_pct"] == pytest.approx(50, abs=4)
    assert errors(score)["median_error_pct"] < 10


def test_a_score_owns_up_to_rows_that_the_constants_may_have_seen(tokdyno):
    write_rows(tokdyno, as_measured(cells(tokdyno, f"{QWEN} --quant Q4,Q8"), 0.9))
    both = "--score rows.csv --calibrate rows.csv"
    (score,) = scores(tokdyno, f"{both} --calibrate-where quant=Q4")
    assert score["n_rows"] == 1 and "may have been fitted" in score["constants"]
    ask(tokdyno, both).refuses(2, "none is left", "--calibrate-where")


def test_a_large_source_is_fitted_on_some_rows_of_every_kind(tokdyno):
    lengths = ",".join(map(str, range(100, 1100)))
    flags = f"{LLAMA} --input-tokens {lengths} --quant"
    slow = as_measured(cells(tokdyno, f"{flags} Q4_0"), 0.7)
    usual = as_measured(cells(tokdyno, f"{flags} F16"), 0.9)
    write_rows(tokdyno, [row for pair in zip(slow, usual, strict=True) for row in pair])
    after = cells(tokdyno, f"{LLAMA} --input-tokens 100 --quant Q4_0,F16 --calibrate rows.csv")
    assert after[0]["constants"] == "calibrated on 2000 rows"
    assert column(after, "decode_tok_s_p50") == pytest.approx(
        column([slow[0], usual[0]], "decode_tok_s_p50"), rel=0.03
    )


def test_fitted_constants_serve_as_a_catalogue(tokdyno):
    flags = "--model Llama-3.1-8B --hardware l40s --engine llama.cpp --quant Q4_0,Q8_0,F16"
    rows = as_measured(cells(tokdyno, flags), 0.8)
    write_rows(tokdyno, rows)
    ask(tokdyno, "--fit rows.csv --out fitted.toml").ends(0)
    for row, after in zip(rows, cells(tokdyno, f"{flags} --catalogue fitted.toml"), strict=True):
        assert after["decode_tok_s_p50"] == pytest.approx(row["decode_tok_s_p50"], rel=0.04)
        assert after["constants"].startswith("fitted to this device: 3 rows")


def test_public_mac_data_with_each_model_held_out(tokdyno):
    (score,) = scores(
        tokdyno, "--hold-out model --where engine=mlx-lm --score", reference("mlx-benchmarks")
    )
    limits = {"decode_tok_s_p50": (3, 10), "prefill_tok_s_p50": (4, 12), "peak_memory_gb": (1.5, 5)}
    for metric, (median, tail) in limits.items():
        error = errors(score, metric)
        assert error["n_rows"] == 267 and 85 <= error["coverage_pct"] <= 95
        assert error["median_error_pct"] <= median and error["p90_error_pct"] <= tail
    assert score["topology_right"] >= 0.95 * score["topology_comparisons"] > 40
    assert score["fit_right"] == score["n_rows"] == 268


def test_public_nvidia_data_with_each_card_held_out(tokdyno):
    six = (
        "DeepSeek-Coder-7B,Gemma-2-9B-It,Llama-3.1-8B-Instruct,Mistral-7B-Instruct-v0.3,"
        "Qwen2.5-14B-Instruct,Qwen2.5-32B-Instruct"
    )
    source = reference("mlx-benchmarks/nvidia")
    (score,) = scores(tokdyno, f"--hold-out device --where model={six} --score", source)
    error = errors(score)
    assert (
        error["n_rows"] == 174 and error["median_error_pct"] <= 6 and error["p90_error_pct"] <= 12
    )


def test_a_score_is_of_the_shipped_constants_and_covers_first_tokens_and_joules(tokdyno):
    question = "--model Qwen3-32B --hardware h100 --quant FP8 --concurrency 4,16"
    names = ("model", "engine", "hardware", "quant", "input_tokens", "output_tokens", "concurrency")
    rows = [
        {name: one[name] for name in (*names, "load", "throughput_tok_s")}
        | {"ttft_p50_ms": one["ttft_p50_ms"] * 2, "j_per_token": one["j_per_token"] / 2}
        for one in cells(tokdyno, question)
    ]
    write_rows(tokdyno, rows)
    (score,) = scores(tokdyno, "--score rows.csv")
    metrics = ("throughput_tok_s", "ttft_p50_ms", "j_per_token")
    misses = [errors(score, metric)["median_error_pct"] for metric in metrics]
    assert misses == pytest.approx([0, 50, 100], abs=0.1)


@pytest.mark.long
def test_public_serving_data_with_each_device_held_out(tokdyno):
    sources = [word for name in ("serving", "tokenmark") for word in ("--score", reference(name))]
    found = scores(tokdyno, "--where engine=vllm,sglang,tensorrt-llm --hold-out device", *sources)
    score = next(
        one
        for one in found
        if (one["engine"], one["hardware"]) == ("vllm", "nvidia-datacentre")
        and "newer engine" not in one["constants"]
    )
    for metric, (median, tail) in {"throughput_tok_s": (10, 25), "ttft_p50_ms": (25, 60)}.items():
        error = errors(score, metric)
        assert error["median_error_pct"] <= median and error["p90_error_pct"] <= tail, error


def test_three_levels_of_a_public_ladder_predict_the_others(tokdyno):
    source = reference("tokenmark/a100-ladder.csv")
    plain = [row for row in csv.DictReader(source.open()) if row["variant"] == "plain"]
    write_rows(tokdyno, [row for row in plain if row["concurrency"] in ("1", "4", "16")])
    others = [row for row in plain if row["concurrency"] not in ("1", "4", "16")]
    answers = cells(
        tokdyno,
        "--model Qwen/Qwen3.8-27B-FP8 --hardware card --memory-gb 40 --bandwidth-gb-s 1555"
        " --tflops 312 --engine vllm --input-tokens 50 --output-tokens 256"
        " --concurrency 2,8,32,64 --calibrate rows.csv",
    )
    misses = [
        abs(answer["throughput_tok_s"] / float(row["throughput_tok_s"]) - 1)
        for answer, row in zip(answers, others, strict=True)
    ]
    assert statistics.median(misses) < 0.15


@pytest.mark.long
def test_the_shipped_constants_are_what_the_fit_gives(tokdyno):
    names = ("mlx-benchmarks", "tokenmark", "serving", "result-samples/llama-bench-vulkan.csv")
    sources = [word for name in names for word in ("--fit", reference(name))]
    fitted = tomllib.loads(ask(tokdyno, "", *sources).ends(0).out)["constants"]
    shipped = tomllib.loads((ROOT / "data/catalogue/constants.toml").read_text())["constants"]
    assert len(fitted) == len(shipped)
    for new, old in zip(fitted, shipped, strict=True):
        numbers = {
            key: pytest.approx(v, rel=0.02) for key, v in old.items() if isinstance(v, float)
        }
        assert new == old | numbers, "run ./dev fit"


@pytest.mark.parametrize(
    ("setting", "more"), [("--slots 4", ()), ("--cache-hit-pct 90", ("cache_hit_pct",))]
)
def test_rows_that_agree_with_a_prediction_leave_it_as_it_is(tokdyno, setting, more):
    flags = f"--model Llama-3.1-8B --hardware h100 --input-tokens 4000 --concurrency 64 {setting}"
    before = cell(tokdyno, flags)
    fields = ("concurrency", "input_tokens", "output_tokens", "throughput_tok_s", "ttft_p50_ms")
    write_rows(tokdyno, [{name: before[name] for name in fields + more}])
    after = cell(tokdyno, f"{flags} --calibrate rows.csv")
    assert after["throughput_tok_s"] == pytest.approx(before["throughput_tok_s"], rel=0.01)


def test_a_reply_of_one_token_has_no_pace(tokdyno):
    assert cell(tokdyno, f"{QWEN} --output-tokens 1")["tpot_p50_ms"] is None

"""`predict`: answers, plans and the catalogue."""

import contextlib
import csv
import json
import os
import pty
import re
import shlex
import subprocess
import termios

import pytest

from harness import BUILD, ROOT, column, pinned

QWEN = "--model Qwen2.5-32B --hardware m3-ultra"
NEW = "--hardware mine --memory-gb 24 --bandwidth-gb-s 500 --tflops 80"


def ask(tokdyno, flags, *more, **options):
    return tokdyno("predict", *shlex.split(flags), *more, **options)


def cells(tokdyno, flags, *more, **options):
    return json.loads(ask(tokdyno, flags, *more, "--format", "json", **options).ends(0).out)[
        "cells"
    ]


def cell(tokdyno, flags, *more, **options):
    (only,) = cells(tokdyno, flags, *more, **options)
    return only


def on_a_terminal(tokdyno, flags, columns=80):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    process = tokdyno.start("predict", *shlex.split(flags), stdout=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(screen, 65536):
            shown += more
    os.close(screen)
    assert process.wait() == 0
    return shown.decode().splitlines()


def width(record, metric="decode_tok_s_p50"):
    return record[f"{metric}_high"] / record[f"{metric}_low"]


@pytest.mark.parametrize(
    ("flags", "generation", "prompt", "memory"),
    [
        ("--model Qwen2.5-32B", 31.6, 347, 19.4),
        ("--model Llama-3.1-405B-Instruct --topology tp4 --input-tokens 16k", 5.89, 86.4, 63.4),
        ("--model Mixtral-8x7B-Instruct --topology PP2 --input-tokens 16384", 51.1, 1261, 15.0),
    ],
)
def test_it_agrees_with_an_independent_fit(tokdyno, flags, generation, prompt, memory):
    answer = cell(tokdyno, f"{flags} --hardware m3-ultra --engine mlx --quant Q4")
    figures = [answer[name] for name in ("decode_tok_s_p50", "prefill_tok_s_p50", "peak_memory_gb")]
    assert figures == pytest.approx([generation, prompt, memory], rel=0.04)


def test_a_prediction_is_a_cell_with_intervals(tokdyno):
    answer = cell(tokdyno, QWEN)
    bounded = pinned("predicted with an interval")
    for_rates = pinned("predicted with an interval, for a rate or an SLO")
    ends = {f"{name}_{end}" for name in bounded | for_rates for end in ("low", "high")}
    assert set(answer) == pinned("cell") | pinned("predicted cell") | ends
    assert all(answer[f"{name}_low"] < answer[name] < answer[f"{name}_high"] for name in bounded)
    assert (answer["origin"], answer["concurrency"], answer["output_tokens"]) == (
        "predicted",
        1,
        100,
    )
    assert answer["ttft_p50_ms"] == pytest.approx(1024e3 / answer["prefill_tok_s_p50"])
    assert answer["j_per_token"] == pytest.approx(
        answer["avg_power_w"] / answer["throughput_tok_s"]
    )
    assert answer["n_requests"] is None


@pytest.mark.parametrize(
    ("flags", "bound"),
    [
        (QWEN, "weights"),
        ("--model Llama-3.1-8B --hardware m3-ultra --input-tokens 100k", "KV cache"),
        ("--model Llama-3.1-8B --hardware m3-ultra --concurrency 128 --input-tokens 16", "compute"),
        (f"{QWEN} --topology tp4", "link"),
        ("--model SmolLM2-135M --hardware h100", "overhead"),
    ],
)
def test_what_bounds_it(tokdyno, flags, bound):
    assert cell(tokdyno, flags)["bound"] == bound


def test_a_hybrid_models_cost_for_a_user_is_not_charged_to_dense_ones(tokdyno):
    flags = "--model Llama-3.1-8B --hardware h100 --input-tokens 128 --concurrency 1,256"
    alone, many = column(cells(tokdyno, flags), "throughput_tok_s")
    assert many > 50 * alone


def test_what_cannot_run_says_why(tokdyno):
    flags = "--model Kimi-K2.5 --hardware m3-ultra --topology single,tp3,tp2"
    too_large, uneven, fine = cells(tokdyno, flags)
    assert column([too_large, uneven, fine], "status") == ["oom", "refused", "ok"]
    assert too_large["peak_memory_gb"] > 600 and too_large["decode_tok_s_p50"] is None
    assert f"{too_large['peak_memory_gb']:.1f} GB" in too_large["reason"]
    assert uneven["reason"] == "64 attention heads do not divide among 3 tensor ranks"
    shown = ask(tokdyno, flags).ends(0).out
    assert too_large["reason"] in shown and uneven["reason"] in shown
    assert "all 64 layers are dense" in cell(tokdyno, f"{QWEN} --topology ep2")["reason"]
    slow = cell(
        tokdyno, "--model llama-405b --hardware m3-ultra --topology tp2 --input-tokens 128k"
    )
    assert slow["valid"] and {"batch_only", "beyond_window"} <= set(slow["flags"])
    assert slow["ttft_p50_ms"] > 3.6e6


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--concurrency 8", "batching"),
        ("--accept-len 2.5", "speculation"),
        ("--topology ep2", "expert parallelism"),
        ("--topology tp2 --link ethernet", "on this link"),
        ("--hardware m4-max --topology tp2 --link thunderbolt5", "this engine on this device"),
    ],
)
def test_what_no_data_backs_is_wider_and_says_so(tokdyno, more, words):
    model = "--model Mixtral-8x7B-Instruct"
    backed = cell(tokdyno, f"{model} --hardware m3-ultra --topology tp2")
    other = cell(tokdyno, f"{model} {more}" + " --hardware m3-ultra" * ("hardware" not in more))
    assert words in other["notes"] and words not in backed["notes"]
    assert width(other) > 1.05 * width(backed)


def test_a_new_device_has_pooled_constants_and_no_invented_power(tokdyno):
    flags = "--model Llama-3.1-8B --engine llama.cpp --quant Q8_0"
    known = cell(tokdyno, f"{flags} --hardware 'NVIDIA GeForce RTX 4090'")
    new = cell(tokdyno, f"{flags} {NEW} --bandwidth-gb-s 1008 --tflops 165")
    assert 0.7 < new["decode_tok_s_p50"] / known["decode_tok_s_p50"] < 0.95
    assert "other devices" in new["constants"] and width(new) > 1.5 * width(known)
    assert [new[name] for name in ("avg_power_w", "j_per_token", "cost_per_mtok")] == [None] * 3
    priced = cell(tokdyno, f"{flags} {NEW} --watts 300 --price-per-hour 2 --price-per-kwh 0.5")
    hourly = 2 + 0.5 * priced["avg_power_w"] / 1e3
    assert priced["cost_per_mtok"] == pytest.approx(
        hourly / 3600 / priced["throughput_tok_s"] * 1e6
    )


def test_perplexity_is_measured_or_unknown(tokdyno):
    measured, unknown = cells(tokdyno, f"{QWEN} --quant Q4,Q5")
    assert (measured["perplexity"], unknown["perplexity"]) == (4.241, None)
    assert "Guruswami" in measured["perplexity_source"]
    (tokdyno.home / "own.csv").write_text(
        "model,engine,quant,perplexity\nQwen2.5-32B,mlx-lm,5bit,4.1\n"
    )
    assert cell(tokdyno, f"{QWEN} --quant Q5 --measured own.csv")["perplexity"] == 4.1


@pytest.mark.parametrize("form", ["json", "csv"])
def test_report_and_compare_read_predictions(tokdyno, form):
    for quant in ("Q4", "Q8"):
        ask(tokdyno, f"{QWEN} --quant {quant} --format {form} --out {quant}.{form}").ends(0)
    answer = cell(tokdyno, QWEN)
    report = tokdyno("report", f"Q4.{form}", "--format", "json").ends(0)
    (row,) = json.loads(report.out)["rows"]
    assert (row["origin"], report.err) == ("predicted", "")
    assert row["decode_tok_s_p50_low"] == pytest.approx(answer["decode_tok_s_p50_low"])
    shown = tokdyno("report", f"Q4.{form}", "--metric", "decode_tok_s_p50").ends(0).out
    assert "Nothing here was measured" in shown
    low = float(re.search(r"\(([\d.]+)–", shown)[1])
    assert low == pytest.approx(answer["decode_tok_s_p50_low"], abs=0.5)
    flags = ["--metric", "decode_tok_s_p50", "--format", "json"]
    (pair,) = json.loads(tokdyno("compare", f"Q8.{form}", f"Q4.{form}", *flags).ends(0).out)[
        "pairs"
    ]
    assert pair["subject"] == pytest.approx(answer["decode_tok_s_p50"]) and pair["ratio"] > 1.5


def test_a_remark_in_brackets_counts_where_it_picks_a_device(tokdyno):
    found = cells(tokdyno, "--model Qwen3-8B --hardware 'A100 (40GB),H100 (PCIe),L4 (rack 2)'")
    assert column(found, "hardware") == ["NVIDIA A100-SXM4-40GB", "NVIDIA H100 PCIe", "NVIDIA L4"]


def test_a_model_keeps_the_format_that_it_was_released_in(tokdyno):
    flags = "--model deepseek-ai/DeepSeek-R1 --hardware h200 --topology tp8"
    released, converted = cells(tokdyno, f"{flags} --engine vllm,llama.cpp")
    assert (released["quant"], released["status"], converted["quant"]) == ("FP8", "ok", "Q4_K_M")
    assert cell(tokdyno, flags.replace("R1", "R1-AWQ"))["quant"] == "INT4"


def test_each_engine_takes_its_own_of_the_formats(tokdyno):
    found = cells(
        tokdyno, "--model Qwen3-8B --hardware h100 --engine llama.cpp,vllm --quant Q4_0,FP8"
    )
    assert [(one["engine"], one["quant"]) for one in found] == [
        ("llama.cpp", "Q4_0"),
        ("vllm", "FP8"),
    ]


def test_two_spellings_are_one_cell(tokdyno):
    assert len(cells(tokdyno, f"{QWEN} --quant Q4,q4,4bit --topology tp2,TP2")) == 1


@pytest.mark.parametrize(
    ("order", "key"), [("price", "price"), ("cost", "cost_per_mtok"), ("efficiency", "j_per_token")]
)
def test_a_plan_lists_just_what_meets_the_limits_in_order(tokdyno, order, key):
    among = "--model Qwen2.5-32B --hardware m3-ultra,m4-max,rtx-4090,h100"
    everything = cells(tokdyno, f"{among} --order {order}")
    plan = cells(
        tokdyno, f"{among} --order {order} --min-decode-tok-s 30 --max-ttft-ms 3000 --max-watts 900"
    )
    wanted = [
        one
        for one in everything
        if one["decode_tok_s_p50"] >= 30
        and one["ttft_p50_ms"] <= 3000
        and one["avg_power_w"] <= 900
    ]
    assert 3 < len(plan) < len(everything) / 2
    assert column(plan, "variant") == column(wanted, "variant")
    assert column(plan, key) == sorted(column(plan, key))
    assert all(one["decode_tok_s_p50_low"] >= 30 for one in plan if one["meets_limits"] == "surely")
    assert {"surely", "probably"} == set(column(plan, "meets_limits"))


def test_a_plan_is_not_sure_of_a_tight_fit_for_several_users(tokdyno):
    flags = (
        "--model Qwen2.5-32B --hardware rtx-4090 --topology single --concurrency 2 --order price"
    )
    roomy, tight = cells(tokdyno, f"{flags} --quant Q2_K,Q5_K_S")
    assert (roomy["meets_limits"], tight["meets_limits"]) == ("surely", "probably")


def test_a_plans_order_does_not_follow_that_of_a_list(tokdyno):
    flags = "--model Qwen3-8B --hardware m4-max,h100,rtx-4090 --order cost --concurrency"
    rising, falling = (cells(tokdyno, f"{flags} {levels}") for levels in ("1,64", "64,1"))
    assert column(rising, "variant") == column(falling, "variant")


def test_a_plan_never_assumes_quality_and_may_come_up_empty(tokdyno):
    flags = "--model Qwen2.5-32B --max-perplexity-loss-pct 5"
    assert {(one["engine"], one["quant"]) for one in cells(tokdyno, flags)} == {
        ("mlx", quant) for quant in ("Q4", "Q6", "Q8")
    }
    assert "have no measured perplexity" in ask(tokdyno, flags).ends(0).out
    assert ask(tokdyno, f"{QWEN} --min-decode-tok-s 9000").ends(1).out.startswith("0 of ")


def test_a_plan_keeps_to_a_budget_for_all_its_devices(tokdyno):
    flags = "--model Qwen2.5-32B --hardware rtx-4090 --max-price"
    assert set(column(cells(tokdyno, f"{flags} 3198"), "devices")) == {1, 2}
    assert set(column(cells(tokdyno, f"{flags} 3197"), "devices")) == {1}
    assert "no known price" in ask(tokdyno, f"--model Qwen3-8B {NEW} --max-price 9").ends(1).out


def test_a_plan_is_one_table_on_a_narrow_terminal(tokdyno):
    flags = "--model Qwen2.5-32B --hardware rtx-5080,m3-ultra --min-decode-tok-s 30"
    lines = on_a_terminal(tokdyno, flags)
    assert len(lines) < 30 and max(map(len, lines)) <= 80
    first = next(line.split() for line in lines if line.startswith("  rtx-5080"))
    assert first[:4] == ["rtx-5080", "Q2_K", "single", "$999"]
    assert first[6] in ("surely", "probably")
    narrow = on_a_terminal(tokdyno, f"{flags} --context 1k,2k --users 1,2", columns=50)
    assert any("tok/s a user" in line and "topology" in line for line in narrow)
    assert "ignores quality" in " ".join(" ".join(lines).split())
    assert re.search(r"\$999 \| [\d.]+ \(", ask(tokdyno, flags, "--format", "md").out)


def test_a_long_table_says_what_does_not_fit_once_for_a_device(tokdyno):
    flags = "--model llama-70b --hardware 4090,h100 --topology single,tp2,tp3 --context 1k,32k"
    lines = on_a_terminal(tokdyno, f"{flags} --users 1")
    assert max(map(len, lines)) <= 80 and sum("oom: needs" in line for line in lines) == 2
    rows = [line.split() for line in lines if line.startswith("  rtx-4090")]
    assert [row[4] for row in rows if row[2] != "tp2"] == ["oom", "oom", "refused", "refused"]


@pytest.mark.parametrize("kind", ["model", "hardware"])
def test_a_list_has_one_line_for_an_entry(tokdyno, kind):
    entries = json.loads(ask(tokdyno, f"--list {kind} --format json").out)
    assert len(on_a_terminal(tokdyno, f"--list {kind}")) == len(entries) + 1


def test_what_does_not_fit_leads_to_what_does(tokdyno):
    flags = "--model llama-70b --hardware 4090"
    assert "Add --order price" in ask(tokdyno, flags).ends(0).out
    assert "pp2" in column(cells(tokdyno, f"{flags} --order price"), "topology")


def test_an_engine_that_the_device_lacks_is_called_hypothetical(tokdyno):
    assert "vllm is not made for m3-ultra" in ask(tokdyno, f"{QWEN} --engine vllm").ends(0).err
    assert not ask(tokdyno, f"--model Qwen3-8B {NEW} --engine mlx").ends(0).err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--model Qwen3-8B --hardware 2x4090", ["rtx-4090", "--topology tp2"]),
        ("--model Qwen3-8B --hardware gone.json", ["gone.json", "No such file"]),
        ("--model Qwen3-8B,Qwen3-32B --hardware m4", ["one model at a time"]),
        ("--model Qwen2.5-23B --hardware m3-ultra", ["Qwen2.5-23B", "nearest is Qwen2.5-3"]),
        ("--model Qwen2.5-32B --hardware m3-ulta", ["nearest is m3-ultra", "--memory-gb"]),
        ("--model Qwen2.5-32B --hardware mine --memory-gb 24", ["--bandwidth-gb-s"]),
        (f"{QWEN} --engine vlm", ["nearest is vllm"]),
        (f"{QWEN} --quant Q4_K_M", ["Q4_K_M", "mlx", "nearest is Q4", "--engine llama.cpp has it"]),
        (f"{QWEN} --quant Q4,Q44", ["Q44", "nearest is Q4"]),
        (f"{QWEN},h100 --quant FP8", ["FP8", "mlx"]),
        ("--model Qwen3-8B --order cost --quant Q4,Q44", ["Q44"]),
        (f"{QWEN} --link thunderbolt", ["nearest is thunderbolt"]),
        (f"{QWEN} --topology 2x", ["2x", "tp2pp2"]),
        (f"{QWEN} --concurrency 0", ["--concurrency"]),
        (f"{QWEN} --accept-len 4 --draft-tokens 2", ["at most 3"]),
        (f"{QWEN} --draft-tokens 2", ["--accept-len"]),
        (f"{QWEN},h100 --watts 3", ["one --hardware"]),
        (f"{QWEN} --quant ,", ["quant"]),
        ("--model gone.gguf --hardware m4", ["gone.gguf"]),
        ("--model Qwen2.5-32B", ["--hardware"]),
        (f"{QWEN} --score a --fit b", ["one of"]),
    ],
)
def test_bad_questions(tokdyno, flags, words):
    ask(tokdyno, flags).refuses(2, *words)


def test_too_many_cells_are_refused(tokdyno):
    many = ",".join(map(str, range(1, 1000)))
    ask(tokdyno, f"{QWEN} --input-tokens {many} --concurrency {many}").refuses(
        2, "over 20000 cells"
    )


OWN = """
[[hardware]]
name = "=twin <b>"
like = "m3-ultra"
bandwidth_gb_s = 1638

[[model]]
name = "Deep"
like = "Qwen2.5-32B"
layers = 128
"""


def test_a_user_extends_the_catalogue(tokdyno):
    (tokdyno.home / "own.toml").write_bytes(OWN.replace("\n", "\r\n").encode("utf-8-sig"))
    usual = cell(tokdyno, QWEN)
    deep = cell(tokdyno, "--model deep --hardware m3-ultra", env={"TOKDYNO_CATALOGUE": "own.toml"})
    assert deep["weights_gb"] / usual["weights_gb"] == pytest.approx(1.95, abs=0.02)
    twin = "--model Qwen2.5-32B --hardware own.toml"
    assert cell(tokdyno, twin)["weights_ms"] == pytest.approx(usual["weights_ms"] / 2, rel=0.1)
    (line,) = csv.DictReader(ask(tokdyno, f"{twin} --format csv").ends(0).out.splitlines())
    assert line["hardware"] == "'=twin <b>"
    assert "twin <b>" not in ask(tokdyno, f"{twin} --format html").ends(0).out
    assert "Deep" in ask(tokdyno, "--list models --catalogue own.toml").ends(0).out


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("layers = 128", "layer = 128", ["own.toml:10", "nearest is layers"]),
        ("layers = 128", "layers = -1", ["own.toml:10", "from 1"]),
        ("layers = 128", "kv_heads = 7", ["own.toml:7", "must divide"]),
        ('like = "m3-ultra"', "", ["own.toml:2", "needs memory_gb"]),
        ('like = "m3-ultra"', 'like = "m3-utra"', ["own.toml:2", "nearest is m3-ultra"]),
        ("[[model]]", "[model]", ["own.toml:7", "double brackets"]),
        ("[[model]]", "[[models]]", ["own.toml:7", "[[model]]"]),
        ("= 1638", "= ", ["own.toml:5", "TOML"]),
    ],
)
def test_a_bad_catalogue(tokdyno, old, new, words):
    (tokdyno.home / "own.toml").write_text(OWN.replace(old, new))
    ask(tokdyno, f"{QWEN} --catalogue own.toml").refuses(2, *words)


def test_the_formulas_call_nothing_that_reads_writes_or_allocates():
    built = BUILD / "CMakeFiles/tokdyno_core.dir/src/predict/model"
    objects = [built / f"{path.name}.o" for path in (ROOT / "src/predict/model").glob("*.c")]
    assert objects and all(path.exists() for path in objects)

    def symbols(flag):
        listed = subprocess.run(["nm", flag, *objects], capture_output=True, text=True, check=True)
        lines = [line.split() for line in listed.stdout.splitlines() if not line.endswith(":")]
        return {words[-1].lstrip("_") for words in lines if words}

    mathematics = "cbrt ceil exp exp2 expm1 floor fmax fmin fmod hypot log log1p log2 pow sqrt tanh"
    text = "snprintf snprintf_chk strcasecmp strchr memchr memcmp memcpy memset tolower"
    tools = ("asan_", "ubsan_", "stack_chk_", "ctype_", "GLOBAL_OFFSET")
    foreign = {
        name for name in symbols("-u") - symbols("--defined-only") if not name.startswith(tools)
    }
    assert "pow" in foreign and foreign - set(f"{mathematics} {text}".split()) == set()

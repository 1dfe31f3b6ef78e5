"""What keeps imported rows apart, and that no run counts twice."""

import json
import random

import pytest

import imports
from harness import column
from imports import SAMPLES

read, save = imports.read, imports.save


def repeats(summary):
    return sorted(column(summary["rows"], "n_repeats"))


def vllm(number, inputs=1000, outputs=500, **more):
    speed = 2000.0 + number
    return {
        "date": f"20260101-00{number:02}00",
        "model_id": "m",
        "num_prompts": 100,
        "max_concurrency": 32,
        "duration": 100 * outputs / speed,
        "completed": 100,
        "total_input_tokens": 100 * inputs,
        "total_output_tokens": 100 * outputs,
        "output_throughput": speed,
    } | more


def lines(*results):
    return "".join(json.dumps(result) + "\n" for result in results)


APART = [
    ("deployment", "plain", "cached"),
    ("run_name", "baseline", "tuned"),
    ("comment", "", "fan at 100%"),
    ("tp", 2, 4),
    ("gpu_memory_utilization", 0.8, 0.9),
    ("power_limit_w", 300, 450),
    ("driver_version", "0.1", "0.10"),
    ("temperature", 0, 0.7),
    ("slots", 1, 8),
    ("power_mode", "15W", "30W"),
    ("split", "1:2", "2:1"),
    ("runtime", "2025.1.0", "2025.2.0"),
    ("nightly_build", "2026-01-05", "2026-01-06"),
    ("run", "fp8", "bf16"),
    ("size", "7B", "70B"),
    ("host", "node1", "node2"),
    ("turns", 1, 4),
]
TOGETHER = [
    ("gpu_temp", 61, 63),
    ("latency", "12 ms", "14 ms"),
    ("peak_memory_mb", 20311, 20315),
    ("avg_batch_size", 7, 8),
    ("drift", 0.13, 0.17),
    ("run", 1, 2),
    ("name", "run 1", "Run-2"),
    ("trial_no", 1, 2),
    ("Run Num", 1, 2),
    ("job_id", "a81f", "b92e"),
    ("timestamp", 1767225600, 1767225700),
    ("logged", "2026-01-05T10:00:00Z", "2026-01-06T11:00:00Z"),
    ("logged", "05.01.2026", "1/6/26"),
    ("logged", "Jan 5 2026", "6 January 2026"),
    ("tp", 2, "2.0"),
]


@pytest.mark.parametrize(
    ("name", "first", "second", "rows"),
    [(*case, [1, 1]) for case in APART] + [(*case, [2]) for case in TOGETHER],
)
def test_an_unread_column_or_key(read, save, name, first, second, rows):
    table = f"variant,concurrency,throughput_tok_s,{name}\nv,1,100,{first}\nv,1,101,{second}\n"
    assert repeats(read(save(table))) == rows
    assert repeats(read(save(lines(vllm(0, **{name: first}), vllm(1, **{name: second}))))) == rows


def test_variants_are_named_by_what_differs(read):
    rows = read(SAMPLES / "labels.csv")["rows"]
    assert {row["variant"]: row["throughput_tok_s"] for row in rows} == {
        "deployment=plain tp=2": 101,
        "deployment=cached tp=2": 150.5,
        "deployment=cached tp=4": 190.5,
    }


@pytest.mark.parametrize(
    ("other", "rows"),
    [
        ({"inputs": 1100}, [1, 1]),
        ({"inputs": 1400}, [1, 1]),
        ({"outputs": 600}, [1, 1]),
        ({"inputs": 1010, "outputs": 480}, [2]),
        ({"metadata": {"gpu": "T4"}}, [1, 1]),
        ({"api_key": "PLANTED"}, [2]),
    ],
)
def test_lengths_that_vllm_does_not_state(read, save, other, rows):
    assert repeats(read(save(lines(vllm(0), vllm(1, **other))))) == rows


def test_a_ladder_stays_whole_when_its_requests_grow_with_it(read, save):
    def step(number, users, requests):
        counts = {"max_concurrency": users, "num_prompts": requests, "completed": requests}
        tokens = {"total_input_tokens": 90 * requests, "total_output_tokens": 50 * requests}
        return vllm(number, **counts, **tokens)

    assert len(read(save(lines(step(0, 1, 10), step(1, 8, 80))))["variants"]) == 1
    assert repeats(read(save(lines(step(0, 8, 10), step(1, 8, 800))))) == [1, 1]


def test_a_result_in_several_files_counts_once(tokdyno, read, save):
    single = save(json.dumps(vllm(1), indent=4), "single")
    appended = save(lines(vllm(0), vllm(1), vllm(2), vllm(0)), "appended")
    later = save(lines(vllm(1) | {"date": "20270101-000000"}), "later")
    summary = read(single, appended, single, later)
    assert repeats(summary) == [1, 3]
    assert column(summary["variants"], "source") == ["appended", "later"]
    assert "3 cells are in more than one" in tokdyno("report", single, appended, single).err
    tokdyno("merge", single, appended, "--out", "both").ends(0)
    assert repeats(read("both", appended)) == [3]


@pytest.mark.parametrize("form", ["", "summary.json", "cells.csv"])
@pytest.mark.parametrize("merged", [["part"], ["part", "whole"]])
@pytest.mark.parametrize("is_dated", [True, False])
def test_a_merged_folder_beside_its_files_counts_each_once(
    tokdyno, read, save, form, merged, is_dated
):
    def text(count):
        rows = "".join(f"{i + 1},{10 * i + 10}\n" for i in range(count))
        return lines(*map(vllm, range(count))) if is_dated else "concurrency,total_tok_s\n" + rows

    files = {"part": save(text(2), "part"), "whole": save(text(3), "whole")}
    tokdyno("merge", *[files[name] for name in merged], "--out", "merged").ends(0)
    other = files["part" if "whole" in merged else "whole"]
    for sources in ([f"merged/{form}", other], [other, f"merged/{form}"]):
        summary = read(*sources)
        assert len(summary["cells"]) == 3
        assert len(summary["variants"]) == 1


def test_a_credit_in_the_first_row_alone_is_the_whole_tables(read, save):
    def credits(*each):
        rows = "".join(f"gpu-{i},10,{credit}\n" for i, credit in enumerate(each))
        return column(read(save("hardware,throughput_tok_s,credit\n" + rows))["variants"], "credit")

    assert credits("Lab", "", "") == ["Lab"] * 3
    assert credits("Lab", "", "Other") == ["Lab", None, "Other"]


def test_a_llama_bench_table_beside_its_json_counts_once(read, save):
    tests = json.loads((SAMPLES / "llama-bench.json").read_text())
    timed = [save(json.dumps([test | {"avg_ns": ns} for test in tests]), str(ns)) for ns in (1, 2)]
    cells = read(SAMPLES / "llama-bench.md", *timed)["cells"]
    assert column(cells, "source") == ["1"] * 5 + ["2"] * 5
    forms = [SAMPLES / f"llama-bench.{kind}" for kind in ("json", "csv", "jsonl", "md")]
    assert len(read(*forms)["cells"]) == 5


def test_a_table_within_another_counts_once_but_a_like_row_stays(read, save):
    header, rows = "concurrency,throughput_tok_s\n", [f"{i},{10 * i}\n" for i in range(1, 9)]
    whole, generator = save(header + "".join(rows), "whole"), random.Random(1)
    for count in (2, 5, 8):
        part = save(header + "".join(generator.sample(rows, count)), "part")
        assert len(read(part, whole)["cells"]) == 8
    assert len(read(whole, save(header + rows[0] + "2,21\n", "other"))["cells"]) == 10


def test_our_cells_joined_to_themselves_count_once(tokdyno, serve, read, save):
    result = tokdyno.run(serve(), "--repeats 2").ends(0)
    assert read(save(2 * (result.folder / "cells.csv").read_text()))["cells"] == result.cells


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("request_rate", 1, 4),
        ("prompt_tokens_mean", 128, 8192),
        ("Avg Prompt Len", 128, 8192),
        ("experiment_id", "fp8", "bf16"),
    ],
)
def test_a_table_is_not_pooled_over_its_loads_or_lengths(read, save, name, first, second):
    table = f"model,throughput_tok_s,{name}\nm,100,{first}\nm,101,{first}\nm,400,{second}\n"
    assert repeats(read(save(table))) == [1, 2]


@pytest.mark.parametrize("more", [{"burstiness": 0.1}, {"args": ["--enforce-eager"]}])
def test_results_are_not_pooled_over_arrivals_or_arguments(read, save, more):
    results = vllm(0, request_rate=2), vllm(1, request_rate=2), vllm(2, request_rate=2, **more)
    assert repeats(read(save(lines(*results)))) == [1, 2]


def test_an_achieved_rate_keeps_no_rows_apart(read, save):
    assert repeats(read(save("request_rate,throughput_tok_s\n3.97,100\n4.02,101\n"))) == [2]

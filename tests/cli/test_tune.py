"""`tokdyno tune`, on a stand-in whose best variant is known."""

import json
import signal
import sys
import time

import pytest
from pytest import approx

from harness import BUILD, STANDINS, wait_for
from test_run_prediction import CATALOGUE

GRID = "[matrix]\nthreads = [1, 2, 3, 4, 5]\nbatch = [1, 2, 3, 4, 5]"
FEW = "[matrix]\nthreads = [2, 3, 4]\nbatch = [2]"
LOAD = 'load = "closed"\nconcurrency = 2\noutput_tokens = 8\npower = "none"'
SEEDS = range(10)


def write(tokdyno, matrix, slope=0.1, seed=0, run=LOAD, more=()):
    command = [sys.executable, "-SE", STANDINS / "tunable.py", BUILD / "tokdyno", "{port}"]
    command += ["{threads}", "{batch}", slope, seed, *more]
    words = json.dumps(list(map(str, command)))
    (tokdyno.home / "s.toml").write_text(
        f'[run]\nout = "run"\n{run}\n[server]\ncommand = {words}\n{matrix}\n'
    )


def tune(tokdyno, flags="--budget-s 1h"):
    process = tokdyno.start("tune", "s.toml", "--format", "json", *flags.split())
    return json.loads(tokdyno.finish(process, patience=3600).ends(0).out)


def launches(tokdyno):
    return (tokdyno.home / "launches").read_text().splitlines()


def outcomes(answer):
    return {tried["variant"]: tried["outcome"] for tried in answer["tried"]}


@pytest.mark.long
def test_it_finds_the_best_of_25_in_a_third_of_the_sweeps_time(tokdyno):
    write(tokdyno, GRID)
    began = time.monotonic()  # of the simulated clock
    tokdyno.finish(tokdyno.start("run", "s.toml"), patience=3600).ends(0)
    budget = (time.monotonic() - began) / 3
    found = 0
    for seed in SEEDS:
        write(tokdyno, GRID, seed=seed)
        began = time.monotonic()
        answer = tune(tokdyno, f"--budget-s {budget} --again")
        assert time.monotonic() - began < budget
        found += (answer["best"]["threads"], answer["best"]["batch"]) == (4, 2)
        assert 1 < answer["gain"]["ci_low"] < answer["gain"]["ratio"] < answer["gain"]["ci_high"]
    assert found >= 9


@pytest.mark.long
def test_among_equal_variants_it_names_no_winner(tokdyno):
    answers = []
    for seed in SEEDS:
        write(tokdyno, GRID, slope=0, seed=seed)
        answers.append(tune(tokdyno, "--budget-s 200 --again"))
    modest = [answer for answer in answers if answer["verdict"] == "no better"]
    assert len(modest) >= 9
    assert all(answer["gain"] is None and answer["best"] == answer["baseline"] for answer in modest)


def test_the_answer_has_the_gain_and_the_command(tokdyno):
    write(tokdyno, FEW)
    answer = tune(tokdyno)
    assert answer["gain"]["ratio"] == approx((20 + 7 * 24.2) / (20 + 7 * 20), rel=0.05)
    assert " 4 2 0.1 0" in answer["command"]
    assert launches(tokdyno)[-8:] == ["2 2", "4 2", "4 2", "2 2"] * 2
    text = tokdyno("tune", "s.toml", "--budget-s", "1h", "--resume").ends(0).out
    assert f"The best variant is {answer['best']['variant']}." in text
    assert "95% interval +" in text and answer["command"] in text


def test_it_resumes(tokdyno):
    write(tokdyno, FEW)
    process = tokdyno.start("tune", "s.toml", "--budget-s", "1h")
    wait_for(lambda: (tokdyno.home / "launches").exists() and len(launches(tokdyno)) > 5, 600, 0.1)
    process.send_signal(signal.SIGINT)
    assert tokdyno.finish(process).code == 130
    assert tune(tokdyno)["best"]["threads"] == 4
    assert len(launches(tokdyno)) <= 3 + 8 + 1


def test_a_budget_that_is_too_short_gives_no_answer(tokdyno):
    write(tokdyno, GRID)
    result = tokdyno("tune", "s.toml", "--budget-s", 5, "--format", "json").ends(1)
    answer = json.loads(result.out)
    assert (answer["verdict"], answer["best"], answer["command"]) == ("unfinished", None, None)
    assert "not tried for lack of time" in outcomes(answer).values()


def test_a_tight_budget_never_shortens_the_final(tokdyno):
    """In a short cell, the first wave of requests has no queue to wait in."""
    run = LOAD.replace("concurrency = 2", 'concurrency = 8\nslo = "ttft:100"\nduration_s = 2')
    matrix = "[matrix]\nthreads = [4, 8]\nbatch = [2]"
    write(tokdyno, matrix, slope=0, run=run, more=["--slots", "{threads}"])
    whole = tokdyno("run", "s.toml", "--repeats", 1).ends(0).cells[0]["goodput_req_s"]
    tokdyno("tune", "s.toml", "--budget-s", 45, "--again").ends(1)
    answer = tune(tokdyno, "--budget-s 70")
    assert answer["baseline"]["goodput_req_s"] == approx(whole, rel=0.1)


def test_if_every_variant_misses_the_slo_there_is_no_answer(tokdyno):
    write(tokdyno, FEW)
    flags = "--budget-s 100 --goal throughput --slo ttft:1 --format json"
    answer = json.loads(tokdyno("tune", "s.toml", *flags.split()).ends(1).out)
    assert (answer["verdict"], answer["best"], answer["command"]) == ("none", None, None)
    tokdyno("watch", "run").refuses(1, "no variant gave")


def test_a_variant_with_wrong_answers_is_out(tokdyno):
    variants = """
        [[variant]]\nname = "first"\nargs = ["--tpot-ms", "60"]
        [[variant]]\nname = "wrong"
        args = ["--tpot-ms", "10", "--fault", "wrong-when-busy", "--fault-users", "1"]
        [[variant]]\nname = "right"\nargs = ["--tpot-ms", "30"]"""
    command = json.dumps([str(BUILD / "tokdyno"), "mock", "--port", "{port}"])
    study = f'[run]\nout = "run"\n{LOAD}\n[server]\ncommand = {command}\n{variants}'
    (tokdyno.home / "s.toml").write_text(study)
    answer = tune(tokdyno)
    assert answer["best"]["variant"] == "right"
    assert outcomes(answer)["wrong"] == "gave wrong answers"


def test_a_variant_that_is_predicted_to_be_far_slower_is_never_started(tokdyno):
    (tokdyno.home / "own.toml").write_text(CATALOGUE)
    labels = 'catalogue = "own.toml"\nmodel_label = "Twelve"\nengine = "vllm"\nquant = "BF16"'
    matrix = '[matrix]\nthreads = [4]\nbatch = [2]\nhardware = ["hare", "snail"]'
    write(tokdyno, matrix, run=f"{LOAD}\n{labels}", more=["--model", "{hardware}"])
    answer = tune(tokdyno)
    assert list(outcomes(answer).values()) == ["baseline", "predicted to be slower"]
    assert len(launches(tokdyno)) == 1 and answer["command"].endswith("hare")


def test_the_goal_decides(tokdyno):
    """The faster variant draws more than it gains."""
    run = LOAD.replace("none", "auto") + "\nidle_seconds = 0\nmin_window_s = 3"
    matrix = "[matrix]\nthreads = [4, 3]\nbatch = [2]"
    write(tokdyno, matrix, run=run, more=["--busy-w", "{threads}00"])
    assert tune(tokdyno)["verdict"] == "no better"
    answer = tune(tokdyno, "--budget-s 1h --goal joules --again")
    assert (answer["goal"], answer["best"]["threads"]) == ("j_per_token", 3)
    assert answer["gain"]["ratio"] == approx(174 / 160 * 304 / 404, rel=0.05)


def test_each_variant_is_judged_at_its_best_load_within_the_slo(tokdyno):
    run = LOAD.replace("concurrency = 2", 'concurrency = [2, 4, 8]\nslo = "ttft:100"')
    write(tokdyno, FEW, slope=0, run=run, more=["--slots", "{threads}"])
    answer = tune(tokdyno)
    assert answer["goal"] == "goodput_req_s"
    assert (answer["best"]["threads"], answer["best"]["concurrency"]) == (4, 4)
    assert answer["baseline"]["concurrency"] == 2


@pytest.mark.parametrize(
    ("matrix", "flags", "words"),
    [
        (FEW, "", "--budget-s 30m"),
        ("[matrix]\nthreads = [1]\nbatch = [1]", "--budget-s 9", "one variant"),
        (FEW, "--budget-s 9 --goal goodput", "add --slo"),
        (FEW, "--budget-s 9 --goal cost", "--price-per-hour"),
        (FEW, "--budget-s 9 --goal n_requests", "neither more nor less"),
        (FEW, "--budget-s 9 --output-tokens 8,16", "one workload"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_launch(tokdyno, matrix, flags, words):
    write(tokdyno, matrix)
    tokdyno("tune", "s.toml", *flags.split()).refuses(2, words)
    assert not (tokdyno.home / "launches").exists()


def test_matrix_keys_are_fields(tokdyno):
    write(tokdyno, "[matrix]\nthreads = [2, 4]\nbatch = [2, 3]")
    result = tokdyno("run", "s.toml", "--min-window-s", 1).ends(0)
    assert {(cell["threads"], cell["batch"]) for cell in result.cells} == {
        (threads, batch) for threads in (2, 4) for batch in (2, 3)
    }
    ranked = [line for line in result.out.split("ariants")[1].splitlines() if line.startswith("  ")]
    assert "4" in ranked[1].split()[0] and "3" not in ranked[1].split()[0], result.out
    chosen = tokdyno("report", "run", "--where", "threads=4", "--format", "json").ends(0)
    assert [row["threads"] for row in json.loads(chosen.out)["rows"]] == [4, 4]
    assert "threads2" not in tokdyno("report", "run", "--where", "threads=4").out
    sides = ["--baseline", "threads=2", "--subject", "threads=4", "--pair-by", "batch"]
    compared = tokdyno("compare", "run", *sides, "--metric", "throughput_tok_s", "--format", "csv")
    assert len(compared.ends(0).out.splitlines()) == 1 + 2
    header = (result.folder / "cells.csv").read_text().splitlines()[0].split(",")
    assert {"threads", "batch"} <= set(header)


def test_a_variant_that_does_not_repeat_its_answers_is_out(tokdyno):
    variants = """
        [[variant]]\nname = "first"\nargs = ["--tpot-ms", "60"]
        [[variant]]\nname = "random"\nargs = ["--tpot-ms", "10", "--fault", "wrong-sometimes"]"""
    command = json.dumps([str(BUILD / "tokdyno"), "mock", "--port", "{port}"])
    study = f'[run]\nout = "run"\n{LOAD}\n[server]\ncommand = {command}\n{variants}'
    (tokdyno.home / "s.toml").write_text(study)
    assert outcomes(tune(tokdyno))["random"] == "answers unlike the first variant"

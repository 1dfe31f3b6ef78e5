"""The compatibility promises. Names may be added here, and are never removed or changed."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, read_lines
from scripted_server import refusal, steady

FIXTURES = ROOT / "tests" / "fixtures"
FORMATS = sorted(FIXTURES.glob("format-*"))


def pinned(section):
    """The names under a heading of interface.txt."""
    text = (FIXTURES / "interface.txt").read_text()
    return set(re.search(rf"^\[{section}\]\n([^\[]*)", text, re.M)[1].split())


def commands(tokdyno):
    return set(re.findall(r"^  ([a-z]+)  ", tokdyno("--help").ends(0).out, re.M))


def test_commands_and_their_flags(tokdyno):
    assert commands(tokdyno) == pinned("commands")
    for command in commands(tokdyno):
        shown = tokdyno(command, "--help").ends(0).out.split("\nExamples:")[0]
        columns = re.findall(r"^  (--\S+(?: --\S+)?)", shown.replace("[no-]", ""), re.M)
        assert set(re.findall(r"--[a-z0-9-]+", " ".join(columns))) == pinned(f"flags of {command}")


def test_study_keys_and_their_defaults(tokdyno, serve):
    flags = "--max-cells 1 --output-tokens 1 --concurrency 1 --requests 1 --power none --out run"
    study = tokdyno("run", "--url", serve().url, *flags.split()).ends(0).summary["study"]
    assert {f"--{key.replace('_', '-')}" for key in study} <= pinned("flags of run")
    assert set(study) == pinned("study keys")
    for default in pinned("defaults"):
        key, value = default.split("=")
        assert study[key] == json.loads(value)
    manual = (ROOT / "docs" / "studies.md").read_text()
    assert [key for key in study if f"`{key}`" not in manual] == []


def test_output_fields(tokdyno):
    result = tokdyno.run(tokdyno.mock(), "--power auto --min-window-s 0.5 --idle-seconds 0").ends(0)
    summary = result.summary
    assert (summary["format"], set(summary)) == (1, pinned("summary"))
    assert set(result.cell) == pinned("cell")
    assert set(summary["rows"][0]) == pinned("cell") | pinned("row")
    assert set(summary["rows"][0]["spread"]["throughput_tok_s"]) == pinned("spread")
    assert set(result.variant) == pinned("variant")
    assert set(result.requests[0]) == pinned("of its cell") | pinned("request")
    assert set(result.sensors[0]) == pinned("of its cell") | pinned("sensor")
    assert {path.name for path in result.folder.glob("[!.]*")} == pinned("run folder")
    with (result.folder / "cells.csv").open() as table:
        assert set(next(csv.reader(table))) == pinned("cell")


def test_the_fields_of_a_commands_energy(tokdyno):
    result = tokdyno("meter", "--power", "cmd:echo 9", "--format", "json", "--", "true").ends(0)
    assert set(json.loads(result.out)) == pinned("meter")


def test_exit_codes(tokdyno, serve):
    """130 is pinned where runs are interrupted."""
    server = serve(
        lambda request: [refusal(500, "no")] if request.tokens == 30 else steady(request)
    )
    codes = [
        tokdyno.run(server).code,
        tokdyno.run(server, "--output-tokens 30").code,
        tokdyno.run(server, "--no-such-flag").code,
        tokdyno.run(server, "--out /dev/null/run").code,
    ]
    assert codes == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "study",
    [path for path in sorted((ROOT / "examples").glob("*.toml")) if path.stem != "hypotheses"],
    ids=lambda path: path.name,
)
def test_the_examples_are_good_studies(tokdyno, study):
    assert "at least" in tokdyno("run", study, "--dry-run").ends(0).out


def assert_holds(new, old, where=""):
    """Everything in `old` is in `new`, unchanged; `new` may have more fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}.{key} is gone"
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old), where


@pytest.mark.parametrize("folder", FORMATS, ids=lambda path: path.name)
def test_a_stored_run_opens_whole(tokdyno, folder: Path):
    shutil.copytree(folder, tokdyno.home / "run")
    written = json.loads((folder / "summary.json").read_text())
    assert {cell["status"] for cell in written["cells"]} == {"ok", "failed", "refused"}
    for source in ("run/run.sqlite", "run/summary.json"):
        assert_holds(json.loads(tokdyno("report", source, "--format", "json").ends(0).out), written)
    assert (tokdyno.home / "run/run.sqlite").read_bytes() == (folder / "run.sqlite").read_bytes()


@pytest.mark.parametrize("folder", FORMATS, ids=lambda path: path.name)
def test_a_stored_run_goes_on(tokdyno, serve, folder: Path):
    shutil.copytree(folder, tokdyno.home / "run")
    written = json.loads((folder / "summary.json").read_text())
    server = serve(lambda request: steady(request, gap=0.01))
    result = tokdyno("run", "run/study.toml", "--url", server.url, "--out", "run").ends(0)
    kept = [cell for cell in written["cells"] if cell["status"] != "failed"]
    assert_holds(result.cells[:-1], kept)
    assert (result.cells[-1]["valid"], result.cells[-1]["attempt"]) == (True, 3)
    for name in ("requests.jsonl", "power.jsonl"):
        before = [line for line in read_lines(folder / name) if line["attempt"] == 1]
        assert_holds(read_lines(result.folder / name)[: len(before)], before)

"""No command overwrites its source, or a file that it did not write."""

import os
import shlex
import shutil

import pytest

from results import grid, save

METER = "meter --power 'cmd:echo 9' --out {} -- true"
BENCH = "bench serve --base-url URL --num-prompts 1 --random-input-len 40 --random-output-len 20"
WRITERS = [
    *(
        f"report a.json --format {kind} --out {{}}"
        for kind in ["table", "md", "csv", "json", "html"]
    ),
    "compare a.json b.json --out {}",
    "simulator --out {}",
    "predict --model llama-3.1-8b --hardware h100 --out {}",
    "probe --list --out {}",
    METER,
    BENCH + " --save-result --result-filename {}",
]


@pytest.fixture
def desk(tokdyno, serve):
    save(tokdyno, "a", grid(100, 200))
    save(tokdyno, "b", grid(110, 220))
    url = serve().url.removesuffix("/v1")
    return lambda command: tokdyno(*shlex.split(command.replace("URL", url)))


@pytest.mark.parametrize("command", WRITERS)
def test_only_our_own_unedited_file_is_replaced(tokdyno, desk, command):
    path = tokdyno.home / "file"
    (tokdyno.home / "link").symlink_to("file")
    path.write_text("mine")
    for name in ("file", "link"):
        desk(command.format(name)).refuses(2, name, "did not write")
    assert path.read_text() == "mine"

    path.write_text("")  # as mktemp leaves it
    for name in ("file", "link", "./bin/../file"):
        assert desk(command.format(name)).code <= 1
        assert path.read_text()
    path.write_text(path.read_text() + "my remark")
    desk(command.format("file")).refuses(2, "edited")


@pytest.mark.parametrize("name", ["rows.csv", "./rows.csv", "link", "hard", "bin/../rows.csv"])
def test_our_own_file_is_kept_while_it_is_a_source(tokdyno, desk, name):
    desk("report a.json --format csv --out rows.csv").ends(0)
    path = tokdyno.home / "rows.csv"
    before = path.read_text()
    (tokdyno.home / "link").symlink_to("rows.csv")
    os.link(path, tokdyno.home / "hard")
    for command in ("report rows.csv", "compare rows.csv b.json", "simulator rows.csv"):
        desk(f"{command} --out {name}").refuses(2, "sources")
    assert path.read_text() == before


def test_a_source_that_was_found_in_a_folder_is_kept(tokdyno, desk):
    (tokdyno.home / "all").mkdir()
    desk("report a.json --format csv --out all/rows.csv").ends(0)
    desk("report all --format md --out all/rows.csv").refuses(2, "sources")
    for _ in range(2):
        desk("report all --format md --out all/table.md").ends(0)


def test_a_report_does_not_replace_a_measurement(desk):
    desk(METER.format("energy.json")).ends(0)
    desk("report a.json --format json --out energy.json").refuses(2, "did not write")


def test_a_metered_commands_own_file_is_kept_and_the_result_is_printed(tokdyno, desk):
    result = desk("meter --power 'cmd:echo 9' --format json --out e -- sh -c 'echo mine > e'")
    assert (result.code, (tokdyno.home / "e").read_text()) == (2, "mine\n")
    assert "energy_j" in result.out


def test_a_report_replaces_the_runs_page_and_none_of_its_records(tokdyno, serve):
    tokdyno.run(serve()).ends(0)
    for name in ("run.sqlite", "summary.json", "cells.csv", "requests.jsonl"):
        tokdyno("report", "run", "--out", f"run/{name}", "--format", "csv").refuses(2, name)
    tokdyno("report", "run", "--format", "html", "--out", "run/report.html").ends(0)


def test_a_chart_in_the_way_stops_them_all(tokdyno, desk):
    command = "report a.json --format svg --out figures"
    desk(command).ends(0)
    *others, last = [
        tokdyno.home / line for line in desk(command).ends(0).out.split() if ".svg" in line
    ]
    for path in others:
        path.unlink()
    last.write_text("mine")
    desk(command).refuses(2, last.name)
    assert list(last.parent.iterdir()) == [last]


def test_a_site_keeps_a_download_that_is_its_source(tokdyno, desk):
    desk("report a.json --format site --out site").ends(0)
    path = next((tokdyno.home / "site").glob("*.csv"))
    desk(f"report {path} --format site --out site").refuses(2, path.name, "source")


@pytest.mark.parametrize(
    "name", ["cells.csv", "summary.json", "requests.jsonl", "power.jsonl", "report.html"]
)
def test_a_run_folder_replaces_only_its_own_exports(tokdyno, desk, serve, name):
    server, path = serve(), tokdyno.home / "run" / name
    path.parent.mkdir()
    path.write_text("mine")
    tokdyno.run(server).refuses(2, name, "--out")
    desk("merge a.json --out run").refuses(2, name)
    assert (server.requests, path.read_text()) == ([], "mine")

    path.unlink()
    tokdyno.run(server).ends(0)
    path.write_text("mine")
    tokdyno.run(server, "--repeats 2").refuses(2, name)
    desk("label run hardware=x").refuses(2, name)
    assert path.read_text() == "mine"


def test_exports_without_their_store_are_kept(tokdyno, serve):
    server = serve()
    (tokdyno.run(server).ends(0).folder / "run.sqlite").unlink()
    tokdyno.run(server).refuses(2, "summary.json")


def test_results_are_appended_to_vllms_and_to_nothing_else(tokdyno, desk):
    command = BENCH + " --save-result --append-result --result-filename {}"
    (tokdyno.home / "theirs.json").write_text('{"date": "20260101-000000", "backend": "vllm"}')
    assert desk(command.format("theirs.json")).code <= 1
    assert len((tokdyno.home / "theirs.json").read_text().splitlines()) == 2
    desk(command.format("a.json")).refuses(2, "a.json")


@pytest.mark.skipif(not shutil.which("mount"), reason="needs mount")
def test_a_file_system_without_extended_attributes(tokdyno, desk):
    (tokdyno.home / "ram").mkdir()
    twice = 'mount -t ramfs none ram && "$@" && "$@" && echo mine >> ram/t && ! "$@" && ls -A ram'
    tokdyno.unshare("mount")
    tokdyno.program[-1:-1] = ["sh", "-c", twice, "sh"]
    assert set(desk("report a.json --out ram/t").ends(0).out.split()) == {".t.tokdyno", "t"}


def test_a_foreign_file_under_the_name_of_the_event_log_is_kept(tokdyno, serve):
    (tokdyno.home / "run").mkdir()
    (tokdyno.home / "run/.events.jsonl").write_text("mine")
    assert (tokdyno.run(serve()).ends(0).folder / ".events.jsonl").read_text() == "mine"

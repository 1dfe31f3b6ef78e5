"""What a study would send or start is told first, and a stranger's run folder starts nothing."""

import pytest

from harness import BUILD, ONE_CELL

NOWHERE = "http://127.0.0.1:1"
TOKEN = {"TOKDYNO_METER_TOKEN": "hush-hush"}
LOGIN = {"TOKDYNO_REDFISH_LOGIN": "me:hush-hush"}


@pytest.mark.parametrize(
    ("flags", "env", "warning"),
    [
        ("--metrics-url http://me:hush@far.invalid", {}, "the URL's password"),
        ("--metrics-url http://far.invalid?key=hush", {}, "a credential in the URL's query"),
        ("--metrics-url http://far.invalid", {"OPENAI_API_KEY": "hush-hush"}, None),
        ("--power prometheus:http://far.invalid#a_watts", TOKEN, "TOKDYNO_METER_TOKEN"),
        ("--power prometheus:http://far.invalid", LOGIN, None),
        ("--power prometheus:https://far.invalid", TOKEN, None),
        ("--power prometheus:http://localhost", TOKEN, None),
        ("--power redfish:http://far.invalid", LOGIN, "TOKDYNO_REDFISH_LOGIN"),
        ("--power nvml --power redfish:http://me:hush@far.invalid", {}, "the URL's password"),
    ],
)
def test_a_meters_or_a_pages_credential_in_plain_text_is_warned_of(tokdyno, flags, env, warning):
    result = tokdyno.run(NOWHERE, f"{flags} --dry-run", env=env).ends(0)
    warnings = [line.split(";")[0] for line in result.err.splitlines() if "unencrypted" in line]
    assert warnings == ([f"note: {warning} travels unencrypted to far.invalid"] if warning else [])
    assert "hush" not in result.out + result.err


@pytest.mark.parametrize("flag", ["--url ", "--metrics-url ", "--power redfish:"])
@pytest.mark.parametrize("password", ["12/hush", "12?hush", "12#hush", "a@b/hush"])
def test_a_password_that_would_pass_for_a_path_is_refused(tokdyno, flag, password):
    result = tokdyno.run(NOWHERE, f"--dry-run {flag}http://me:{password}@127.0.0.1:1")
    assert "hush" not in result.refuses(2, "%2F").err


def test_a_bare_word_in_a_query_is_masked(tokdyno):
    result = tokdyno.run(f"{NOWHERE}/@team/v1?hush&a=b", "--dry-run").ends(0)
    assert result.line("base_url")[1] == f"{NOWHERE}/@team/v1?***&a=***"


@pytest.mark.parametrize("rest", ["", '[[variant]]\nname = "a"\n'])
def test_a_dry_run_names_a_meters_command_and_does_not_start_it(tokdyno, rest):
    study = f'[run]\nurl = "{NOWHERE}"\npower = ["nvml", "cmd:touch hush"]\n{rest}'
    (tokdyno.home / "s.toml").write_text(study)
    result = tokdyno("run", "s.toml", "--dry-run").ends(0)
    assert "power runs in sh: touch ... (read all of it at s.toml:3)" in result.out
    assert "hush" not in result.out
    assert not (tokdyno.home / "hush").exists()


def test_reading_a_run_folder_starts_nothing_that_its_study_names(tokdyno):
    tokdyno.install("sensor", "touch ran-sensor; while echo 50; do sleep 0.05; done")
    tokdyno.install("engine", f"touch ran-engine; exec '{BUILD}/tokdyno' mock --port $1")
    study = (
        '[run]\npower = "cmd:sensor"\nidle_seconds = 0\n[server]\ncommand = ["engine", "{port}"]\n'
    )
    (tokdyno.home / "s.toml").write_text(study)
    assert tokdyno("run", "s.toml", *ONE_CELL).cells
    (tokdyno.home / "s.toml").rename(tokdyno.home / "run" / "study.toml")
    (tokdyno.home / "ran-sensor").unlink()
    (tokdyno.home / "ran-engine").unlink()
    for line in ("report run", "report run --format html --out a.html", "merge run --out merged"):
        assert tokdyno(*line.split()).code in (0, 1)
    assert list(tokdyno.home.rglob("ran-*")) == []

"""What a study would send or start is told first, and a stranger's run folder starts nothing."""

import pytest

from harness import BUILD, ONE_CELL

NOWHERE = "http://127.0.0.1:1"
TOKEN = {"TOKDYNO_METER_TOKEN": "hush-hush"}
LOGIN = {"TOKDYNO_REDFISH_LOGIN": "me:hush-hush"}
FAR = "192.0.2.1"  # reserved for documentation; an address, so that no resolver is asked


def assert_warned(result, warning, host):
    warnings = [line.split(";")[0] for line in result.err.splitlines() if "unencrypted" in line]
    assert warnings == ([f"note: {warning} travels unencrypted to {host}"] if warning else [])
    assert "hush" not in result.out + result.err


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
    assert_warned(result, warning, "far.invalid")


@pytest.fixture
def cut_off(tokdyno):
    """The program in a network namespace that has no route, so that nothing can be sent."""
    tokdyno.unshare("net")
    return tokdyno


@pytest.mark.parametrize(
    "command", ["meter {} -- true", "meter {} --listen 0", "doctor {}", "probe {} --device host"]
)
@pytest.mark.parametrize(
    ("source", "env", "warning"),
    [
        (f"prometheus:http://{FAR}", TOKEN, "TOKDYNO_METER_TOKEN"),
        (f"redfish:http://me:hush@{FAR}", {}, "the URL's password"),
        (f"prometheus:https://{FAR}", TOKEN, None),
    ],
)
def test_an_instrument_warns_of_a_meters_credential(cut_off, command, source, env, warning):
    result = cut_off(*command.format(f"--power {source}").split(), env=env).ends(3)
    assert_warned(result, warning, FAR)


@pytest.mark.parametrize(("scheme", "warning"), [("http", "the API key"), ("https", None)])
def test_the_doctor_warns_of_a_servers_key(cut_off, scheme, warning):
    result = cut_off("doctor", "--url", f"{scheme}://{FAR}", env={"OPENAI_API_KEY": "hush-hush"})
    assert_warned(result.ends(3), warning, FAR)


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


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("./read-pdu", "./read-pdu"),
        ("curl -u me:hush URL | jq .w", "curl ... | jq ..."),
        ("PW=hush sudo tool -P 'a;hush' 2>&1 && rm x", "PW=... sudo tool ... && rm ..."),
        ("while echo 5; do sleep 1\ndone", "while echo ...; do sleep ...; done"),
        ('a "x\\";hush" b\\;hush; sudo -p hush c', "a ...; sudo ..."),
        ("a # x; hush", "a ... and perhaps other programs"),
        ("a <<END\nhush\nEND", "a ... and perhaps other programs"),
        ('a "$(b "x;hush")"', "a ... and perhaps other programs"),
        ("`hush`", "... and perhaps other programs"),
    ],
)
def test_a_dry_run_shows_each_program_of_a_meter_and_no_argument(tokdyno, command, shown):
    out = tokdyno.run(NOWHERE, "--dry-run", "--power", f"cmd:{command}").ends(0).out
    assert f"power runs in sh: {shown} (read" in out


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

"""Energy against stand-in sensors whose truth is known."""

import json
import shlex
import subprocess
import time

import pytest
from pytest import approx

from harness import get, standin, wait_for
from scripted_server import document, steady, when_measured
from sensor_outputs import moving_command

FIVE_SECONDS = "--min-window-s 5 --idle-seconds 0"


def fifth_of_a_second(request):
    return steady(request, ttft=0.01, gap=0.01)


def true_tok_per_j(device, cell):
    return cell["generated_tokens"] / device.joules(cell["t_start"], cell["t_end"])


def metered_seconds(cell):
    whole = cell["t_end"] - cell["t_start"]
    return whole if cell["wall_s"] >= 0.97 * whole else cell["wall_s"]


def measured_well(result, device, tolerance):
    cell = result.ends(0).cell
    assert cell["energy_valid"], cell["notes"]
    assert cell["tok_per_j"] == approx(true_tok_per_j(device, cell), rel=tolerance)
    assert cell["avg_power_w"] * metered_seconds(cell) == approx(cell["energy_j"], rel=1e-4)
    assert cell["j_per_token"] * cell["tok_per_j"] == approx(1)
    return cell


def test_a_counter_is_within_2_percent(tokdyno, serve, device):
    tokdyno.use_fake_nvml(device)
    server = serve(fifth_of_a_second, device=device)
    result = tokdyno.run(server, "--power nvml --min-window-s 5 --idle-seconds 2")
    cell = measured_well(result, device, 0.02)
    assert (cell["power_source"], cell["power_boundary"], cell["power_method"]) == (
        "nvml",
        "gpu",
        "counter",
    )
    assert cell["sampled_power_w"] == approx(cell["avg_power_w"], rel=0.08)
    assert (cell["hardware"], cell["devices"]) == ("Fake GPU", 1)
    assert cell["sensor_period_s"] == approx(0.1, rel=0.25)
    idle = result.variant["idle_power_w"]
    assert idle == approx(device.idle_w, rel=0.05)
    above_idle = cell["energy_j"] - idle * metered_seconds(cell)
    assert cell["marginal_j_per_token"] == approx(above_idle / cell["generated_tokens"], rel=1e-4)


@pytest.mark.parametrize("quirk", ["no-counter", "stuck-counter"])
def test_nvml_falls_back_on_its_power_readings(tokdyno, serve, device, quirk):
    tokdyno.use_fake_nvml(device, quirks=quirk)
    result = tokdyno.run(serve(fifth_of_a_second, device=device), f"--power nvml {FIVE_SECONDS}")
    assert measured_well(result, device, 0.03)["power_method"] == "samples"
    assert ("does not move" in result.err) == (quirk == "stuck-counter")


@pytest.mark.parametrize("flags", ["--min-window-s 5", "--min-window-s 20 --warmup 0"])
def test_one_second_means_from_a_command_on_short_batches(tokdyno, serve, device, flags):
    server = serve(fifth_of_a_second, device=device)
    command = standin("print_watts.py", device.log, 1)
    result = tokdyno.run(server, f"{flags} --idle-seconds 0 --power", f"cmd:{command}")
    cell = measured_well(result, device, 0.03)
    assert (
        abs(cell["tok_per_j"] / true_tok_per_j(device, cell) - 1) * 100 <= cell["energy_error_pct"]
    )
    assert cell["n_batches"] >= 15


def test_a_command_that_prints_once_is_run_again_and_again(tokdyno, serve):
    result = tokdyno.run(serve(), "--min-window-s 2 --idle-seconds 0 --power 'cmd:echo 120.5 W'")
    assert result.ends(0).cell["avg_power_w"] == approx(120.5)


def test_powermetrics_is_launched(tokdyno, serve, device):
    tokdyno.install("powermetrics", f'exec {standin("powermetrics.py", device.log)} "$@"')
    result = tokdyno.run(
        serve(fifth_of_a_second, device=device), f"--power powermetrics {FIVE_SECONDS}"
    )
    assert measured_well(result, device, 0.02)["power_boundary"] == "soc"


MODLEARN_STUDY = """[run]
name = "laptop-pilot"
base_url = "{url}/v1"
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
engine = "max"
engine_version = "26.6.0"
hardware = "Apple M4 Pro"
devices = 1
dtype = "bfloat16"
power = "powermetrics"
min_window_s = 5.0
powermetrics_file = "power.plist"
"""


def test_a_modlearn_study_with_its_powermetrics_file_runs_unchanged(tokdyno, serve, device):
    models = {"data": [{"id": "HuggingFaceTB/SmolLM2-135M-Instruct"}]}
    server = serve(fifth_of_a_second, device=device, pages={"/v1/models": models})
    (tokdyno.home / "pilot.toml").write_text(MODLEARN_STUDY.format(url=server.url))
    plist = tokdyno.home / "power.plist"
    flags = ("--samplers", "gpu_power", "-i", 1000, "-f", "plist", "-o", plist)
    with subprocess.Popen(shlex.split(standin("powermetrics.py", device.log, *flags))) as writer:
        try:
            wait_for(plist.exists)
            flags = "--output-tokens 20 --concurrency 1 --repeats 1 --idle-seconds 2"
            result = tokdyno("run", "pilot.toml", *flags.split())
        finally:
            writer.kill()
    result.folder = tokdyno.home / "results" / "laptop-pilot"
    cell = measured_well(result, device, 0.03)
    assert (cell["engine"], cell["quant"], cell["hardware"]) == ("max", "bfloat16", "Apple M4 Pro")
    assert (cell["power_boundary"], cell["origin"]) == ("gpu", "measured")
    assert result.variant["idle_power_w"] == approx(device.idle_w, rel=0.05)


@pytest.mark.parametrize(
    ("sensor", "period", "tolerance"),
    [("counter", 0.1, 0.02), ("mean", 1, 0.03), ("instant", 1, 0.1)],
)
def test_each_of_the_mocks_sensors(tokdyno, sensor, period, tolerance):
    url = tokdyno.mock(
        f"--sensor {sensor} --sensor-period-s {period} --ttft-ms 10 --tpot-ms 10 --per-user-w 0"
    )
    cell = tokdyno.run(url, f"--power auto {FIVE_SECONDS}").ends(0).cell
    truth = json.loads(get(f"{url}/truth?from={cell['t_start']}&until={cell['t_end']}"))
    assert cell["origin"] == "simulated"
    # An instant sample can fall between two batches, which the error bar then has to cover.
    is_too_unsure = sensor == "instant" and cell["energy_error_pct"] > 20
    assert cell["energy_valid"] != is_too_unsure, cell["notes"]
    assert cell["energy_j"] == approx(
        truth["energy_j"],
        rel=max(tolerance, cell["energy_error_pct"] / 100 * (sensor == "instant")),
    )


def test_a_short_window_is_biased_and_flagged(tokdyno, serve, device):
    command = standin("print_watts.py", device.log, 1)
    server = serve(fifth_of_a_second, device=device)
    result = tokdyno.run(
        server, "--min-window-s 0 --idle-seconds 0 --no-check-answers --power", f"cmd:{command}"
    ).ends(0)
    cell, (row,) = result.cell, result.summary["rows"]
    assert cell["tok_per_j"] > 1.5 * true_tok_per_j(device, cell)
    assert (cell["flags"], cell["valid"], cell["energy_valid"]) == (["short_window"], True, False)
    assert row["tok_per_j"] is None
    assert row["throughput_tok_s"] == cell["throughput_tok_s"]


def test_the_window_grows_to_five_sensor_periods_unless_it_is_set(tokdyno):
    url = tokdyno.mock("--ttft-ms 500 --sensor mean --sensor-period-s 0.8")
    flags = "--preset quick --output-tokens 20 --concurrency 1 --idle-seconds 0 --out run"
    cell = tokdyno("run", "--url", url, *flags.split()).ends(0).cell
    assert cell["t_end"] - cell["t_start"] >= 4
    assert cell["energy_valid"]


def test_no_meter_means_null_energy(tokdyno, serve):
    result = tokdyno.run(serve()).ends(0)
    unknown = (
        "energy_valid",
        "energy_j",
        "avg_power_w",
        "tok_per_j",
        "power_source",
        "cost_per_mtok",
    )
    assert [result.cell[name] for name in unknown] == [None] * len(unknown)
    assert result.variant["idle_power_w"] is None


def test_cost_and_carbon(tokdyno, serve):
    prices = "--price-per-hour 2 --price-per-kwh 0.3 --co2-g-per-kwh 400"
    cell = tokdyno.run(
        serve(), f"{prices} --min-window-s 2 --idle-seconds 0 --power", moving_command(360)
    ).cell
    kwh_per_mtok = cell["j_per_token"] * 1e6 / 3.6e6
    assert cell["co2_g_per_mtok"] == approx(400 * kwh_per_mtok)
    assert cell["cost_per_mtok"] == approx(
        2 * 1e6 / cell["throughput_tok_s"] / 3600 + 0.3 * kwh_per_mtok
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            "--power powermetrics --powermetrics-file absent.plist",
            ["absent.plist", "sudo powermetrics"],
        ),
        ("--power 'cmd:cat absent'", ["status 1", "No such file"]),
        ("--power 'cmd:echo N/A'", ["watts"]),
        (r"""--power 'cmd:printf "300\n100\n"'""", ["several lines", "add them up"]),
        ("--power nvml", ["Driver Not Loaded", "nvidia-smi"]),
    ],
)
def test_a_missing_meter_stops_the_run_before_any_load(tokdyno, serve, device, flags, words):
    tokdyno.use_fake_nvml(device, quirks="no-driver")
    server = serve()
    tokdyno.run(server, flags).refuses(3, *words)
    assert server.measured == []
    assert not (tokdyno.home / "run").exists()


@pytest.mark.parametrize("mishap", ["exit 1", "echo garbage", "echo -5", "sleep 600"])
def test_a_meter_mishap_costs_one_cells_energy(tokdyno, serve, mishap):
    trigger = tokdyno.home / "trigger"

    def strike_once(request):
        if len(server.measured) == 3:
            trigger.touch()
        return steady(request, gap=0.01)

    server = serve(when_measured(strike_once))
    command = (
        "while :; do echo 100.0000000$((i=1-i)); sleep 0.05; "
        f"if rm trigger 2>/dev/null; then {mishap}; fi; done"
    )
    first, second = (
        tokdyno.run(
            server,
            "--repeats 2 --min-window-s 2 --idle-seconds 0 --warmup 0 --power",
            f"cmd:{command}",
        )
        .ends(0)
        .cells
    )
    assert (first["valid"], first["energy_valid"], first["flags"]) == (True, False, ["meter_fault"])
    assert first["avg_power_w"] is None
    assert (second["energy_valid"], second["avg_power_w"]) == (True, approx(100))


def test_a_frozen_counter_is_unknown_not_zero(tokdyno):
    url = tokdyno.mock("--fault frozen-counter")
    cell = tokdyno.run(url, "--power auto --min-window-s 1 --idle-seconds 0").ends(0).cell
    assert (cell["valid"], cell["energy_valid"], cell["energy_j"]) == (True, False, None)
    assert "froze" in cell["notes"]


@pytest.mark.parametrize("is_relayed", [False, True])
def test_readings_that_are_held_up_under_load_void_a_short_window(tokdyno, serve, is_relayed):
    def page(_):
        text = f"rack_joules_total {100 * time.monotonic()}\n"
        time.sleep(0.4 if server.measured else 0)
        return document(200, text.encode())

    server = serve(lambda request: steady(request, gap=0.025), pages={"/meter": page})
    power = f"prometheus:{server.url}/meter#rack_joules_total"
    if is_relayed:
        agent = tokdyno.start("meter", "--listen", 0, "--power", power)
        power = f"prometheus:{agent.stdout.readline().strip()}"
    cell = tokdyno.run(server, "--idle-seconds 1 --power", power).ends(0).cell
    assert not cell["energy_valid"] and "meter_fault" in cell["flags"]
    assert "readings were held up" in str(cell["notes"])
    assert cell["avg_power_w"] * (1 - cell["energy_error_pct"] / 100) < 100
    assert cell["avg_power_w"] * (1 + cell["energy_error_pct"] / 100) > 100


def test_a_constant_zero_is_unknown(tokdyno, serve):
    result = tokdyno.run(serve(), "--min-window-s 1 --idle-seconds 0.5 --power 'cmd:echo 0'").ends(
        0
    )
    assert "meter_fault" in result.cell["flags"]
    assert (result.cell["avg_power_w"], result.variant["idle_power_w"]) == (None, None)


def test_a_counter_and_a_gauge_that_disagree_are_flagged(tokdyno, serve, device):
    tokdyno.use_fake_nvml(device, quirks="high-gauge")
    cell = (
        tokdyno.run(serve(fifth_of_a_second, device=device), f"--power nvml {FIVE_SECONDS}")
        .ends(0)
        .cell
    )
    assert (cell["flags"], cell["energy_valid"]) == (["meter_fault"], False)
    assert "power readings give" in cell["notes"]


def held_open(device, work_s, held_s):
    """A gateway holds each stream open after its last token, and the device idles meanwhile."""

    def script(request):
        *output, end = steady(request, ttft=work_s / 20, gap=work_s / 20)
        device.set_busy(True)
        yield from output
        device.set_busy(False)
        yield from (held_s, end)

    return when_measured(script)


@pytest.mark.parametrize(("work_s", "held_s"), [(1, 0.6), (0.15, 0.012)], ids=["long", "brief"])
def test_tokens_a_joule_and_throughput_cover_the_same_time(tokdyno, serve, device, work_s, held_s):
    tokdyno.use_fake_nvml(device)
    server = serve(held_open(device, work_s, held_s))
    cell = tokdyno.run(server, "--min-window-s 3 --idle-seconds 1 --power nvml").ends(0).cell
    assert cell["energy_valid"], cell["notes"]
    assert cell["avg_power_w"] == approx(device.busy_w, rel=0.03)
    assert cell["tok_per_j"] == approx(cell["throughput_tok_s"] / cell["avg_power_w"])


def test_idle_time_that_the_sensor_cannot_leave_out_voids_the_energy(tokdyno, serve, device):
    tokdyno.use_fake_nvml(device)
    server = serve(held_open(device, 0.1, 0.2))
    cell = tokdyno.run(server, "--min-window-s 2 --idle-seconds 0 --power nvml").ends(0).cell
    assert (cell["flags"], cell["valid"], cell["energy_valid"]) == (["idle_in_window"], True, False)
    assert cell["energy_j"] == approx(device.joules(cell["t_start"], cell["t_end"]), rel=0.1)


def test_energy_above_idle_is_unknown_where_the_meter_shows_none(tokdyno, serve, device):
    tokdyno.use_fake_nvml(device, serving=9)
    result = tokdyno.run(serve(), "--min-window-s 0.8 --idle-seconds 1 --power nvml")
    assert result.variant["idle_power_w"] == approx(result.cell["avg_power_w"], rel=0.1)
    assert result.cell["marginal_j_per_token"] is None


def test_energy_above_idle_has_the_error_of_both_readings(tokdyno):
    header = "repeat,avg_power_w,j_per_token,marginal_j_per_token,idle_power_error_w\n"
    table = tokdyno.home / "table.csv"
    table.write_text(header + "".join(f"{i},200,4,1,10\n" for i in range(3)))
    (row,) = json.loads(tokdyno("report", table, "--format", "json").ends(0).out)["rows"]
    spread = row["spread"]["marginal_j_per_token"]
    assert (spread["ci_low"], spread["ci_high"]) == approx((0.8, 1.2))


def test_a_rows_interval_holds_the_meters_error(tokdyno):
    url = tokdyno.mock("--ttft-ms 10 --tpot-ms 10")
    flags = "--power auto --min-window-s 0.5 --idle-seconds 0 --repeats 4"
    result = tokdyno.run(url, flags).ends(0)
    (row,) = result.summary["rows"]
    error = max(cell["energy_error_pct"] for cell in result.cells if cell["energy_valid"]) / 100
    assert error > 0.005
    for name in ("tok_per_j", "j_per_token", "avg_power_w"):
        assert row["spread"][name]["ci_low"] <= row[name] * (1 - error)
        assert row["spread"][name]["ci_high"] >= row[name] * (1 + error)

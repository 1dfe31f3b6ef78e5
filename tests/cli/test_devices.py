"""Which devices are metered, and what is known of them: NVML and Prometheus exporters."""

import os
import time

import pytest
from pytest import approx

from scripted_server import document, steady, when_measured

BRIEF = "--min-window-s 2 --idle-seconds 0"
NEIGHBOUR_W = 30


@pytest.fixture
def server(serve, device):
    return serve(lambda request: steady(request, gap=0.01), device=device)


def true_watts(device, cell):
    return device.joules(cell["t_start"], cell["t_end"]) / (cell["t_end"] - cell["t_start"])


def metered(result):
    return [sensor["sensor"] for sensor in result.sensors]


@pytest.mark.parametrize(
    ("spec", "quirks"), [("nvml:2", ""), ("nvml:GPU-2000", ""), ("nvml:MIG-slice", "mig")]
)
def test_a_gpu_is_chosen_by_index_uuid_or_mig_slice(tokdyno, server, device, spec, quirks):
    tokdyno.use_fake_nvml(device, gpus=4, serving=2, quirks=quirks)
    result = tokdyno.run(server, f"{BRIEF} --power {spec}").ends(0)
    cell = result.cell
    assert (metered(result), cell["energy_valid"]) == (["GPU-2000-fake"], True)
    assert cell["avg_power_w"] == approx(true_watts(device, cell), rel=0.03)
    assert (cell["temperature_max_c"], cell["clock_mean_mhz"], cell["peak_memory_gb"]) == (
        63,
        1980,
        12,
    )
    assert ("whole GPU" in result.err) == bool(quirks)


def test_a_gpu_that_is_not_there(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, gpus=2)
    tokdyno.run(server, "--power nvml:0,5").refuses(3, "5 names none", "nvidia-smi -L")
    tokdyno.run(server, "--power nvml:first").refuses(2, "first", "nvml:0,1")


def test_devices_add_up_and_each_keeps_its_share_and_trace(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, gpus=2)
    result = tokdyno.run(server, f"{BRIEF} --power nvml --power nvml:0 --power 'cmd:echo 7'").ends(
        0
    )
    serving, neighbour, again, command = result.sensors
    assert [sensor["counted"] for sensor in result.sensors] == [True, True, False, True]
    assert neighbour["avg_power_w"] == approx(NEIGHBOUR_W, rel=0.03)
    assert result.cell["energy_j"] == approx(
        serving["energy_j"] + neighbour["energy_j"] + command["energy_j"]
    )
    assert again["energy_j"] == approx(serving["energy_j"], rel=0.03)
    assert sorted(watts for _, watts in serving["trace"])[len(serving["trace"]) // 2] == approx(
        device.busy_w, rel=0.2
    )


def test_a_superchips_counter_and_gauge_are_both_the_modules(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, quirks="module")
    cell = tokdyno.run(server, f"{BRIEF} --power nvml").ends(0).cell
    assert (cell["power_boundary"], cell["energy_valid"]) == ("module", True)
    assert cell["sampled_power_w"] > device.busy_w


@pytest.mark.parametrize("pid", [os.getpid, lambda: 0], ids=["by process", "by trial"])
def test_auto_meters_the_gpu_that_serves_and_not_its_neighbours(tokdyno, server, device, pid):
    tokdyno.use_fake_nvml(device, gpus=4, serving=1, pid=pid())
    result = tokdyno.run(server, f"{BRIEF} --power auto --sysfs bin").ends(0)
    assert (metered(result), result.cell["devices"], result.cell["energy_valid"]) == (
        ["GPU-1000-fake"],
        1,
        True,
    )
    assert "auto meters nvml GPU-1000-fake Fake GPU (gpu); left out 3" in result.err


def test_auto_with_nothing_to_read_says_so(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, quirks="no-driver")
    result = tokdyno.run(server, "--power auto --sysfs bin").ends(0)
    assert "no power meter was found" in result.err
    assert result.cell["energy_valid"] is None


@pytest.mark.parametrize(
    ("flags", "pid", "words"),
    [
        ("--power nvml:0", os.getpid, "also uses GPU-1000"),
        ("--power nvml", os.getpid, "does not use it"),
        ("--power nvml:0", lambda: 0, "did no work"),
        ("--power nvml:1 --devices 2", lambda: 0, "2 devices"),
        ("--power nvml:1 --nodes 2", lambda: 0, "2 nodes"),
    ],
)
def test_metering_other_devices_than_those_that_serve_is_flagged(
    tokdyno, server, device, flags, pid, words
):
    tokdyno.use_fake_nvml(device, gpus=2, serving=1, pid=pid())
    cell = tokdyno.run(server, f"{BRIEF} {flags}").ends(0).cell
    assert (cell["flags"], cell["valid"], cell["energy_valid"]) == (["meter_scope"], True, False)
    assert words in cell["notes"]


def test_slowing_for_heat_is_a_warning(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, quirks="hot")
    cell = tokdyno.run(server, f"{BRIEF} --power nvml").ends(0).cell
    assert (cell["flags"], cell["valid"], cell["energy_valid"]) == (["throttled"], True, True)
    assert cell["bottleneck"] == "throttle" and "cooling" in cell["bottleneck_note"]


@pytest.mark.parametrize("mishap", ["lost", "hang", "wedge"])
def test_a_driver_that_fails_for_a_while_costs_one_cells_energy(tokdyno, serve, device, mishap):
    quirks = device.log.with_suffix(".log.quirks")

    def script(request):
        if len(server.measured) == 1:
            quirks.write_text(mishap)
            yield 2.5
            quirks.unlink()
        yield from steady(request, gap=0.01)

    tokdyno.use_fake_nvml(device)
    server = serve(when_measured(script), device=device)
    first, second = tokdyno.run(server, f"{BRIEF} --power nvml --repeats 2").ends(0).cells
    assert (first["valid"], first["flags"], second["energy_valid"]) == (True, ["meter_fault"], True)


def exporter(serve, page):
    server = serve(pages={"/metrics": lambda _: document(200, page().encode())})
    return f"prometheus:{server.url}/metrics"


def test_dcgm_exporter_is_read_at_its_real_period_and_mig_slices_once(
    tokdyno, serve, server, device
):
    def page():
        updated = time.time() // 0.5 * 0.5
        millijoules = round(device.joules(0, updated) * 1e3)
        name = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
        return "".join(
            f'{name}{{gpu="0",UUID="GPU-a",modelName="H100",GPU_I_ID="{n}"}} {millijoules}\n'
            for n in (1, 2)
        )

    cell = (
        tokdyno.run(server, "--min-window-s 4 --idle-seconds 0 --power", exporter(serve, page))
        .ends(0)
        .cell
    )
    assert (cell["hardware"], cell["devices"], cell["energy_valid"]) == ("H100", 1, True)
    assert cell["sensor_period_s"] == approx(0.5, rel=0.25)
    assert cell["avg_power_w"] == approx(true_watts(device, cell), rel=0.02)


def test_node_exporters_rapl_wraps_and_its_inner_domains_are_left_out(
    tokdyno, serve, server, device
):
    def page():
        joules = device.total_joules()
        return (
            f'node_rapl_package_joules_total{{index="0",path="intel-rapl:0"}} {joules % 300}\n'
            f'node_rapl_package_joules_total{{index="0",path="intel-rapl-mmio:0"}} {joules % 300}\n'
            f'node_rapl_core_joules_total{{index="0",path="intel-rapl:0:0"}} {joules / 2}\n'
        )

    cell = (
        tokdyno.run(server, "--min-window-s 4 --idle-seconds 0 --power", exporter(serve, page))
        .ends(0)
        .cell
    )
    assert (cell["power_boundary"], cell["energy_valid"]) == ("cpu", True)
    assert cell["avg_power_w"] == approx(true_watts(device, cell), rel=0.03)


def test_a_named_series(tokdyno, serve, server):
    spec = exporter(
        serve, lambda: 'pdu_milliwatts{outlet="1"} 5000\npdu_milliwatts{outlet="2"} 70000\n'
    )
    tokdyno.run(server, "--power", spec).refuses(3, "no matching series")
    tokdyno.run(server, "--power", f"{spec}#pdu_load").refuses(2, "unit")
    result = tokdyno.run(server, f"{BRIEF} --power", f'{spec}#pdu_milliwatts{{outlet="2"}}').ends(0)
    assert result.cell["avg_power_w"] == approx(70)


def test_a_simulated_sensor_makes_a_real_servers_cells_simulated(tokdyno, server):
    cell = tokdyno.run(server, f"{BRIEF} --power prometheus:{tokdyno.mock()}").cell
    assert cell["origin"] == "simulated"


def test_node_exporters_mirrored_dies_and_dead_zones_are_left_out(tokdyno, serve, server):
    def page():
        joules = time.monotonic() * 100
        return (
            'node_rapl_dram_joules_total{index="0",path="intel-rapl:0:0"} 0\n'
            f'node_rapl_package_0_die_0_joules_total{{path="intel-rapl:0"}} {joules}\n'
            # A scrape that was held up must not make a second sensor of it.
            f'node_rapl_package_0_die_1_joules_total{{path="intel-rapl:1"}} '
            f"{joules + 90 * bool(server.measured)}\n"
        )

    cell = tokdyno.run(server, f"{BRIEF} --power", exporter(serve, page)).cell
    assert (cell["avg_power_w"], cell["power_boundary"]) == (approx(100, rel=0.2), "cpu")


def test_node_exporters_cards_add_up_and_its_other_chips_do_not(tokdyno, serve, server):
    def page(*drivers):
        return lambda: "".join(
            f'node_hwmon_chip_names{{chip="0000:0{n}:00_0",chip_name="{driver}"}} 1\n'
            f'node_hwmon_power_watt{{chip="0000:0{n}:00_0",sensor="power1"}} 100\n'
            for n, driver in enumerate(drivers)
        )

    tokdyno.run(server, "--power", exporter(serve, page("power_meter", "power_meter"))).refuses(
        3, "name one"
    )
    spec = exporter(serve, page("power_meter", "amdgpu", "zenpower", "amdgpu"))
    cell = tokdyno.run(server, f"{BRIEF} --power {spec}").cell
    assert (cell["avg_power_w"], cell["flags"]) == (approx(200), ["steady_reading"])


def test_a_counter_in_watt_seconds_is_no_gauge(tokdyno, serve, server):
    spec = exporter(serve, lambda: f"pdu_watt_seconds_total {time.monotonic() * 100}\n")
    tokdyno.run(server, "--power", f"{spec}#pdu_watts_total").refuses(2, "unit")
    cell = tokdyno.run(server, f"{BRIEF} --power {spec}#pdu_watt_seconds_total").cell
    assert cell["avg_power_w"] == approx(100, rel=0.05)


def test_a_sensor_that_appears_late_is_not_silently_left_out(tokdyno, serve, server):
    def page():
        return "".join(
            f'DCGM_FI_DEV_POWER_USAGE{{UUID="GPU-{n}"}} 90\n'
            for n in range(1 + bool(server.measured))
        )

    cell = tokdyno.run(server, f"{BRIEF} --power", exporter(serve, page)).cell
    assert (cell["flags"], "GPU-1 appeared" in cell["notes"]) == (["meter_scope"], True)


@pytest.mark.parametrize(
    ("host", "watts"), [("elsewhere", 230), (os.uname().nodename, 30)], ids=["other", "same"]
)
def test_boundaries_overlap_only_within_a_host(tokdyno, serve, server, device, host, watts):
    tokdyno.use_fake_nvml(device, serving=9)
    spec = exporter(
        serve, lambda: f'tokdyno_power_watts{{sensor="{host}/ipmi",boundary="system"}} 200\n'
    )
    cell = tokdyno.run(server, f"{BRIEF} --power nvml --power {spec}").cell
    assert cell["avg_power_w"] == approx(watts, rel=0.03)


def test_a_frozen_counter_beside_a_reading_that_never_moves_is_a_fault(tokdyno, server, device):
    tokdyno.use_fake_nvml(device, serving=9, quirks="stuck-counter")
    cell = tokdyno.run(server, f"{BRIEF} --power nvml").cell
    assert ("meter_fault" in cell["flags"], cell["energy_valid"]) == (True, False)


def test_auto_keeps_a_gpu_that_was_busy_already(tokdyno, serve, device):
    device.set_busy(True)
    tokdyno.use_fake_nvml(device, gpus=2, serving=1)
    result = tokdyno.run(serve(), f"{BRIEF} --power auto --sysfs bin")
    assert (metered(result), result.cell["flags"]) == (["GPU-1000-fake"], ["meter_scope"])

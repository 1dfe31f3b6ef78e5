"""The agent against the real Prometheus programs, which `./dev engine-test` provides."""

import contextlib
import json
import os
import socket
import subprocess
import time

import pytest

from harness import get, wait_for


def program(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is unset; use ./dev engine-test")


def start_agent(tokdyno, **options):
    """With a counter and a gauge."""
    flags = ("--power", f"prometheus:{tokdyno.mock()}", "--power", "cmd:echo 120.5")
    return tokdyno.start("meter", "--listen", 0, *flags, **options).stdout.readline().strip()


def test_promtool_accepts_the_page(tokdyno):
    command = [program("PROMTOOL"), "check", "metrics"]
    page = get(start_agent(tokdyno))
    assert "tokdyno_energy_joules_total{" in page
    check = subprocess.run(command, input=page, text=True, capture_output=True, timeout=60)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_a_prometheus_server_scrapes_the_agent_with_its_token(tokdyno):
    prometheus, token = program("PROMETHEUS"), "a-long-enough-token"
    agent = start_agent(tokdyno, env={"TOKDYNO_METER_TOKEN": token})
    job = {
        "job_name": "tokdyno",
        "scrape_interval": "1s",
        "authorization": {"credentials": token},
        "static_configs": [{"targets": [agent.split("/")[2]]}],
    }
    (tokdyno.home / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=config.yml", "--storage.tsdb.path=db", "--web.listen-address", address]

    def scraped():
        time.sleep(0.2)
        assert server.poll() is None
        with contextlib.suppress(OSError):
            reply = get(f"http://{address}/api/v1/query?query=tokdyno_power_watts")
            return json.loads(reply)["data"]["result"]

    with subprocess.Popen([prometheus, *flags], cwd=tokdyno.home) as server:
        try:
            (series,) = wait_for(scraped)
        finally:
            server.terminate()
    assert float(series["value"][1]) == 120.5
    assert series["metric"]["sensor"].startswith(f"{socket.gethostname()}/")

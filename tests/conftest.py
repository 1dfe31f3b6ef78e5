import fcntl
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

from campaigns import Campaign  # noqa: E402
from device import Device  # noqa: E402
from harness import Tokdyno  # noqa: E402
from scripted_server import ScriptedServer  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Names a starved cell behind a failure, whatever the assertion's own message says."""
    try:
        return (yield)
    except Exception as failure:
        program = item.funcargs.get("tokdyno")
        if program and program.was_starved:
            raise AssertionError(f"client_bound or held up, and then: {failure}") from failure
        raise


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test that was starved twice runs alone, since its neighbours may be the cause."""
    if not hasattr(request.config, "workerinput"):
        yield
        return
    shared = tmp_path_factory.getbasetemp().parent
    alone = getattr(request.node, "execution_count", 1) > 2
    with open(shared / "running.lock", "w") as running:
        # Whoever waits to be alone holds the door, or new tests would keep passing it.
        with open(shared / "door.lock", "w") as door:
            fcntl.flock(door, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def tokdyno(tmp_path):
    program = Tokdyno(tmp_path)
    yield program
    program.stop_all()


@pytest.fixture
def serve():
    """Starts scripted servers, and stops them after the test."""
    servers = []

    def start(*arguments, **options):
        servers.append(ScriptedServer(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        assert server.faults == []


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "device.log")


@pytest.fixture
def campaign(tokdyno):
    campaign = Campaign(tokdyno)
    yield campaign
    survivors = campaign.survivors
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    assert survivors == []

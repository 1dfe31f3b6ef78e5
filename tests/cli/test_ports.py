"""Source addresses, and the limits on local ports and open files."""

import collections
import ctypes
import fcntl
import os
import re
import resource
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, wait_for
from scripted_server import steady

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")

NEW_USER_AND_NETWORK, SET_INTERFACE_FLAGS, UP = 0x50000000, 0x8914, 1
PORTS = 64
SLOW_MOCK = "--slots 1000 --ttft-ms 500 --tpot-ms 1 --tpot-per-user-ms 0"


def enter_a_network_with_few_ports():
    """For the child alone: a namespace of its own, which has nothing but loopback."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(NEW_USER_AND_NETWORK):
        raise OSError
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    Path("/proc/sys/net/ipv4/ip_local_port_range").write_text(f"40000 {40000 + PORTS - 1}")


@pytest.fixture
def with_few_ports(campaign):
    try:
        subprocess.run(["true"], preexec_fn=enter_a_network_with_few_ports, check=True)
    except subprocess.SubprocessError:
        pytest.skip("this machine allows no network namespace")
    command = [str(BUILD / "tokdyno"), "mock", "--port", "8000", *SLOW_MOCK.split()]
    campaign.write(run='base_url = "http://127.0.0.1:8000"', command=command)
    return lambda flags: campaign.tokdyno(
        *f"run s.toml --output-tokens 4 --repeats 1 --warmup 0 {flags}".split(),
        preexec_fn=enter_a_network_with_few_ports,
    )


@pytest.mark.parametrize(
    "flags", ["", "--source-addresses 127.0.0.2,127.0.0.3,127.0.0.4,127.0.0.5"]
)
def test_more_streams_than_one_address_has_ports(with_few_ports, flags):
    cell = with_few_ports(f"--concurrency {3 * PORTS} {flags}").cell
    assert (cell["n_requests"], cell["n_errors"]) == (3 * PORTS, 0)


def test_too_few_ports_are_found_before_the_server_starts(with_few_ports):
    result = with_few_ports(f"--concurrency {3 * PORTS} --source-addresses 127.0.0.2,127.0.0.3")
    result.refuses(3, f"the {2 * PORTS} of 2 source addresses", "name 3 or more", "sysctl")
    assert not result.folder.exists()


def test_an_address_of_another_machine_is_refused(with_few_ports):
    with_few_ports("--source-addresses 192.0.2.1").refuses(2, "not an address of this machine")


def test_the_files_of_reader_threads_are_counted(tokdyno, serve):
    def run(limit):
        def lower():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        return tokdyno.run(server, "--concurrency 16 --threads 16", preexec_fn=lower)

    server = serve()
    complaint = run(100).refuses(3, "limit is 100", "ulimit").err
    assert server.requests == []
    assert run(int(re.search(r"needs (\d+) open files", complaint)[1])).cell["n_errors"] == 0


def test_connections_take_the_addresses_in_turn(tokdyno, serve):
    server = serve()
    tokdyno.run(server, "--concurrency 12 --warmup 0 --source-addresses 127.0.0.2,127.0.0.3")
    counts = collections.Counter(request.source for request in server.measured)
    assert set(counts) == {"127.0.0.2", "127.0.0.3"}
    assert min(counts.values()) >= 4


def test_a_small_load_keeps_the_usual_address(tokdyno, serve):
    server = serve()
    tokdyno.run(server, "--concurrency 12")
    assert {request.source for request in server.requests} == {"127.0.0.1"}


@pytest.mark.parametrize("address", ["localhost", "0.0.0.0", "127.0.0.2:80", "127.0.0.0/8"])
def test_a_source_is_one_address(tokdyno, serve, address):
    result = tokdyno.run(serve(), f"--source-addresses {address} --dry-run")
    result.refuses(2, "--source-addresses", "not one IP address")


def test_the_table_of_open_files_has_its_full_size_before_the_load(tokdyno, serve):
    """Each doubling would hold up a schedule."""
    sizes, started = [], []

    def reply(request):
        status = Path(f"/proc/{wait_for(lambda: started)[0].pid}/status").read_text()
        sizes.append(int(re.search(r"FDSize:\s*(\d+)", status)[1]))
        return steady(request)

    started.append(tokdyno.start_run(serve(reply)))
    tokdyno.finish(started[0])
    assert sizes[-1] >= min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 1 << 17)

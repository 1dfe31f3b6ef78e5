"""A cluster on one Linux machine: network namespaces on a bridge that leads nowhere else."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

HOSTS = 4
SHIFT_S = 12_345  # of the last host's monotonic clock; Linux cannot shift a namespace's wall clock

# MPICH must take its ranks for strangers, and so talk TCP over the bridge.
MPICH_SETTINGS = {
    "MPIR_CVAR_NOLOCAL": "1",
    "UCX_TLS": "tcp,self",
    "UCX_NET_DEVICES": "eth0",
    "FI_PROVIDER": "tcp",
    "HYDRA_IFACE": "lo",
}


def what_is_missing(build: Path) -> str | None:
    for program in ("tokdyno-mpi", "paced_server"):
        if not (build / program).exists():
            return f"{program} is not built; it needs Linux and MPI"
    for tool in ("mpiexec", "ip", "unshare", "nsenter"):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if b"HYDRA" not in subprocess.run(["mpiexec", "--version"], capture_output=True).stdout:
        return "mpiexec is not MPICH's, whose ranks can reach it from another namespace"
    trial = "mount -t sysfs sysfs /sys && ip link add type veth && ip link add type bridge"
    command = ["unshare", "--net", "--mount", "--uts", "--time", "--fork", "sh", "-c", trial]
    if subprocess.run(command, capture_output=True).returncode:
        return "network and time namespaces cannot be made here; that takes root"
    return None


class Host:
    """Namespaces that last as long as this process does, at most."""

    def __init__(self, name: str) -> None:
        script = (
            f"mount -t sysfs sysfs /sys && echo {name} > /proc/sys/kernel/hostname"
            " && ip link set lo up && echo ready && exec cat"
        )
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout and self.holder.stdout.readline(), "cannot make a namespace"

    def command(self, *words: object) -> list[str]:
        enter = f"nsenter --target {self.holder.pid} --net --mount --uts --wd=."
        return [*enter.split(), *map(str, words)]

    def ip(self, line: str) -> None:
        subprocess.run(self.command("ip", *line.split()), check=True)

    def close(self) -> None:
        self.holder.communicate()


class Cluster:
    def __init__(self) -> None:
        self.hub = Host("localhost")
        self.hosts = [Host(f"host{number}") for number in range(HOSTS)]
        self.hub.ip("link add name switch up type bridge")
        for number, host in enumerate(self.hosts):
            peer = f"peer name eth0 netns {host.holder.pid}"
            self.hub.ip(f"link add name port{number} up master switch type veth {peer}")
            host.ip(f"address add 10.0.0.{number + 1}/24 dev eth0")
            host.ip("link set eth0 up")

    def mpiexec(self, program: Path, places: list[int], arguments: list[str]) -> list[str]:
        """A rank on each of those hosts. Each leaves its process id in a file named pidRANK."""
        words = ["env", *(f"{name}={value}" for name, value in MPICH_SETTINGS.items()), "mpiexec"]
        script = f'echo $$ > pid$PMI_RANK; exec {shlex.quote(os.fspath(program))} "$@"'
        for rank, place in enumerate(places):
            shift = f"unshare --time --monotonic {SHIFT_S} --boottime {SHIFT_S} --kill-child" * (
                place == HOSTS - 1
            )
            start = self.hosts[place].command(*shift.split(), "sh", "-c", script, "sh", *arguments)
            words += [":"] * (rank > 0) + ["-n", "1", *start]
        return self.hub.command(*words)

    def cut_off(self, place: int) -> None:
        self.hub.ip(f"link set port{place} nomaster")

    def close(self) -> None:
        for host in (*self.hosts, self.hub):
            host.close()

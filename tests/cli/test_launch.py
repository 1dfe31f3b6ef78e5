"""Nothing that a launch starts outlives it, and its log is bounded and free of secrets."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and a subreaper")

MIB = 1 << 20
NOTE_STOP = ["sh", "-c", "echo once >> stopped; echo from the stop command"]
STAY = "echo $$ > {0}.tmp; mv {0}.tmp {0}; exec sleep 100"
ORPHAN_IN_OWN_SESSION = f"(setsid sh -c '{STAY.format('rank')}' &)"
SERVER_WITH_RANK = f"{ORPHAN_IN_OWN_SESSION}; {STAY.format('server')}"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Launch:
    def __init__(self, folder, script, popen=None, **order):
        self.folder, self.log = folder, folder / "log"
        order = {"command": ["sh", "-c", script], "stop_command": NOTE_STOP, "log": "log"} | order
        self.process = subprocess.Popen(
            [BUILD / "standins" / "launcher", json.dumps(order)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **(popen or {}),
        )

    def read(self, word):
        line = self.process.stdout.readline()
        assert line.startswith(word + " "), line
        return [int(number) for number in line.split()[1:]]

    def pid(self, name):
        wait_for((self.folder / name).exists)
        return int((self.folder / name).read_text())

    def stop(self):
        return self.process.communicate(timeout=60)[0]

    def stops(self):
        path = self.folder / "stopped"
        return path.read_text().count("once") if path.exists() else 0


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*arguments, **order):
        started.append(Launch(tmp_path, *arguments, **order))
        return started[-1]

    yield start
    for each in started:
        with each.process, contextlib.suppress(ProcessLookupError):
            each.process.kill()


@pytest.mark.parametrize("how", ["stop", "ctrl-c", "kill", "kill group", "term guardian"])
def test_nothing_is_left(launch, how):
    it = launch(SERVER_WITH_RANK)
    [guardian] = it.read("root")
    pids = [it.pid("server"), it.pid("rank"), guardian]
    assert all(map(is_running, pids))
    assert os.getsid(guardian) == guardian
    assert os.getpgid(pids[0]) == pids[0]
    if how == "ctrl-c":
        os.killpg(it.process.pid, signal.SIGINT)
    elif how == "kill":
        it.process.kill()
    elif how == "kill group":
        os.killpg(it.process.pid, signal.SIGKILL)
    elif how == "term guardian":
        os.kill(guardian, signal.SIGTERM)
        assert it.read("ended") == [1, 143, 15]
    assert "notice" not in it.stop()
    if how.startswith("kill"):
        wait_for(lambda: not is_running(guardian))
    assert not any(map(is_running, pids))
    assert it.stops() == 1
    assert it.log.read_text() == "[tokdyno: stopping]\nfrom the stop command\n"


def test_those_that_ignore_term_are_killed_before_the_stop_command(launch):
    check = "kill -0 $(cat server) || kill -0 $(cat rank) || echo once > stopped"
    it = launch(f"trap '' TERM; {SERVER_WITH_RANK}", stop_command=["sh", "-c", check])
    it.pid("server"), it.pid("rank")
    assert "notice" not in it.stop()
    assert it.stops() == 1


def test_a_server_put_in_the_background_lives_until_the_stop(launch):
    it = launch(f"{ORPHAN_IN_OWN_SESSION}; printf started")
    it.read("root")
    assert it.read("ended") == [1, 0, 0]
    rank = it.pid("rank")
    assert (is_running(rank), it.stops(), it.log.read_text()) == (True, 0, "started")
    it.stop()
    assert (is_running(rank), it.stops()) == (False, 1)


def test_the_group_is_stopped_without_its_guardian(launch):
    it = launch("echo before; " + STAY.format("server"))
    [guardian] = it.read("root")
    server = it.pid("server")
    wait_for(it.log.read_text)
    os.kill(guardian, signal.SIGKILL)
    assert it.read("ended")[0] == 1
    assert "guarded the server was killed" in it.stop()
    assert (is_running(server), it.stops()) == (False, 1)
    assert re.fullmatch(r"before\n.*from the stop command\n", it.log.read_text(), re.DOTALL)


def test_no_descriptor_or_signal_setting_is_inherited(launch, tmp_path):
    def as_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    with (tmp_path / "lock").open("w") as lock:
        popen = {"pass_fds": [lock.fileno()], "stderr": lock, "preexec_fn": as_under_nohup}
        it = launch(STAY.format("server"), popen)
    [guardian] = it.read("root")
    server = it.pid("server")
    ours = {os.readlink(f"/proc/{it.process.pid}/fd/{fd}") for fd in range(3)}
    for pid in guardian, server:
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                assert os.readlink(fd) not in ours
    assert os.readlink(f"/proc/{server}/fd/0") == "/dev/null"
    os.kill(server, signal.SIGHUP)
    assert it.read("ended") == [1, 129, 1]


def test_a_flood_keeps_its_start_and_its_end(launch):
    count = 6_000_000
    it = launch(f"seq 10000001 {10_000_000 + count}; exit 3")
    it.read("root")
    assert it.read("ended") == [1, 3, 0]
    head, left_out, tail = re.split(rb"\n\[tokdyno: (\d+) bytes .*\n", it.log.read_bytes())
    assert 16 * MIB <= len(head) < 17 * MIB
    assert 3 * MIB < len(tail) <= 8 * MIB
    assert len(head) + int(left_out) + len(tail) == 9 * count
    assert int(tail[:9]) == 10_000_001 + (len(head) + int(left_out)) / 9
    assert tail.endswith(b"\n16000000\n")


def test_a_log_that_cannot_grow_does_not_block(launch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    it = launch("seq 500000", {"preexec_fn": limit_files}, run_s=0)
    assert it.stop() == "notice log is incomplete: File too large\nended 1 0 0\n"


def test_secrets_are_masked_across_reads(launch):
    script = (
        "printf 'a regis'; until [ -s log ]; do sleep 0.01; done; "
        "echo tered $HF_TOKEN $HUB_TOKEN $MAX_TOKENS; printf regi"
    )
    popen = {"env": os.environ | {"HF_TOKEN": "from-our-own"}}
    env = {"HUB_TOKEN": "from-the-order", "MAX_TOKENS": "1000000"}
    it = launch(script, popen, env=env, secret="registered")
    it.read("root"), it.read("ended")
    assert it.log.read_text() == "a *** *** *** 1000000\nregi"


@pytest.mark.parametrize(
    ("command", "notice"),
    [(["false"], "false ended with exit code 1; see log"), (["./no"], "cannot start ./no")],
)
def test_a_failed_stop_command_is_a_notice(launch, command, notice):
    assert f"notice stop_command: {notice}" in launch("true", stop_command=command).stop()


def test_a_tool_is_stopped_at_its_deadline_or_an_interrupt(launch):
    assert launch("exec sleep 100", run_s=0.05).stop() == "ended 0 0 0\n"
    it = launch(STAY.format("tool"), run_s=0)
    tool = it.pid("tool")
    it.process.send_signal(signal.SIGINT)
    assert (it.stop(), is_running(tool)) == ("error interrupted\n", False)


def test_programs_are_sought_on_the_orders_path(launch, tmp_path):
    def attempt(program, **order):
        return launch("", command=[program, "a b", "$c"], stop_command=[], run_s=0, **order).stop()

    tool = tmp_path / "tool"
    tool.write_text('#!/bin/sh\nprintf "%s|" "$@"')
    assert "not an executable file" in attempt("./tool")
    tool.chmod(0o755)
    assert "not on PATH" in attempt("tool")
    assert attempt("tool", env={"PATH": f"/nowhere:{tmp_path}"}) == "ended 1 0 0\n"
    assert (tmp_path / "log").read_text() == "a b|$c|"
    assert "cannot write no/log" in attempt("./tool", log="no/log")
    tool.write_text("#!/nowhere/python\n")
    assert "check its #! line" in attempt("./tool")


def test_the_program_serves_as_a_guardian_but_does_not_list_it():
    program = BUILD / "tokdyno"
    result = subprocess.run([program, "--guardian"], input=b"", capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (2, b"")
    assert b"guardian" not in subprocess.check_output([program, "--help"])

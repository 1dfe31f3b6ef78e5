"""Keeps every client's traffic on loopback."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def leave_network() -> bool:
    """Moves this process to a network with nothing but loopback, if the system allows it."""
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        return False
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return True


def environment(home: Path, hub: Path) -> dict[str, str]:
    """Nothing is inherited, so no client finds a proxy, a key or a collector."""
    switches = "HF_HUB_OFFLINE HF_DATASETS_OFFLINE TRANSFORMERS_OFFLINE HF_HUB_DISABLE_TELEMETRY"
    switches += " DO_NOT_TRACK VLLM_NO_USAGE_STATS"
    return dict.fromkeys(switches.split(), "1") | {
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "HF_HUB_CACHE": str(hub),
    }

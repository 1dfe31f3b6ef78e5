"""A server with two workers that share its memory. Prints its URL, and ends with its input.

forking_server.py SHARED_MB PASSING_MB [NAME]: each measured request holds PASSING_MB for a while.
"""

import os
import sys
from pathlib import Path

from scripted_server import ScriptedServer, steady, when_measured

shared = b"x" * (int(sys.argv[1]) * 10**6)
for name in sys.argv[3:]:
    Path("/proc/self/comm").write_text(name)
for _ in range(2):
    if not os.fork():
        sys.stdin.read()
        os._exit(0)


def script(request):
    passing = b"y" * (int(sys.argv[2]) * 10**6)
    yield 1.0 if passing else 0
    del passing
    yield from steady(request)


print(ScriptedServer(when_measured(script)).url, flush=True)
sys.stdin.read()

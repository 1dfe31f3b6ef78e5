"""A simulated device whose true power is a log of steps, which every stand-in sensor reads.

Each line is "UNIX_SECONDS WATTS". The test's server appends to it as its load changes.
"""

import itertools
import time
from pathlib import Path


class Device:
    def __init__(self, log, idle_w=50.0, busy_w=250.0):
        self.log, self.idle_w, self.busy_w = Path(log), idle_w, busy_w
        if not self.log.exists():
            self.log.write_text(f"{time.time() - 60:.6f} {idle_w}\n")

    def set_busy(self, busy):
        with self.log.open("a") as log:
            log.write(f"{time.time():.6f} {self.busy_w if busy else self.idle_w}\n")

    def steps(self):
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [tuple(map(float, line.split())) for line in whole_lines]

    def watts(self):
        return self.steps()[-1][1]

    def joules(self, start, end):
        steps = [*self.steps(), (float("inf"), 0)]
        return sum(
            watts * max(0, min(end, until) - max(start, since))
            for (since, watts), (until, _) in itertools.pairwise(steps)
        )

    def total_joules(self):
        return self.joules(0, time.time())

    def intervals(self, period):
        """Yields (start, end, mean watts) as each period ends, for ever."""
        start = time.time()
        while True:
            time.sleep(period)
            end = time.time()
            yield start, end, self.joules(start, end) / (end - start)
            start = end

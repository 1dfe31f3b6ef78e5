"""macmon.py LOG CPU_SHARE pipe -i MS: writes the device's power as macmon would."""

import datetime
import json
import sys

from device import Device

log, cpu_share, command, flag, interval_ms = sys.argv[1:]
assert (command, flag) == ("pipe", "-i")

for _, end, watts in Device(log).intervals(int(interval_ms) / 1000):
    cpu = watts * float(cpu_share)
    sample = {
        "timestamp": datetime.datetime.fromtimestamp(end, datetime.UTC).isoformat(),
        "temp": {"gpu_temp_avg": 61.5},
        "a_later_addition": [{"all_power": 1}],
        "cpu_power": cpu,
        "gpu_power": watts - cpu,
        "all_power": watts,
        "sys_power": watts + 40,
    }
    print(json.dumps(sample), flush=True)

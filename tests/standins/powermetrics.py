"""powermetrics.py LOG FLAG...: writes the device's power as Apple's powermetrics would."""

import argparse
import datetime
import os
import plistlib

from device import Device

parser = argparse.ArgumentParser()
parser.add_argument("log")
parser.add_argument("--samplers", required=True)
parser.add_argument("-i", type=int, default=5000)
parser.add_argument("-f", choices=["plist"], required=True)
parser.add_argument("-b")
parser.add_argument("-o")
flags = parser.parse_args()

out = os.open(flags.o, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) if flags.o else 1
separator = b""
for start, end, watts in Device(flags.log).intervals(flags.i / 1000):
    millijoules = round(watts * (end - start) * 1000)
    sample = {
        "elapsed_ns": round((end - start) * 1e9),
        "hw_model": "Mac16,8",
        "timestamp": datetime.datetime.fromtimestamp(int(end), datetime.UTC).replace(tzinfo=None),
        "gpu": {"gpu_energy": millijoules},
    }
    if "cpu_power" in flags.samplers:
        cpu = millijoules // 4
        sample["processor"] = {"cpu_energy": cpu, "gpu_energy": millijoules - cpu, "ane_energy": 0}
    os.write(out, separator + plistlib.dumps(sample))
    separator = b"\0"

"""print_watts.py LOG PERIOD [mean|instant]: a sensor for `cmd:`."""

import sys

from device import Device

device = Device(sys.argv[1])
for _, _, mean in device.intervals(float(sys.argv[2])):
    print(f"{device.watts() if sys.argv[3:] == ['instant'] else mean:.3f}", flush=True)

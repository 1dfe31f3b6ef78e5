/* The memory in use on the meter's devices, and on the hosts whose agents it reads. */
#pragma once

#include "meter/meter.h"

/* The largest node's peak in GB, or NAN. With `remote_only`, this machine's devices are left out.
 */
double meter_device_memory(const struct meter *meter, nanos from, nanos until, bool remote_only);

/* The same for all the processes of a host. With `remote_only`, an agent here is left out. */
double meter_host_memory(const struct meter *meter, nanos from, nanos until, bool remote_only);

/* After a server has been stopped: waits until the devices' memory in use has fallen and stopped
 * falling. Gives up with a notice after `patience`, or on Ctrl-C. */
void meter_await_release(const struct meter *meter, nanos patience, const struct notices *notices);

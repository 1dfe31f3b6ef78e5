/* Finds, among Linux's hwmon chips, the sensors that measure a processor or an accelerator. */
#pragma once

#include "meter/sources/sysfs.h"

/* A file of microwatts or microjoules; or one of millivolts, times one of milliamperes. */
struct hwmon_term {
    struct sysfs_path folder;
    char file[24], times[24];
};

struct hwmon_sensor {
    struct channel description, *channel;
    struct hwmon_term terms[3]; /* to be added */
    size_t term_count;
    bool is_counter, has_vitals;
    nanos averaging; /* 0 if unknown */
};

typedef ARRAY(struct hwmon_sensor) hwmon_sensors;

/* Appends them. `silent` gets the id of each device that we know but that gives no reading. */
void hwmon_find_sensors(const char *class_folder, hwmon_sensors *sensors, struct buffer *silent);

/* Watts, or joules. */
bool hwmon_read_sensor(const struct hwmon_sensor *sensor, double *value, struct error *error);

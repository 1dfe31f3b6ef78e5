/* The part of NVIDIA's management library that we use, loaded at run time. */
#pragma once

#include "meter/source.h"

#include <stdint.h>

typedef struct nvml_device *nvml_device;

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_TEXT_SIZE = 96,
    NVML_FIELD_MEAN_POWER = 185,
    NVML_FIELD_INSTANT_POWER = 186,
    NVML_SCOPE_MODULE = 1,
    NVML_CLOCK_SM = 1,
    NVML_SLOWED_BY_HARDWARE = 0x8,
    NVML_SLOWED_BY_HEAT = 0x20 | 0x40,
    NVML_SLOWED_BY_POWER_BRAKE = 0x80,
};

struct nvml_field {
    unsigned id, scope;
    int64_t timestamp, latency;
    int type, result;
    union {
        double real;
        unsigned small;
        unsigned long long large;
    } value;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

/* Only the first four are sure to be there; the others may be NULL. */
struct nvml {
    int (*init)(void);
    int (*count)(unsigned *);
    int (*by_index)(unsigned, nvml_device *);
    int (*shutdown)(void);
    const char *(*describe)(int);
    int (*driver)(char *, unsigned);
    int (*by_uuid)(const char *, nvml_device *);
    int (*mig_parent)(nvml_device, nvml_device *);
    int (*mig_mode)(nvml_device, unsigned *, unsigned *);
    int (*name)(nvml_device, char *, unsigned);
    int (*uuid)(nvml_device, char *, unsigned);
    int (*serial)(nvml_device, char *, unsigned);
    int (*millijoules)(nvml_device, unsigned long long *);
    int (*milliwatts)(nvml_device, unsigned *);
    int (*fields)(nvml_device, int, struct nvml_field *);
    int (*clock)(nvml_device, int, unsigned *);
    int (*top_clock)(nvml_device, int, unsigned *);
    int (*power_limit)(nvml_device, unsigned *);
    int (*pcie_generation)(nvml_device, unsigned *);
    int (*pcie_lanes)(nvml_device, unsigned *);
    int (*temperature)(nvml_device, int, unsigned *);
    int (*slowdowns)(nvml_device, unsigned long long *);
    int (*memory)(nvml_device, struct nvml_memory *);
    int (*utilization)(nvml_device, struct nvml_utilization *);
    int (*processes)(nvml_device, unsigned *, struct nvml_process *);
};

/* Loads and initialises the library; call `shutdown` when done. */
bool nvml_load(struct nvml *nvml, struct error *error);

const char *nvml_explain(const struct nvml *nvml, int result);

struct rating nvml_rating(const struct nvml *nvml, nvml_device device);

/* Whether the energy counter of the GPU with this name covers its CPU and memory too. */
bool nvml_counts_module(const char *name);

/* A power field in watts, or NAN. */
double nvml_field_watts(const struct nvml *nvml, nvml_device device, unsigned id, unsigned scope);

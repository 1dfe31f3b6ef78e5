#include "meter/sources/nvml_library.h"

#include <dlfcn.h>
#include <math.h>

#define LIBRARY "libnvidia-ml.so.1"
#define CALL(member) offsetof(struct nvml, member)

/* Newest name first. */
static const struct {
    size_t offset;
    const char *names[2];
} calls[] = {
    {CALL(init), {"nvmlInit_v2", "nvmlInit"}},
    {CALL(count), {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"}},
    {CALL(by_index), {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"}},
    {CALL(shutdown), {"nvmlShutdown"}},
    {CALL(describe), {"nvmlErrorString"}},
    {CALL(driver), {"nvmlSystemGetDriverVersion"}},
    {CALL(by_uuid), {"nvmlDeviceGetHandleByUUID"}},
    {CALL(mig_parent), {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"}},
    {CALL(mig_mode), {"nvmlDeviceGetMigMode"}},
    {CALL(name), {"nvmlDeviceGetName"}},
    {CALL(uuid), {"nvmlDeviceGetUUID"}},
    {CALL(serial), {"nvmlDeviceGetSerial"}},
    {CALL(millijoules), {"nvmlDeviceGetTotalEnergyConsumption"}},
    {CALL(milliwatts), {"nvmlDeviceGetPowerUsage"}},
    {CALL(fields), {"nvmlDeviceGetFieldValues"}},
    {CALL(clock), {"nvmlDeviceGetClockInfo"}},
    {CALL(top_clock), {"nvmlDeviceGetMaxClockInfo"}},
    {CALL(power_limit), {"nvmlDeviceGetEnforcedPowerLimit", "nvmlDeviceGetPowerManagementLimit"}},
    /* An idle link drops to a slower generation. Its present width shows a narrow slot. */
    {CALL(pcie_generation), {"nvmlDeviceGetMaxPcieLinkGeneration"}},
    {CALL(pcie_lanes), {"nvmlDeviceGetCurrPcieLinkWidth"}},
    {CALL(temperature), {"nvmlDeviceGetTemperature"}},
    {CALL(slowdowns),
     {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}},
    {CALL(memory), {"nvmlDeviceGetMemoryInfo"}},
    {CALL(utilization), {"nvmlDeviceGetUtilizationRates"}},
    /* Not the newest first: in drivers 535.43 to 535.86, _v3 fills a longer struct. */
    {CALL(processes),
     {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3"}},
};

bool nvml_load(struct nvml *nvml, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL); /* never unloaded: it has threads */

    if (!library)
        return fail(error, SOURCE_ABSENT,
                    "cannot load " LIBRARY "; install NVIDIA's driver (in a container, pass the "
                    "GPU in with --gpus), or choose another source with --power");
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        void *call = dlsym(library, calls[i].names[0]);

        if (!call && calls[i].names[1])
            call = dlsym(library, calls[i].names[1]);
        memcpy((char *)nvml + calls[i].offset, &call, sizeof call);
    }
    if (!nvml->init || !nvml->count || !nvml->by_index || !nvml->shutdown)
        return fail(error, EXIT_ENVIRONMENT, LIBRARY " lacks basic calls; update the driver");

    int result = nvml->init();
    return result == NVML_OK ||
           fail(error, result == NVML_DRIVER_NOT_LOADED ? SOURCE_ABSENT : EXIT_ENVIRONMENT,
                "NVML did not start (%s); check that nvidia-smi works for this user",
                nvml_explain(nvml, result));
}

const char *nvml_explain(const struct nvml *nvml, int result)
{
    const char *text = nvml->describe ? nvml->describe(result) : NULL;
    return text ? text : "an unnamed error";
}

static double ask(int (*call)(nvml_device, unsigned *), nvml_device device)
{
    unsigned value = 0;
    return call && call(device, &value) == NVML_OK ? (double)value : NAN;
}

struct rating nvml_rating(const struct nvml *nvml, nvml_device device)
{
    struct rating rating = {ask(nvml->power_limit, device) / 1e3, NAN, NAN,
                            ask(nvml->pcie_generation, device), ask(nvml->pcie_lanes, device)};
    struct nvml_memory memory;
    unsigned megahertz = 0;

    if (nvml->top_clock && nvml->top_clock(device, NVML_CLOCK_SM, &megahertz) == NVML_OK)
        rating.top_clock_mhz = megahertz;
    if (nvml->memory && nvml->memory(device, &memory) == NVML_OK)
        rating.memory_gb = (double)memory.total / 1e9;
    return rating;
}

bool nvml_counts_module(const char *name)
{
    return strstr(name, "GH200") != NULL;
}

double nvml_field_watts(const struct nvml *nvml, nvml_device device, unsigned id, unsigned scope)
{
    struct nvml_field field = {.id = id, .scope = scope, .result = NVML_NOT_SUPPORTED};

    if (!nvml->fields || nvml->fields(device, 1, &field) != NVML_OK || field.result != NVML_OK)
        return NAN;
    if (field.type == 0)
        return field.value.real / 1e3;
    return (field.type >= 2 && field.type <= 4 ? (double)field.value.large : field.value.small) /
           1e3;
}

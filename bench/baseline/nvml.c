#include "baseline/nvml.h"

#include "core/os/symbol.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

/* nvml.h does not come with every toolkit, so the little that is needed is declared here. */
typedef struct {
    unsigned long long total, unused, used;
} nvml_memory;

typedef struct {
    int (*nvmlInit_v2)(void);
    int (*nvmlShutdown)(void);
    int (*nvmlDeviceGetHandleByUUID)(const char *uuid, void **device);
    int (*nvmlDeviceGetMemoryInfo)(void *device, nvml_memory *memory);
} nvml_api;

static nvml_api nvml;
static bool started;

static bool start(nvml_api *api)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    const char *missing = NULL;
    XF_RESOLVE_REQUIRED(nvmlInit_v2)
    XF_RESOLVE_REQUIRED(nvmlShutdown)
    XF_RESOLVE_REQUIRED(nvmlDeviceGetHandleByUUID)
    XF_RESOLVE_REQUIRED(nvmlDeviceGetMemoryInfo)
    return !missing && api->nvmlInit_v2() == 0;
}

double nvml_used_bytes(const unsigned char uuid[NVML_UUID_BYTES])
{
    char name[48] = "GPU";
    char *end = name + 3;
    for (int i = 0; i < NVML_UUID_BYTES; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof "-00", "%s%02x", dash ? "-" : "", uuid[i]);
    }

    started = started || start(&nvml);
    void *device;
    nvml_memory memory;
    if (!started || nvml.nvmlDeviceGetHandleByUUID(name, &device) != 0 ||
        nvml.nvmlDeviceGetMemoryInfo(device, &memory) != 0)
        return NAN;
    return (double)memory.used;
}

void nvml_close(void)
{
    if (started)
        nvml.nvmlShutdown();
    started = false;
}

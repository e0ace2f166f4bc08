#include "commands.h"
#include "units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xfer/xfer.h>

static const char usage[] =
    "Usage: xfer info\n\n"
    "Shows each driver's state, the devices, what each can do, and which is the default.\n"
    "Opens each device in turn, to see whether libxfer's kernels load on it.\n"
    "Exits with 1 if the default device cannot be opened.\n";

static const char *const state_names[] = {
    [XFER_BACKEND_READY] = "ready",
    [XFER_BACKEND_NOT_BUILT] = "not built",
    [XFER_BACKEND_ABSENT] = "absent",
    [XFER_BACKEND_BROKEN] = "broken",
};

static bool print_drivers(void)
{
    puts("Drivers");
    for (xfer_backend backend = XFER_BACKEND_CUDA; backend <= XFER_BACKEND_HOST; backend++) {
        xfer_backend_info info;
        if (xfer_backend_get_info(backend, &info) != XFER_OK)
            return false;
        printf("  %-10s%s%s%s\n", info.name, state_names[info.state], info.detail[0] ? ": " : "",
               info.detail);
    }
    return true;
}

static void print_property(const char *label, const char *value)
{
    printf("%12s%-16s%s\n", "", label, value);
}

static void print_numa(const xfer_device_info *info)
{
    char text[256];
    if (info->numa_node < 0)
        snprintf(text, sizeof text, "none: %s", info->numa_detail);
    else
        snprintf(text, sizeof text, "%d; pinned memory is %s, workers are %s%s%s", info->numa_node,
                 info->numa_memory ? "on it" : "not", info->numa_workers ? "on it" : "not",
                 info->numa_detail[0] ? ": " : "", info->numa_detail);
    print_property("NUMA node", text);
}

static void print_kernels(const char *name)
{
    xfer_device *device;
    xfer_device_info info = {0};
    char text[512] = "loaded";
    if (xfer_device_open(name, &device) != XFER_OK)
        snprintf(text, sizeof text, "unknown, as the device does not open: %s", xfer_last_error());
    else if (xfer_device_warm_up(device, NULL) != XFER_OK ||
             xfer_device_get_info(device, &info) != XFER_OK)
        snprintf(text, sizeof text, "unknown, as the device does not work: %s", xfer_last_error());
    else if (!(info.features & XFER_FEATURE_KERNELS))
        snprintf(text, sizeof text, "not loaded: %s", info.kernels_detail);
    xfer_device_close(device);
    print_property("kernels", text);
    if (info.name[0])
        print_numa(&info);
}

static void print_device(const xfer_device_info *device, bool is_default)
{
    uint64_t has = device->features;
    printf("  %-10s%s%s\n", device->name, device->model, is_default ? " (default)" : "");
    print_property("type", !(has & XFER_FEATURE_GPU) ? "CPU"
                           : (has & XFER_FEATURE_SHARED_MEMORY)
                               ? "GPU that shares the host's memory"
                               : "discrete GPU");
    print_property("memory", figure_of_bytes((double)device->memory_bytes).text);
    print_property("largest buffer", figure_of_bytes((double)device->max_buffer_bytes).text);
    print_property("zero-copy", !(has & XFER_FEATURE_ZERO_COPY) ? "no"
                                : (has & XFER_FEATURE_ZERO_COPY_POINTER)
                                    ? "yes, with a lasting host pointer"
                                    : "yes, through xfer_acquire");
    print_property("queued staging", (has & XFER_FEATURE_QUEUED_STAGING) ? "yes" : "no");
    print_kernels(device->name);
}

static int library_failure(void)
{
    return complain(STATUS_FAILED, "%s", xfer_last_error());
}

/* The list matters most when there is no default, so it is printed either way. */
static int print_devices(xfer_device_info *devices, size_t capacity)
{
    size_t count;
    if (xfer_device_list(devices, capacity, &count) != XFER_OK)
        return library_failure();

    xfer_device *device;
    xfer_device_info chosen = {0};
    bool has_default = xfer_device_open(NULL, &device) == XFER_OK &&
                       xfer_device_get_info(device, &chosen) == XFER_OK;
    char cause[512];
    snprintf(cause, sizeof cause, "%s", xfer_last_error());
    puts("\nDevices");
    for (size_t i = 0; i < count && i < capacity; i++)
        print_device(&devices[i], strcmp(devices[i].name, chosen.name) == 0);

    int status = has_default ? STATUS_OK : complain(STATUS_FAILED, "no default device: %s", cause);
    xfer_device_close(device);
    return status;
}

int info_command(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        fputs(usage, stdout);
        return STATUS_OK;
    }
    if (argc > 1)
        return complain(STATUS_USAGE, "info takes no arguments, but got '%s'", argv[1]);

    size_t count;
    if (!print_drivers() || xfer_device_list(NULL, 0, &count) != XFER_OK)
        return library_failure();
    xfer_device_info *devices = calloc(count, sizeof *devices);
    if (!devices)
        return complain(STATUS_FAILED, "out of memory");
    int status = print_devices(devices, count);
    free(devices);
    return status;
}

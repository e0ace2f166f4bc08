/* Loading the OpenCL ICD loader and describing its devices. */
#include "opencl/internal.h"

#include "core/os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PLATFORMS 16
#define PLATFORM_NOT_FOUND (-1001)
#define IMAGE_PITCH_ALIGNMENT 0x104A /* From OpenCL 2.0. */
#define PCI_BUS_INFO_KHR 0x410F
#define PCI_BUS_ID_NV 0x4008
#define PCI_SLOT_ID_NV 0x4009
#define PCI_DOMAIN_ID_NV 0x400A
#define MAX_FILL_PATTERN 128

/* NVIDIA's driver reads the source of a small non-blocking write during the call, out of queue
 * order. It was seen to at 64 KiB and not to at 256 KiB. */
#define NVIDIA_VENDOR_ID 0x10de
#define NVIDIA_EAGER_UPLOAD (256 * XF_KIB - 1)

xf_opencl_api xf_cl;
static xf_opencl_target found[XF_MAX_ORDINALS];

static const char *name_of(cl_int result)
{
#define NAME(value) [-(value)] = #value
    static const char *const names[] = {
        NAME(CL_DEVICE_NOT_AVAILABLE),
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        NAME(CL_OUT_OF_RESOURCES),
        NAME(CL_OUT_OF_HOST_MEMORY),
        NAME(CL_MAP_FAILURE),
        NAME(CL_MEM_COPY_OVERLAP),
        NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET),
        NAME(CL_COMPILER_NOT_AVAILABLE),
        NAME(CL_BUILD_PROGRAM_FAILURE),
        NAME(CL_INVALID_WORK_GROUP_SIZE),
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        NAME(CL_INVALID_VALUE),
        NAME(CL_INVALID_PLATFORM),
        NAME(CL_INVALID_DEVICE),
        NAME(CL_INVALID_CONTEXT),
        NAME(CL_INVALID_COMMAND_QUEUE),
        NAME(CL_INVALID_QUEUE_PROPERTIES),
        NAME(CL_INVALID_HOST_PTR),
        NAME(CL_INVALID_MEM_OBJECT),
        NAME(CL_INVALID_EVENT),
        NAME(CL_INVALID_OPERATION),
        NAME(CL_INVALID_BUFFER_SIZE),
    };
#undef NAME
    size_t index = -(size_t)result;
    return index < XF_COUNT(names) && names[index] ? names[index] : "an OpenCL error";
}

xfer_status xf_opencl_check(cl_int result, const char *call)
{
    if (result == CL_SUCCESS)
        return XFER_OK;
    bool no_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
    return XF_FAIL(no_memory ? XFER_ERROR_OUT_OF_MEMORY : XFER_ERROR_DRIVER,
                   "%s failed with %s (%d)", call, name_of(result), result);
}

xf_opencl_target xf_opencl_target_at(int ordinal)
{
    return found[ordinal];
}

int xf_opencl_ordinal_of(cl_device_id id)
{
    for (int ordinal = 0; ordinal < XF_MAX_ORDINALS; ordinal++)
        if (found[ordinal].id == id)
            return ordinal;
    return -1;
}

/* A query that fails reads as zero. */
#define QUERY(type, device, name)                                                                  \
    __extension__({                                                                                \
        type answer = 0;                                                                           \
        (void)ask(device, name, sizeof answer, &answer, NULL);                                     \
        answer;                                                                                    \
    })

/* A driver may not know a query. Any other failure would have the device described wrongly. */
static cl_int trouble;

static bool ask(cl_device_id device, cl_device_info name, size_t bytes, void *out, size_t *needed)
{
    cl_int result = xf_cl.clGetDeviceInfo(device, name, bytes, out, needed);
    if (result == CL_OUT_OF_HOST_MEMORY || result == CL_OUT_OF_RESOURCES)
        trouble = result;
    return result == CL_SUCCESS;
}

/* The caller frees it. NULL on failure. */
static char *query_text(cl_device_id device, cl_device_info name)
{
    size_t bytes = 0;
    (void)ask(device, name, 0, NULL, &bytes);
    char *text = calloc(bytes + 1, 1);
    if (text)
        (void)ask(device, name, bytes, text, NULL);
    else
        trouble = CL_OUT_OF_HOST_MEMORY;
    return text;
}

static bool has_extension(cl_device_id device, const char *name)
{
    char *all = query_text(device, CL_DEVICE_EXTENSIONS);
    bool has = all && strstr(all, name);
    free(all);
    return has;
}

static void find_bus_id(cl_device_id id, xf_caps *caps)
{
    struct {
        cl_uint domain, bus, device, function;
    } at;
    if (has_extension(id, "cl_khr_pci_bus_info")) {
        if (!ask(id, PCI_BUS_INFO_KHR, sizeof at, &at, NULL))
            return;
    } else if (has_extension(id, "cl_nv_device_attribute_query")) {
        cl_uint slot = QUERY(cl_uint, id, PCI_SLOT_ID_NV);
        at.domain = QUERY(cl_uint, id, PCI_DOMAIN_ID_NV);
        at.bus = QUERY(cl_uint, id, PCI_BUS_ID_NV);
        at.device = slot >> 3;
        at.function = slot;
    } else {
        return;
    }
    (void)snprintf(caps->bus_id, sizeof caps->bus_id, "%04x:%02x:%02x.%x", at.domain & 0xffff,
                   at.bus & 0xff, at.device & 0x1f, at.function & 7);
}

/* Why the device cannot be used, or NULL. */
static const char *objection(cl_device_id device)
{
    char *version = query_text(device, CL_DEVICE_VERSION);
    bool old = !version || strverscmp(version, "OpenCL 1.2") < 0;
    free(version);
    if (old)
        return "is older than OpenCL 1.2";
    return QUERY(cl_bool, device, CL_DEVICE_AVAILABLE) ? NULL : "is not available";
}

static void describe(xf_opencl_target *device, xf_caps *caps)
{
    xfer_device_info *info = &caps->info;
    cl_device_id id = device->id;
    bool cpu = QUERY(cl_device_type, id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    bool shared = cpu || QUERY(cl_bool, id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    if (has_extension(id, "cl_nv_create_buffer"))
        device->create_buffer_nv =
            (xf_create_buffer_nv)xf_cl.clGetExtensionFunctionAddressForPlatform(device->platform,
                                                                                "clCreateBufferNV");
    /* OpenCL promises the host a view only while it has the buffer mapped. A CPU has no other copy
     * to keep, and NVIDIA's host buffers were tested to have none. */
    device->lasting_zero_copy = cpu || device->create_buffer_nv;

    info->memory_bytes = QUERY(cl_ulong, id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->max_buffer_bytes = QUERY(cl_ulong, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info->features = (cpu ? 0U : XFER_FEATURE_GPU) | (shared ? XFER_FEATURE_SHARED_MEMORY : 0U) |
                     (shared || device->create_buffer_nv ? XFER_FEATURE_ZERO_COPY : 0U) |
                     (device->lasting_zero_copy ? XFER_FEATURE_ZERO_COPY_POINTER : 0U);

    caps->source[XFER_PAGEABLE] = XF_SOURCE_PAGES;
    caps->source[XFER_PINNED] = cpu ? XF_SOURCE_PAGES : XF_SOURCE_DRIVER;
    if (shared || device->create_buffer_nv)
        caps->source[XFER_ZERO_COPY] = cpu ? XF_SOURCE_ADOPTED : XF_SOURCE_DRIVER;
    caps->source[XFER_DEVICE] = XF_SOURCE_DRIVER;
    caps->alignment = QUERY(cl_uint, id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    caps->max_pinned_bytes = info->max_buffer_bytes - XF_ALIGNMENT;
    caps->max_pitch[XF_UPLOAD] = caps->max_pitch[XF_DOWNLOAD] = XF_OPENCL_REACH;
    /* PoCL crashes on a rectangle copy between sub-buffers. */
    caps->max_pitch[XF_ON_DEVICE] = device->pocl ? 0 : XF_OPENCL_REACH;
    find_bus_id(id, caps);
    caps->texture_pitch_pixels = QUERY(cl_uint, id, IMAGE_PITCH_ALIGNMENT);
    caps->kernels_load_slowly = true;
    caps->max_fill_pattern = MAX_FILL_PATTERN;
    caps->shaped_reach = XF_OPENCL_REACH;
    bool nvidia = QUERY(cl_uint, id, CL_DEVICE_VENDOR_ID) == NVIDIA_VENDOR_ID;
    caps->eager_upload_bytes = nvidia ? NVIDIA_EAGER_UPLOAD : 0;
    caps->waits_hide_failures = !nvidia;
    /* A launch walks the sub-buffer's siblings with no lock, on the driver's own thread too. */
    caps->windows_race = nvidia;
    caps->hands_over_pageable = nvidia;
    caps->calls_take_turns = nvidia;
}

static void add_detail(xfer_backend_info *info, const char *subject, const char *remark)
{
    size_t used = strlen(info->detail);
    (void)snprintf(info->detail + used, sizeof info->detail - used, "%s%s%s%s", used ? "; " : "",
                   subject, *remark ? " " : "", remark);
}

static size_t add_platform(cl_platform_id platform, size_t count, xfer_backend_info *info,
                           xf_caps *devices)
{
    char name[128] = "a platform";
    cl_device_id ids[XF_MAX_ORDINALS];
    cl_uint listed = 0;
    /* The name decides which of a driver's defects are avoided. One that is too long stays out. */
    cl_int named = xf_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    cl_int result =
        xf_cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, XF_MAX_ORDINALS, ids, &listed);
    if (result == CL_DEVICE_NOT_FOUND) {
        add_detail(info, name, "has no device");
        return count;
    }
    if (xf_opencl_check(result, "clGetDeviceIDs") != XFER_OK ||
        (named != CL_INVALID_VALUE && xf_opencl_check(named, "clGetPlatformInfo") != XFER_OK)) {
        info->state = XFER_BACKEND_BROKEN;
        add_detail(info, name, xfer_last_error());
        return count;
    }

    add_detail(info, name, "");
    for (size_t i = 0; i < xf_min(listed, XF_MAX_ORDINALS) && count < XF_MAX_ORDINALS; i++) {
        xfer_device_info *about = &devices[count].info;
        devices[count] = (xf_caps){0};
        trouble = CL_SUCCESS;
        char *model = query_text(ids[i], CL_DEVICE_NAME);
        (void)snprintf(about->model, sizeof about->model, "%s", model ? model : "");
        free(model);
        const char *why = objection(ids[i]);
        xf_opencl_target target = {.platform = platform,
                                   .id = ids[i],
                                   .pocl = strcmp(name, "Portable Computing Language") == 0};
        if (!why)
            describe(&target, &devices[count]);
        if (xf_opencl_check(trouble, "clGetDeviceInfo") != XFER_OK) {
            info->state = XFER_BACKEND_BROKEN;
            why = xfer_last_error();
        }
        if (why)
            add_detail(info, about->model, why);
        else
            found[count++] = target;
    }
    return count;
}

static size_t probe(xfer_backend_info *info, xf_caps *devices)
{
    const char *why = NULL;
    void *library = xf_os_library(XF_OPENCL_LIBRARY, &why);
    const char *missing = library ? xf_opencl_resolve(library, &xf_cl) : NULL;
    info->state = XFER_BACKEND_ABSENT;
    if (!library || missing) {
        add_detail(info, library ? "the loader is older than OpenCL 1.2: it lacks" : "no loader:",
                   library ? missing : why);
        return 0;
    }

    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint listed = 0;
    cl_int result = xf_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &listed);
    if (result == PLATFORM_NOT_FOUND || (result == CL_SUCCESS && !listed)) {
        add_detail(info, "the loader found no platform", "");
        return 0;
    }
    if (xf_opencl_check(result, "clGetPlatformIDs") != XFER_OK) {
        info->state = XFER_BACKEND_BROKEN;
        add_detail(info, xfer_last_error(), "");
        return 0;
    }

    size_t count = 0;
    for (size_t i = 0; i < xf_min(listed, MAX_PLATFORMS); i++)
        count = add_platform(platforms[i], count, info, devices);
    if (count && info->state != XFER_BACKEND_BROKEN)
        info->state = XFER_BACKEND_READY;
    return count;
}

/* As it starts, Khronos's loader splits these lists in the environment itself, and the process's
 * children would inherit only their first entries. Putting the separators back in place needs no
 * setenv(), which would race with other threads' getenv(). */
size_t xf_opencl_probe(xfer_backend_info *info, xf_caps *devices)
{
    char *lists[] = {getenv("OCL_ICD_FILENAMES"), getenv("OPENCL_LAYERS")};
    size_t lengths[XF_COUNT(lists)];
    for (size_t i = 0; i < XF_COUNT(lists); i++)
        lengths[i] = lists[i] ? strlen(lists[i]) : 0;
    size_t count = probe(info, devices);
    for (size_t i = 0; i < XF_COUNT(lists); i++)
        for (size_t at = 0; at < lengths[i]; at++)
            if (!lists[i][at])
                lists[i][at] = ':';
    return count;
}

/* Loading the CUDA driver, and the questions that need no context. */
#include "cuda/internal.h"

#include "core/os/os.h"

#include <ctype.h>
#include <stdio.h>

/* The driver copies an upload this small into its command stream during the call. */
#define INLINED_UPLOAD (64 * XF_KIB)

xf_cuda_api xf_cu;

static atomic_bool bound;
static int device_count;

/* Gives the name of a missing entry point, or NULL. */
static const char *bind_library(void *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const char *missing = atomic_load(&bound) ? NULL : xf_cuda_resolve(library, &xf_cu);
    atomic_store(&bound, !missing);
    pthread_mutex_unlock(&lock);
    return missing;
}

/* A process that has not loaded the driver has no CUDA context and no CUDA pointer. */
static bool already_loaded(void)
{
    static _Atomic uint64_t memo;
    if (atomic_load(&bound))
        return true;
    void *library = xf_os_loaded_library(XF_CUDA_LIBRARY, &memo);
    if (library)
        xf_os_watch_forks();
    return library && !bind_library(library);
}

static const char *name_of(CUresult result)
{
    const char *name = NULL;
    return xf_cu.cuGetErrorName(result, &name) == CUDA_SUCCESS && name ? name : "an unknown error";
}

xfer_status xf_cuda_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return XFER_OK;
    xf_error_set("%s failed with %s (%d)", call, name_of(result), (int)result);
    switch (result) {
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return xf_within("the device was reset, or its context destroyed", XFER_ERROR_DRIVER);
    case CUDA_ERROR_OUT_OF_MEMORY:
        return XFER_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
        return XFER_ERROR_UNSUPPORTED;
    default:
        return XFER_ERROR_DRIVER;
    }
}

/* An old driver does not know every attribute, and those read as zero. Any other failure is kept in
 * *result, since it would have the device described wrongly. */
static int attribute(CUdevice device, CUdevice_attribute which, CUresult *result)
{
    int value = 0;
    CUresult asked = xf_cu.cuDeviceGetAttribute(&value, which, device);
    if (asked == CUDA_ERROR_OUT_OF_MEMORY || asked == CUDA_ERROR_UNKNOWN)
        *result = asked;
    return asked == CUDA_SUCCESS ? value : 0;
}

static CUresult describe(int ordinal, xf_caps *caps)
{
    xfer_device_info *info = &caps->info;
    CUdevice device = 0;
    CUresult result = xf_cu.cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = xf_cu.cuDeviceGetName(info->model, sizeof info->model, device);
    if (result == CUDA_SUCCESS)
        result = xf_cu.cuDeviceTotalMem(&info->memory_bytes, device);
    info->max_buffer_bytes = info->memory_bytes;
    if (xf_cu.cuDeviceGetPCIBusId(caps->bus_id, sizeof caps->bus_id, device) != CUDA_SUCCESS)
        caps->bus_id[0] = '\0';
    for (char *digit = caps->bus_id; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);

    bool maps = attribute(device, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, &result);
    info->features = XFER_FEATURE_GPU;
    if (attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED, &result))
        info->features |= XFER_FEATURE_SHARED_MEMORY;
    if (maps)
        info->features |= XFER_FEATURE_ZERO_COPY | XFER_FEATURE_ZERO_COPY_POINTER;
    if (maps && xf_cu.cuStreamWaitValue32 && xf_cu.cuStreamWriteValue32)
        info->features |= XFER_FEATURE_QUEUED_STAGING;

    xf_source pinned = attribute(device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, &result)
                           ? XF_SOURCE_ADOPTED
                           : XF_SOURCE_DRIVER;
    caps->source[XFER_PAGEABLE] = XF_SOURCE_PAGES;
    caps->source[XFER_PINNED] = pinned;
    caps->source[XFER_ZERO_COPY] = maps ? pinned : XF_SOURCE_NONE;
    caps->source[XFER_DEVICE] = XF_SOURCE_DRIVER;
    caps->alignment = (size_t)attribute(device, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, &result);
    caps->texture_pitch_bytes =
        (size_t)attribute(device, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, &result);
    for (xf_direction way = XF_UPLOAD; way < XF_ON_HOST; way++)
        caps->max_pitch[way] = (size_t)attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH, &result);
    caps->link_is_coherent = attribute(
        device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, &result);
    /* Kilohertz and bits, with two transfers a cycle. */
    caps->memory_rate = attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &result) * 1e-6 *
                        attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &result) / 4;
#if CUDA_VERSION >= 13000
    /* It takes host addresses for the device's own. */
    caps->copies_lists =
        xf_cu.cuMemcpyBatchAsync &&
        attribute(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, &result);
    caps->list_inline_bytes = 24 * (size_t)1024;
#endif
    caps->max_fill_pattern = sizeof(uint32_t);
    caps->eager_upload_bytes = INLINED_UPLOAD;
    caps->pageable_copies_block = caps->default_stream_orders = true;
    caps->pinned_is_portable = caps->events_are_portable = true;
    return result;
}

size_t xf_cuda_probe(xfer_backend_info *info, xf_caps *devices)
{
    const char *why = NULL;
    void *library = xf_os_library(XF_CUDA_LIBRARY, &why);
    const char *missing = library ? bind_library(library) : NULL;
    if (!library || missing) {
        info->state = library ? XFER_BACKEND_BROKEN : XFER_BACKEND_ABSENT;
        (void)snprintf(info->detail, sizeof info->detail,
                       library ? "the driver is too old: it lacks %s" : "no driver: %s",
                       library ? missing : why);
        return 0;
    }

    int count = 0;
    CUresult result = xf_cu.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = xf_cu.cuDeviceGetCount(&count);
    count = count < XF_MAX_ORDINALS ? count : XF_MAX_ORDINALS;
    for (int i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = describe(i, &devices[i]);
    if (result == CUDA_SUCCESS && !count)
        result = CUDA_ERROR_NO_DEVICE;
    if (result != CUDA_SUCCESS) {
        bool absent = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
        info->state = absent ? XFER_BACKEND_ABSENT : XFER_BACKEND_BROKEN;
        (void)snprintf(info->detail, sizeof info->detail, "starting the driver gave %s (%d)",
                       name_of(result), (int)result);
        return 0;
    }

    int version = 0;
    xf_cu.cuDriverGetVersion(&version);
    info->state = XFER_BACKEND_READY;
    (void)snprintf(info->detail, sizeof info->detail, "driver for CUDA %d.%d", version / 1000,
                   version % 1000 / 10);
    device_count = count;
    return (size_t)count;
}

int xf_cuda_device_count(void)
{
    return device_count;
}

int xf_cuda_current(void **context)
{
    CUcontext current = NULL;
    CUdevice device = 0; /* The driver's device handles are the ordinals. */
    if (!already_loaded() || xf_cu.cuCtxGetCurrent(&current) != CUDA_SUCCESS || !current ||
        xf_cu.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return -1;
    *context = current;
    return device;
}

bool xf_cuda_locate(const void *ptr, xf_foreign *out)
{
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    size_t bytes = 0;
    char *host = NULL;
    CUcontext context = NULL;
    CUpointer_attribute which[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_CONTEXT};
    void *values[] = {&type, &managed, &ordinal, &start, &bytes, &host, &context};
    CUdeviceptr address = (uintptr_t)ptr;
    if (!already_loaded() ||
        xf_cu.cuPointerGetAttributes(XF_COUNT(which), which, values, address) != CUDA_SUCCESS ||
        !type)
        return false;

    *out = (xf_foreign){.ordinal = ordinal < 0 ? 0 : ordinal,
                        .context = context,
                        .device_memory = managed || type != CU_MEMORYTYPE_HOST};
    if (managed || type == CU_MEMORYTYPE_HOST)
        out->host = host ? host : (char *)ptr;
    /* Registered memory has two addresses, and its range may be given in either. */
    size_t offset = address - start < bytes ? address - start : (uintptr_t)host - start;
    if (offset < bytes) {
        out->bytes_before = offset;
        out->bytes_left = bytes - offset;
    } else if (out->device_memory) {
        out->bytes_left = SIZE_MAX;
    }
    return true;
}

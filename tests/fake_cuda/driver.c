/* Start-up, shutdown, the checks that every call makes, and the test controls. */
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fake_settings fake_config;
struct CUctx_st fake_contexts[FAKE_MAX_CONTEXTS] = {{.device = 0}, {.device = 1}};
_Thread_local bool fake_on_stream_thread;

static CUresult driver_state = CUDA_ERROR_NOT_INITIALIZED;
static bool forked;
static _Thread_local const char *current_call;

static struct {
    const char *prefix;
    unsigned countdown;
    CUresult error;
    bool happened;
} failure;

void *fake_new(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

CUresult fake_misuse(CUresult error)
{
    if (fake_config.strict) {
        fprintf(stderr, "fake libcuda: %s was misused (CUresult %d)\n", current_call, (int)error);
        abort();
    }
    return error;
}

CUresult fake_health(CUcontext context)
{
    return driver_state != CUDA_SUCCESS ? driver_state : context->sticky;
}

static CUresult injected_failure(const char *call)
{
    if (!failure.countdown || strncmp(call, failure.prefix, strlen(failure.prefix)) != 0)
        return CUDA_SUCCESS;
    failure.happened = --failure.countdown == 0;
    return failure.happened ? failure.error : CUDA_SUCCESS;
}

CUresult fake_enter(const char *call, fake_need need)
{
    current_call = call;
    if (forked) /* The lock may belong to a thread that the child does not have. */
        return fake_misuse(CUDA_ERROR_NOT_INITIALIZED);
    fake_lock();
    if (fake_on_stream_thread)
        return fake_misuse(CUDA_ERROR_NOT_PERMITTED);
    if (need >= FAKE_NEEDS_INIT)
        FAKE_TRY(driver_state);
    if (need >= FAKE_NEEDS_CONTEXT && !fake_current())
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    if (need >= FAKE_NEEDS_CONTEXT && !fake_current()->active)
        return fake_misuse(CUDA_ERROR_CONTEXT_IS_DESTROYED);
    if (need >= FAKE_NEEDS_HEALTH)
        FAKE_TRY(fake_health(fake_current()));
    return injected_failure(call);
}

void fake_leave(const CUresult *entered)
{
    (void)entered;
    if (!forked)
        fake_unlock();
}

static void note_fork(void)
{
    forked = true;
}

/* Exit handlers that were registered before cuInit find the driver gone. */
static void shut_down(void)
{
    if (forked)
        return;
    fake_lock();
    driver_state = CUDA_ERROR_DEINITIALIZED;
    for (unsigned i = 0; i < FAKE_MAX_CONTEXTS; i++)
        fake_quiesce(&fake_contexts[i]);
    fake_unlock();
}

static unsigned setting(const char *name, unsigned fallback)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : fallback;
}

CUresult cuInit(unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_NOTHING);
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (driver_state != CUDA_ERROR_NOT_INITIALIZED)
        return driver_state;
    FAKE_TRY((CUresult)setting("FAKE_CUDA_INIT_ERROR", CUDA_SUCCESS));
    unsigned devices = setting("FAKE_CUDA_DEVICES", FAKE_MAX_DEVICES);
    if (!devices)
        return CUDA_ERROR_NO_DEVICE;
    fake_config = (fake_settings){
        .devices = devices < FAKE_MAX_DEVICES ? devices : FAKE_MAX_DEVICES,
        .delay_us = setting("FAKE_CUDA_DELAY_US", 100),
        .seed = setting("FAKE_CUDA_SEED", 1),
        .memory_bytes = (size_t)setting("FAKE_CUDA_MEMORY_MIB", 2048) << 20,
        .max_pitch = setting("FAKE_CUDA_MAX_PITCH", INT32_MAX),
        .no_kernels = setting("FAKE_CUDA_NO_KERNELS", 0),
        .no_odd_pitch = setting("FAKE_CUDA_NO_ODD_PITCH", 0),
        .no_peers = setting("FAKE_CUDA_NO_PEERS", 0),
        .no_memops = setting("FAKE_CUDA_NO_MEMOPS", 0),
        .no_register = setting("FAKE_CUDA_NO_REGISTER", 0),
        .strict = setting("FAKE_CUDA_STRICT", 0),
    };
    pthread_atfork(NULL, NULL, note_fork);
    atexit(shut_down);
    driver_state = CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    if (!driverVersion)
        return CUDA_ERROR_INVALID_VALUE;
    *driverVersion = FAKE_CUDA_OLD ? 11040 : 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define NAME(suffix)                                                                               \
    case CUDA_##suffix:                                                                            \
        *pStr = "CUDA_" #suffix;                                                                   \
        return CUDA_SUCCESS

    switch (error) {
        NAME(SUCCESS);
        NAME(ERROR_INVALID_VALUE);
        NAME(ERROR_OUT_OF_MEMORY);
        NAME(ERROR_NOT_INITIALIZED);
        NAME(ERROR_DEINITIALIZED);
        NAME(ERROR_STUB_LIBRARY);
        NAME(ERROR_NO_DEVICE);
        NAME(ERROR_INVALID_DEVICE);
        NAME(ERROR_INVALID_CONTEXT);
        NAME(ERROR_INVALID_IMAGE);
        NAME(ERROR_NO_BINARY_FOR_GPU);
        NAME(ERROR_INVALID_HANDLE);
        NAME(ERROR_NOT_FOUND);
        NAME(ERROR_ILLEGAL_STATE);
        NAME(ERROR_NOT_READY);
        NAME(ERROR_ILLEGAL_ADDRESS);
        NAME(ERROR_CONTEXT_IS_DESTROYED);
        NAME(ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        NAME(ERROR_HOST_MEMORY_NOT_REGISTERED);
        NAME(ERROR_PEER_ACCESS_UNSUPPORTED);
        NAME(ERROR_PEER_ACCESS_ALREADY_ENABLED);
        NAME(ERROR_NOT_PERMITTED);
        NAME(ERROR_NOT_SUPPORTED);
        NAME(ERROR_SYSTEM_DRIVER_MISMATCH);
        NAME(ERROR_STREAM_CAPTURE_UNSUPPORTED);
        NAME(ERROR_STREAM_CAPTURE_INVALIDATED);
        NAME(ERROR_STREAM_CAPTURE_UNJOINED);
        NAME(ERROR_STREAM_CAPTURE_ISOLATION);
        NAME(ERROR_STREAM_CAPTURE_IMPLICIT);
        NAME(ERROR_CAPTURED_EVENT);
        NAME(ERROR_UNKNOWN);
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
#undef NAME
}

fake_cuda_usage fake_cuda_get_usage_of(CUcontext context)
{
    fake_lock();
    fake_cuda_usage usage = context->usage;
    fake_unlock();
    return usage;
}

fake_cuda_usage fake_cuda_get_usage(int device)
{
    return fake_cuda_get_usage_of(&fake_contexts[device]);
}

void fake_cuda_fail_call(const char *prefix, unsigned nth, CUresult error)
{
    fake_lock();
    failure.prefix = prefix;
    failure.countdown = nth;
    failure.error = error;
    failure.happened = false;
    fake_unlock();
}

bool fake_cuda_disarm(void)
{
    fake_lock();
    bool happened = failure.happened;
    failure.countdown = 0;
    failure.happened = false;
    fake_unlock();
    return happened;
}

void fake_cuda_fault(int device, unsigned nth_copy)
{
    fake_lock();
    fake_contexts[device].copies_until_fault = nth_copy;
    if (!nth_copy) {
        fake_contexts[device].sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
        fake_quiesce(&fake_contexts[device]); /* No real copy outlives its context's fault. */
    }
    fake_unlock();
}

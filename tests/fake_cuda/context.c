/* Devices, their primary contexts, and each thread's context stack. */
#include "internal.h"

#include <stdio.h>

enum { STACK_DEPTH = 32 };

static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local unsigned depth;

CUcontext fake_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_device(CUdevice device)
{
    bool exists = device >= 0 && (unsigned)device < fake_config.devices;
    return exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    *count = (int)fake_config.devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    snprintf(name, (size_t)len, "Fake GPU %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    *bytes = fake_config.memory_bytes;
    return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return 1;
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        return !fake_config.no_register;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
        return 2;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 16;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return (int)fake_config.max_pitch;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
        return FAKE_TEXTURE_ALIGNMENT;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT:
        return FAKE_TEXTURE_PITCH_ALIGNMENT;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    if (attrib < 1 || attrib >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *pi = attribute_value(attrib);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    CUcontext context = &fake_contexts[dev];
    if (!context->usage.retains++) {
        context->legacy = fake_stream_start(context, FAKE_LEGACY);
        context->whole = fake_stream_start(context, FAKE_WHOLE_CONTEXT);
    }
    *pctx = context;
    return CUDA_SUCCESS;
}

static void reset(CUcontext context)
{
    for (CUstream stream = context->streams; stream; stream = stream->next)
        fake_stream_stop(stream);
    fake_drop_memory(context);
    context->usage = (fake_cuda_usage){0};
    context->sticky = CUDA_SUCCESS;
    context->copies_until_fault = 0;
    context->resets++;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    CUcontext context = &fake_contexts[dev];
    if (!context->usage.retains)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    if (context->usage.retains == 1)
        fake_wait_context(context); /* Another thread may retain it meanwhile. */
    if (!--context->usage.retains)
        reset(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    *flags = 0;
    *active = fake_contexts[dev].usage.retains != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    *pctx = fake_current();
    return CUDA_SUCCESS;
}

/* Asking with no context is how callers find out that there is none, so it is no misuse. */
CUresult cuCtxGetDevice(CUdevice *device)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!fake_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = (CUdevice)(fake_current() - fake_contexts);
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (!context || depth == STACK_DEPTH)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    return push(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!depth)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    if (pctx)
        *pctx = fake_current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (depth)
        depth--;
    return ctx ? push(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_check_context_wait(fake_current()));
    return fake_wait_context(fake_current());
}

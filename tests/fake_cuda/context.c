/* Devices, their contexts, and each thread's context stack. */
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

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", dev ? 0xD8U : 0x3BU);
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
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return 1;
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
        return !fake_config.no_register;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
        return fake_config.no_register; /* Only registered memory has two addresses. */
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

static CUcontext retain(CUcontext context)
{
    context->usage.retains++;
    if (!context->active) {
        context->active = true;
        context->legacy = fake_stream_start(context, FAKE_LEGACY);
        context->whole = fake_stream_start(context, FAKE_WHOLE_CONTEXT);
    }
    return context;
}

static unsigned bit_of(CUcontext context)
{
    return 1U << (context - fake_contexts);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    *pctx = retain(&fake_contexts[dev]);
    return CUDA_SUCCESS;
}

static void reset(CUcontext context)
{
    for (CUstream stream = context->streams; stream; stream = stream->next)
        fake_stream_stop(stream);
    fake_drop_memory(context);
    context->usage = (fake_cuda_usage){0};
    context->active = false;
    context->sticky = CUDA_SUCCESS;
    context->copies_until_fault = 0;
    context->resets++;
    context->peers = 0;
    for (unsigned i = 0; i < FAKE_MAX_CONTEXTS; i++)
        fake_contexts[i].peers &= ~bit_of(context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    CUcontext context = &fake_contexts[dev];
    if (!context->usage.retains)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    if (context->usage.retains == 1 && context->active)
        fake_wait_context(context); /* Another thread may retain it meanwhile. */
    if (!--context->usage.retains)
        reset(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    CUcontext context = &fake_contexts[dev];
    if (context->active)
        fake_wait_context(context);
    size_t retains = context->usage.retains;
    reset(context);
    context->usage.retains = retains;
    return CUDA_SUCCESS;
}

#if !FAKE_CUDA_OLD
CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    ctx = ctx ? ctx : fake_current();
    if (!ctx || !ctx->active)
        return ctx ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
    *ctxId = 1ULL + (size_t)(ctx - fake_contexts) + (size_t)ctx->resets * FAKE_MAX_CONTEXTS;
    return CUDA_SUCCESS;
}
#endif

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    *flags = 0;
    *active = fake_contexts[dev].active;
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
    *device = fake_current()->device;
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

/* A destroyed context's handle is the first to be used again. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    if (flags) /* not modelled */
        return fake_misuse(CUDA_ERROR_NOT_SUPPORTED);
    for (unsigned i = FAKE_MAX_DEVICES; i < FAKE_MAX_CONTEXTS; i++) {
        if (!fake_contexts[i].usage.retains) {
            fake_contexts[i].device = dev;
            *pctx = retain(&fake_contexts[i]);
            return push(*pctx);
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!ctx || ctx < &fake_contexts[FAKE_MAX_DEVICES] || !ctx->usage.retains)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    fake_wait_context(ctx);
    reset(ctx);
    depth -= fake_current() == ctx;
    return CUDA_SUCCESS;
}

bool fake_can_reach(CUcontext context, CUcontext owner)
{
    return context == owner || (context->peers & bit_of(owner));
}

static bool are_peers(CUdevice a, CUdevice b)
{
    return a != b && !fake_config.no_peers;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_device(dev));
    FAKE_TRY(check_device(peerDev));
    *canAccessPeer = are_peers(dev, peerDev);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (!peerContext || !peerContext->active || peerContext == fake_current())
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!are_peers(fake_current()->device, peerContext->device))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (fake_can_reach(fake_current(), peerContext))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    fake_current()->peers |= bit_of(peerContext);
    return CUDA_SUCCESS;
}

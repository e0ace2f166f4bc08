#include "baseline/baseline.h"
#include "baseline/loader.h"
#include "cuda/driver.h"

#include <math.h>
#include <string.h>
#include <xfer/cuda.h>

#define KERNEL_ENTRIES(X)                                                                          \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleUnload) X(cuLaunchKernel)
#define POOL_ENTRIES(X)                                                                            \
    X(cuDeviceGetDefaultMemPool) X(cuMemPoolSetAttribute) X(cuMemAllocAsync) X(cuMemFreeAsync)

typedef struct {
    KERNEL_ENTRIES(DECLARE_ENTRY)
    POOL_ENTRIES(DECLARE_ENTRY)
} extra_api;

/* An old version and target, which every driver can compile. */
static const char spin_ptx[] = ".version 6.3\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 out, .param .u32 rounds)\n"
                               "{\n"
                               "    .reg .pred %more;\n"
                               "    .reg .u32 %left, %value, %high;\n"
                               "    .reg .u64 %address;\n"
                               "    ld.param.u32 %left, [rounds];\n"
                               "    mov.u32 %value, %left;\n"
                               "again:\n"
                               "    shr.u32 %high, %value, 7;\n"
                               "    mad.lo.u32 %value, %value, 1664525, %high;\n"
                               "    setp.gt.u32 %more, %left, 1;\n"
                               "    sub.u32 %left, %left, 1;\n"
                               "    @%more bra again;\n"
                               "    ld.param.u64 %address, [out];\n"
                               "    st.u32 [%address], %value;\n"
                               "    ret;\n"
                               "}\n";

static xf_cuda_api cu;
static extra_api extra;
static struct cuda_state {
    void *library;
    bool context_pushed, has_pool;
    CUstream stream, xfer_stream;
    CUmodule module;
    CUfunction spin;
} state;

static bool check(CUresult result, const char *call, bench_outcome otherwise)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    cu.cuGetErrorName(result, &name);
    problem_set(otherwise, "%s: %s", call, name ? name : "unknown CUDA error");
    return false;
}

#define CALL(api, name, ...) check((api).name(__VA_ARGS__), #name, BENCH_FAILED)

static const char *resolve_kernel_entries(void *library, extra_api *api)
{
    const char *missing = NULL;
    KERNEL_ENTRIES(XF_RESOLVE_REQUIRED)
    return missing;
}

/* By default the driver's pool gives its memory back at every sync, which is not its best. */
static bool prepare_pool(void *library, extra_api *api)
{
    const char *missing = NULL;
    POOL_ENTRIES(XF_RESOLVE_REQUIRED)
    CUdevice device;
    CUmemoryPool pool;
    cuuint64_t keep_all = UINT64_MAX;
    return !missing && cu.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
           api->cuDeviceGetDefaultMemPool(&pool, device) == CUDA_SUCCESS &&
           api->cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all) ==
               CUDA_SUCCESS;
}

/* The context stays current throughout, as it does in a program that uses cudart. */
static bool cuda_open(xfer_device *device, xfer_queue *queue)
{
    CUcontext context;
    state.library = load_driver(XF_CUDA_LIBRARY);
    if (!state.library || !none_missing(xf_cuda_resolve(state.library, &cu), BENCH_FAILED) ||
        !succeeded(xfer_cuda_context(device, &context)) ||
        !succeeded(xfer_cuda_stream(queue, &state.xfer_stream)) ||
        !CALL(cu, cuCtxPushCurrent, context))
        return false;
    state.context_pushed = true;
    state.has_pool = prepare_pool(state.library, &extra);
    return CALL(cu, cuStreamCreate, &state.stream, CU_STREAM_DEFAULT);
}

static void cuda_close(void)
{
    CUcontext popped;
    if (state.module)
        CALL(extra, cuModuleUnload, state.module);
    if (state.stream)
        CALL(cu, cuStreamDestroy, state.stream);
    if (state.context_pushed)
        CALL(cu, cuCtxPopCurrent, &popped);
    state = (struct cuda_state){0};
}

static CUdeviceptr address_of(raw_memory memory)
{
    return (uintptr_t)memory.handle + memory.offset;
}

static bool cuda_alloc(xfer_kind kind, size_t bytes, raw_memory *out)
{
    CUdeviceptr address = 0;
    void *host = NULL;
    unsigned flags = kind == XFER_ZERO_COPY ? CU_MEMHOSTALLOC_DEVICEMAP : 0;
    if (!(kind == XFER_DEVICE ? CALL(cu, cuMemAlloc, &address, bytes)
                              : CALL(cu, cuMemHostAlloc, &host, bytes, flags)))
        return false;
    *out = (raw_memory){.kind = kind, .host = host, .handle = (void *)(uintptr_t)address};
    return true;
}

static void cuda_free(raw_memory memory)
{
    if (memory.host)
        CALL(cu, cuMemFreeHost, memory.host);
    else
        CALL(cu, cuMemFree, address_of(memory));
}

static bool cuda_native(xfer_buffer *buffer, raw_memory *out)
{
    *out = (raw_memory){.kind = XFER_DEVICE};
    return succeeded(xfer_cuda_ptr(buffer, &out->handle));
}

static void copy_on(CUstream stream, raw_memory dst, raw_memory src, size_t bytes)
{
    if (src.host)
        CALL(cu, cuMemcpyHtoDAsync, address_of(dst), raw_host(src), bytes, stream);
    else if (dst.host)
        CALL(cu, cuMemcpyDtoHAsync, raw_host(dst), address_of(src), bytes, stream);
    else
        CALL(cu, cuMemcpyDtoDAsync, address_of(dst), address_of(src), bytes, stream);
}

static void cuda_copy(raw_memory dst, raw_memory src, size_t bytes)
{
    if (src.host)
        CALL(cu, cuMemcpyHtoD, address_of(dst), raw_host(src), bytes);
    else if (dst.host)
        CALL(cu, cuMemcpyDtoH, raw_host(dst), address_of(src), bytes);
    else
        copy_on(CU_STREAM_LEGACY, dst, src, bytes);

    /* A pageable upload returns once its source is staged, and a device copy does not wait. */
    if (!dst.host && (!src.host || src.kind == XFER_PAGEABLE))
        CALL(cu, cuStreamSynchronize, CU_STREAM_LEGACY);
}

static void cuda_copy_async(raw_memory dst, raw_memory src, size_t bytes)
{
    copy_on(state.stream, dst, src, bytes);
}

static void cuda_fill_async(raw_memory dst, const void *value, size_t value_bytes, size_t bytes)
{
    unsigned word = 0;
    memcpy(&word, value, value_bytes);
    if (value_bytes == 1)
        CALL(cu, cuMemsetD8Async, address_of(dst), *(const unsigned char *)value, bytes,
             state.stream);
    else
        CALL(cu, cuMemsetD32Async, address_of(dst), word, bytes / sizeof word, state.stream);
}

static void cuda_wait(void)
{
    CALL(cu, cuStreamSynchronize, state.stream);
}

static bool cuda_alloc_free_async(size_t bytes)
{
    CUdeviceptr address;
    return state.has_pool && CALL(extra, cuMemAllocAsync, &address, bytes, state.stream) &&
           CALL(extra, cuMemFreeAsync, address, state.stream);
}

static double cuda_used_bytes(void)
{
    size_t unused, total;
    return CALL(cu, cuMemGetInfo, &unused, &total) ? (double)(total - unused) : NAN;
}

/* A driver may come without its PTX compiler, which is no failure of libxfer's. */
static bool cuda_load_spin(void)
{
    return none_missing(resolve_kernel_entries(state.library, &extra), BENCH_NOT_RUN) &&
           (state.module || check(extra.cuModuleLoadData(&state.module, spin_ptx),
                                  "cuModuleLoadData", BENCH_NOT_RUN)) &&
           CALL(extra, cuModuleGetFunction, &state.spin, state.module, "spin");
}

static void cuda_spin(bool on_xfer_queue, raw_memory out, uint32_t rounds)
{
    CUdeviceptr address = address_of(out);
    void *arguments[] = {&address, &rounds};
    CALL(extra, cuLaunchKernel, state.spin, 1, 1, 1, 1, 1, 1, 0,
         on_xfer_queue ? state.xfer_stream : state.stream, arguments, NULL);
}

const baseline baseline_cuda = {
    .open = cuda_open,
    .close = cuda_close,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .native = cuda_native,
    .copy = cuda_copy,
    .copy_async = cuda_copy_async,
    .fill_async = cuda_fill_async,
    .wait = cuda_wait,
    .alloc_free_async = cuda_alloc_free_async,
    .used_bytes = cuda_used_bytes,
    .load_spin = cuda_load_spin,
    .spin = cuda_spin,
};

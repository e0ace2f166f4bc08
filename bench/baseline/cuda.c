#include "baseline/baseline.h"
#include "baseline/loader.h"
#include "cuda/driver.h"

#include <math.h>
#include <string.h>
#include <xfer/cuda.h>

#define POOL_ENTRIES(X)                                                                            \
    X(cuDeviceGetDefaultMemPool) X(cuMemPoolSetAttribute) X(cuMemAllocAsync) X(cuMemFreeAsync)
#define PITCHED_ENTRIES(X)                                                                         \
    X(cuMemAllocPitch) X(cuMemcpy2DAsync) X(cuMemsetD2D8Async) X(cuMemsetD2D32Async)

typedef struct {
    POOL_ENTRIES(DECLARE_ENTRY)
    PITCHED_ENTRIES(DECLARE_ENTRY)
#if CUDA_VERSION >= 12080
    /* cuMemcpyBatchAsync as of CUDA 12.8, and as of 13.0, which dropped the failing index. */
    CUresult (*batch_v1)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                         size_t *, size_t, size_t *, CUstream);
    CUresult (*batch_v2)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                         size_t *, size_t, CUstream);
#endif
} extra_api;

enum { WIDEST_ACCESS = 16, BLOCK_THREADS = 256 };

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

/* Empty in a build without nvcc. */
extern const unsigned char bench_workloads_fatbin[];
extern const size_t bench_workloads_fatbin_bytes;

static xf_cuda_api cu;
static extra_api extra;
static struct cuda_state {
    bool context_pushed, has_pool;
    CUcontext context;
    CUstream streams[RAW_STREAMS], xfer_stream;
    CUmodule module, workload_module;
    CUfunction spin, workloads[BENCH_WORKLOADS];
} state;
static _Thread_local CUstream own_stream;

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

static void resolve_optional_entries(void *library, extra_api *api)
{
    PITCHED_ENTRIES(XF_RESOLVE)
#if CUDA_VERSION >= 12080
    api->batch_v1 = (__typeof__(api->batch_v1))dlsym(library, "cuMemcpyBatchAsync");
    api->batch_v2 = (__typeof__(api->batch_v2))dlsym(library, "cuMemcpyBatchAsync_v2");
#endif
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
    void *library = load_driver(XF_CUDA_LIBRARY);
    if (!library || !none_missing(xf_cuda_resolve(library, &cu), BENCH_FAILED) ||
        !succeeded(xfer_cuda_context(device, &state.context)) ||
        !succeeded(xfer_cuda_stream(queue, &state.xfer_stream)) ||
        !CALL(cu, cuCtxPushCurrent, state.context))
        return false;
    state.context_pushed = true;
    resolve_optional_entries(library, &extra);
    state.has_pool = prepare_pool(library, &extra);
    bool created = CALL(cu, cuStreamCreate, &state.streams[0], CU_STREAM_DEFAULT);
    own_stream = state.streams[0];
    return created;
}

static void cuda_use_stream(unsigned number)
{
    CUcontext current;
    if (!own_stream && CALL(cu, cuCtxGetCurrent, &current) && !current)
        CALL(cu, cuCtxPushCurrent, state.context);
    if (!state.streams[number])
        CALL(cu, cuStreamCreate, &state.streams[number], CU_STREAM_NON_BLOCKING);
    own_stream = state.streams[number];
}

static bool cuda_start_alone(const xfer_device_info *info)
{
    CUdevice device;
    CUcontext context;
    void *library = load_driver(XF_CUDA_LIBRARY);
    return library && none_missing(xf_cuda_resolve(library, &cu), BENCH_FAILED) &&
           CALL(cu, cuInit, 0) && CALL(cu, cuDeviceGet, &device, info->ordinal) &&
           CALL(cu, cuDevicePrimaryCtxRetain, &context, device) &&
           CALL(cu, cuCtxPushCurrent, context);
}

static void cuda_close(void)
{
    CUcontext popped;
    if (state.module)
        CALL(cu, cuModuleUnload, state.module);
    if (state.workload_module)
        CALL(cu, cuModuleUnload, state.workload_module);
    for (size_t i = 0; i < RAW_STREAMS; i++)
        if (state.streams[i])
            CALL(cu, cuStreamDestroy, state.streams[i]);
    own_stream = NULL;
    if (state.context_pushed)
        CALL(cu, cuCtxPopCurrent, &popped);
    state = (struct cuda_state){0};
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

static bool cuda_alloc_pitched(size_t row_bytes, size_t rows, size_t *row_pitch, raw_memory *out)
{
    CUdeviceptr address;
    if (!extra.cuMemAllocPitch ||
        !CALL(extra, cuMemAllocPitch, &address, row_pitch, row_bytes, rows, WIDEST_ACCESS))
        return false;
    *out = (raw_memory){.kind = XFER_DEVICE, .handle = (void *)(uintptr_t)address};
    return true;
}

static void cuda_free(raw_memory memory)
{
    if (memory.host)
        CALL(cu, cuMemFreeHost, memory.host);
    else
        CALL(cu, cuMemFree, raw_address(memory));
}

static bool cuda_pin(raw_memory memory, size_t bytes)
{
    CUresult result = cu.cuMemHostRegister(raw_host(memory), bytes, 0);
    return check(result, "cuMemHostRegister",
                 result == CUDA_ERROR_NOT_SUPPORTED ? BENCH_NOT_RUN : BENCH_FAILED);
}

static void cuda_unpin(raw_memory memory)
{
    CALL(cu, cuMemHostUnregister, raw_host(memory));
}

static bool cuda_native(xfer_buffer *buffer, raw_memory *out)
{
    *out = (raw_memory){.kind = XFER_DEVICE};
    return succeeded(xfer_cuda_ptr(buffer, &out->handle));
}

static void copy_on(CUstream stream, raw_memory dst, raw_memory src, size_t bytes)
{
    if (src.host)
        CALL(cu, cuMemcpyHtoDAsync, raw_address(dst), raw_host(src), bytes, stream);
    else if (dst.host)
        CALL(cu, cuMemcpyDtoHAsync, raw_host(dst), raw_address(src), bytes, stream);
    else
        CALL(cu, cuMemcpyDtoDAsync, raw_address(dst), raw_address(src), bytes, stream);
}

static void cuda_copy(raw_memory dst, raw_memory src, size_t bytes)
{
    if (src.host)
        CALL(cu, cuMemcpyHtoD, raw_address(dst), raw_host(src), bytes);
    else if (dst.host)
        CALL(cu, cuMemcpyDtoH, raw_host(dst), raw_address(src), bytes);
    else
        copy_on(CU_STREAM_LEGACY, dst, src, bytes);

    /* A pageable upload returns once its source is staged, and a device copy does not wait. */
    if (!dst.host && (!src.host || src.kind == XFER_PAGEABLE))
        CALL(cu, cuStreamSynchronize, CU_STREAM_LEGACY);
}

static void cuda_copy_async(raw_memory dst, raw_memory src, size_t bytes)
{
    copy_on(own_stream, dst, src, bytes);
}

static void cuda_fill_async(raw_memory dst, const void *value, size_t value_bytes, size_t bytes)
{
    unsigned word = 0;
    memcpy(&word, value, value_bytes);
    if (value_bytes == 1)
        CALL(cu, cuMemsetD8Async, raw_address(dst), *(const unsigned char *)value, bytes,
             own_stream);
    else
        CALL(cu, cuMemsetD32Async, raw_address(dst), word, bytes / sizeof word, own_stream);
}

/* The fields that CUDA_MEMCPY2D and CUDA_MEMCPY3D have in common, for `src` or `dst`. */
#define BOX_FIELDS(end)                                                                            \
    .end##MemoryType = (end).first.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,               \
    .end##Host = (end).first.host ? raw_host((end).first) : NULL,                                  \
    .end##Device = (end).first.host ? 0 : raw_address((end).first), .end##Pitch = (end).row_pitch

/* Within the device, a 2D copy may refuse pitches that are not from cuMemAllocPitch. */
static void cuda_copy_box_async(raw_box dst, raw_box src, xfer_dim3 extent)
{
    if (extent.z == 1 && (dst.first.host || src.first.host) && extra.cuMemcpy2DAsync) {
        CUDA_MEMCPY2D copy = {BOX_FIELDS(dst), BOX_FIELDS(src), .WidthInBytes = extent.x,
                              .Height = extent.y};
        CALL(extra, cuMemcpy2DAsync, &copy, own_stream);
    } else {
        CUDA_MEMCPY3D copy = {BOX_FIELDS(dst),
                              BOX_FIELDS(src),
                              .dstHeight = dst.slice_pitch / dst.row_pitch,
                              .srcHeight = src.slice_pitch / src.row_pitch,
                              .WidthInBytes = extent.x,
                              .Height = extent.y,
                              .Depth = extent.z};
        CALL(cu, cuMemcpy3DAsync, &copy, own_stream);
    }
}

static void cuda_fill_rows_async(raw_box dst, const void *value, size_t value_bytes,
                                 xfer_dim2 extent)
{
    unsigned word = 0;
    memcpy(&word, value, value_bytes);
    if (!extra.cuMemsetD2D8Async || !extra.cuMemsetD2D32Async)
        none_missing("cuMemsetD2D", BENCH_NOT_RUN);
    else if (value_bytes == 1)
        CALL(extra, cuMemsetD2D8Async, raw_address(dst.first), dst.row_pitch,
             *(const unsigned char *)value, extent.x, extent.y, own_stream);
    else
        CALL(extra, cuMemsetD2D32Async, raw_address(dst.first), dst.row_pitch, word,
             extent.x / sizeof word, extent.y, own_stream);
}

#if CUDA_VERSION >= 12080
static void cuda_copy_batch_async(const raw_batch *batch)
{
    /* NVIDIA advises leaving the order open for a malloc source that the stream does not touch. */
    CUmemcpyAttributes all = {.srcAccessOrder = batch->src_kind == XFER_PAGEABLE
                                                    ? CU_MEMCPY_SRC_ACCESS_ORDER_ANY
                                                    : CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    const char *name = "cuMemcpyBatchAsync";
    size_t first = 0, failed;
    if (extra.batch_v2)
        check(extra.batch_v2(batch->dst, batch->src, batch->bytes, batch->count, &all, &first, 1,
                             own_stream),
              name, BENCH_FAILED);
    else if (extra.batch_v1)
        check(extra.batch_v1(batch->dst, batch->src, batch->bytes, batch->count, &all, &first, 1,
                             &failed, own_stream),
              name, BENCH_FAILED);
    else
        none_missing(name, BENCH_NOT_RUN);
}
#endif

static void cuda_wait(void)
{
    CALL(cu, cuStreamSynchronize, own_stream);
}

static bool cuda_alloc_free_async(size_t bytes)
{
    CUdeviceptr address;
    return state.has_pool && CALL(extra, cuMemAllocAsync, &address, bytes, own_stream) &&
           CALL(extra, cuMemFreeAsync, address, own_stream);
}

static double cuda_used_bytes(void)
{
    size_t unused, total;
    return CALL(cu, cuMemGetInfo, &unused, &total) ? (double)(total - unused) : NAN;
}

/* A driver may be unable to run these, say for want of a PTX compiler. That is no failure of
 * libxfer's. */
static bool load_kernel(CUmodule *module, const void *image, const char *name, CUfunction *out)
{
    return (*module ||
            check(cu.cuModuleLoadData(module, image), "cuModuleLoadData", BENCH_NOT_RUN)) &&
           check(cu.cuModuleGetFunction(out, *module, name), "cuModuleGetFunction", BENCH_NOT_RUN);
}

static bool cuda_load_spin(void)
{
    return load_kernel(&state.module, spin_ptx, "spin", &state.spin);
}

static bool cuda_load_workloads(void)
{
    if (bench_workloads_fatbin_bytes == 0)
        problem_set(BENCH_NOT_RUN, "this command was built without nvcc");
    for (bench_workload each = 0; each < BENCH_WORKLOADS && problem_none(); each++)
        load_kernel(&state.workload_module, bench_workloads_fatbin, raw_kernel_names[each],
                    &state.workloads[each]);
    return problem_none();
}

static void cuda_launch(const raw_launch *launch)
{
    raw_launch values = *launch;
    CUdeviceptr in = raw_address(launch->in), out = raw_address(launch->out);
    void *arguments[] = {&in, &out, &values.count, &values.width, &values.seed};
    CALL(cu, cuLaunchKernel, state.workloads[launch->kernel], launch->count / BLOCK_THREADS, 1, 1,
         BLOCK_THREADS, 1, 1, 0, state.xfer_stream, arguments, NULL);
}

static void launch_spin(CUstream stream, raw_memory out, uint32_t rounds)
{
    CUdeviceptr address = raw_address(out);
    void *arguments[] = {&address, &rounds};
    CALL(cu, cuLaunchKernel, state.spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

static void cuda_spin(bool on_xfer_queue, raw_memory out, uint32_t rounds)
{
    launch_spin(on_xfer_queue ? state.xfer_stream : own_stream, out, rounds);
}

static double time_spin(CUstream stream, raw_memory out, uint32_t rounds)
{
    CUevent ends[2] = {0};
    float ms = NAN;
    if (CALL(cu, cuEventCreate, &ends[0], CU_EVENT_DEFAULT) &&
        CALL(cu, cuEventCreate, &ends[1], CU_EVENT_DEFAULT) &&
        CALL(cu, cuEventRecord, ends[0], stream)) {
        launch_spin(stream, out, rounds);
        if (CALL(cu, cuEventRecord, ends[1], stream) && CALL(cu, cuEventSynchronize, ends[1]))
            CALL(cu, cuEventElapsedTime, &ms, ends[0], ends[1]);
    }
    for (int i = 0; i < 2 && ends[i]; i++)
        CALL(cu, cuEventDestroy, ends[i]);
    return 1e-3 * ms;
}

static void cuda_spin_on(xfer_queue *queue, raw_memory out, uint32_t rounds, double *seconds)
{
    CUstream stream;
    if (!succeeded(xfer_cuda_stream(queue, &stream)))
        return;
    if (seconds)
        *seconds = time_spin(stream, out, rounds);
    else
        launch_spin(stream, out, rounds);
}

static bool cuda_wrap_queue(xfer_queue **out)
{
    return succeeded(xfer_cuda_wrap_stream(own_stream, out));
}

static void cuda_drop_in_copy_async(raw_memory dst, raw_memory src, size_t bytes)
{
    succeeded(xfer_cuda_memcpy_async((void *)raw_address(dst), (const void *)raw_address(src),
                                     bytes, own_stream));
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
    .copy_box_async = cuda_copy_box_async,
    .wait = cuda_wait,
    .use_stream = cuda_use_stream,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
#if CUDA_VERSION >= 12080
    .copy_batch_async = cuda_copy_batch_async,
#endif
    .fill_rows_async = cuda_fill_rows_async,
    .alloc_pitched = cuda_alloc_pitched,
    .alloc_free_async = cuda_alloc_free_async,
    .used_bytes = cuda_used_bytes,
    .load_spin = cuda_load_spin,
    .spin = cuda_spin,
    .spin_on = cuda_spin_on,
    .start_alone = cuda_start_alone,
    .wrap_queue = cuda_wrap_queue,
    .drop_in_copy_async = cuda_drop_in_copy_async,
    .load_workloads = cuda_load_workloads,
    .launch = cuda_launch,
};

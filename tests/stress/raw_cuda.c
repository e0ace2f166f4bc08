#include "raw.h"

#include "app_cuda.h"
#include "fixture.h"

#include <stdio.h>
#include <xfer/cuda.h>

static const char ptx[] = ".version 6.3\n"
                          ".target sm_50\n"
                          ".address_size 64\n"
                          ".visible .entry copy(.param .u64 dst, .param .u64 src, .param .u64 n)\n"
                          "{\n"
                          "    .reg .pred %done;\n"
                          "    .reg .u16 %byte;\n"
                          "    .reg .u32 %group, %groups, %size, %thread;\n"
                          "    .reg .u64 %to, %from, %count, %at, %step, %address;\n"
                          "    ld.param.u64 %to, [dst];\n"
                          "    ld.param.u64 %from, [src];\n"
                          "    ld.param.u64 %count, [n];\n"
                          "    mov.u32 %group, %ctaid.x;\n"
                          "    mov.u32 %groups, %nctaid.x;\n"
                          "    mov.u32 %size, %ntid.x;\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mad.lo.u32 %thread, %group, %size, %thread;\n"
                          "    cvt.u64.u32 %at, %thread;\n"
                          "    mul.wide.u32 %step, %groups, %size;\n"
                          "again:\n"
                          "    setp.ge.u64 %done, %at, %count;\n"
                          "    @%done ret;\n"
                          "    add.u64 %address, %from, %at;\n"
                          "    ld.u8 %byte, [%address];\n"
                          "    add.u64 %address, %to, %at;\n"
                          "    st.u8 [%address], %byte;\n"
                          "    add.u64 %at, %at, %step;\n"
                          "    bra again;\n"
                          "}\n";

static CUcontext context;
static CUmodule module;
static CUfunction kernel;

#define IN_CONTEXT(call)                                                                           \
    do {                                                                                           \
        CUcontext popped = NULL;                                                                   \
        MUST_RAW(cu.cuCtxPushCurrent(context));                                                    \
        MUST_RAW(call);                                                                            \
        MUST_RAW(cu.cuCtxPopCurrent(&popped));                                                     \
    } while (0)

static void start(void)
{
    MUST(xfer_cuda_context(fixture.device, &context));
    cuda_push();
    CUresult loaded = cu.cuModuleLoadData(&module, ptx);
    cuda_pop();
    if (loaded == CUDA_SUCCESS)
        IN_CONTEXT(cu.cuModuleGetFunction(&kernel, module, "copy"));
    else
        printf("the driver takes no PTX (%d), so its own copy stands in for the kernel\n", loaded);
}

static void stop(void)
{
    if (kernel)
        IN_CONTEXT(cu.cuModuleUnload(module));
}

static void *stream_of(xfer_queue *queue)
{
    CUstream stream = NULL;
    MUST(xfer_cuda_stream(queue, &stream));
    return stream;
}

static void launch(void *stream, xfer_lease dst, xfer_lease src, size_t bytes)
{
    void *arguments[] = {&dst.ptr, &src.ptr, &bytes};
    if (kernel)
        IN_CONTEXT(cu.cuLaunchKernel(kernel, RAW_GROUPS, 1, 1, RAW_GROUP_THREADS, 1, 1, 0, stream,
                                     arguments, NULL));
    else
        IN_CONTEXT(cu.cuMemcpyDtoDAsync((CUdeviceptr)dst.ptr, (CUdeviceptr)src.ptr, bytes, stream));
}

static xfer_lease allocate(size_t bytes)
{
    CUdeviceptr address = 0;
    IN_CONTEXT(cu.cuMemAlloc(&address, bytes));
    return (xfer_lease){.ptr = (void *)address};
}

static void release(xfer_lease memory)
{
    IN_CONTEXT(cu.cuMemFree((CUdeviceptr)memory.ptr));
}

static void round_trip(void *to, xfer_lease second, xfer_lease first, const void *from,
                       size_t bytes)
{
    CUstream stream = chance(4) ? CU_STREAM_LEGACY : fixture.app->own_stream();
    IN_CONTEXT(cu.cuMemcpyHtoDAsync((CUdeviceptr)first.ptr, from, bytes, stream));
    launch(stream, second, first, bytes);
    IN_CONTEXT(cu.cuMemcpyDtoHAsync(to, (CUdeviceptr)second.ptr, bytes, stream));
    if (chance(4))
        IN_CONTEXT(cu.cuCtxSynchronize());
    else
        IN_CONTEXT(cu.cuStreamSynchronize(stream));
}

static size_t device_bytes_in_use(void)
{
    size_t unused = 0;
    size_t total = 0;
    IN_CONTEXT(cu.cuMemGetInfo(&unused, &total));
    return total - unused;
}

const raw_driver raw_cuda = {
    start, stop, stream_of, launch, allocate, release, round_trip, device_bytes_in_use,
};

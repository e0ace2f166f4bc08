/* Copies and memsets, which block the caller where the real driver does. */
#include "internal.h"

#include <string.h>

/* A larger pageable upload may wait for its stream. A linear pinned one of up to this size may be
 * read during the call if its own stream is idle, whatever other streams that one would wait for.
 * The real driver does each at only some of those sizes. */
enum { INLINED_BYTES = 64 * 1024 };

void fake_perform_copy(const fake_op *op)
{
    for (size_t z = 0; z < op->slices; z++)
        for (size_t y = 0; y < op->rows; y++)
            memcpy((char *)op->dst + z * op->dst_pitch.slice + y * op->dst_pitch.row,
                   (const char *)op->src + z * op->src_pitch.slice + y * op->src_pitch.row,
                   op->bytes);
}

static fake_op linear_copy(void *dst, const void *src, size_t bytes)
{
    return (fake_op){
        .type = FAKE_OP_COPY, .dst = dst, .src = src, .bytes = bytes, .rows = 1, .slices = 1};
}

static size_t payload_of(const fake_op *copy)
{
    return copy->bytes * copy->rows * copy->slices;
}

/* Reads the source now, and writes the destination in stream order. */
static void submit_snapshot(CUstream stream, fake_op copy)
{
    fake_op gather = copy;
    copy.src = gather.dst = fake_new(payload_of(&copy));
    copy.src_pitch = gather.dst_pitch = (fake_pitch){copy.bytes, copy.bytes * copy.rows};
    copy.owns_src = true;
    fake_unlock();
    fake_perform_copy(&gather);
    fake_lock();
    fake_submit(stream, copy);
}

/* The source has been read on return, but has yet to land. A large async upload does the worst of
 * both things that the real driver may: it reads ahead of earlier work, and then waits for that. */
static CUresult upload_pageable(CUstream stream, fake_op copy, bool plain)
{
    if (plain)
        FAKE_TRY(fake_wait(fake_mark(stream)));
    fake_point before = payload_of(&copy) > INLINED_BYTES ? fake_mark(stream) : (fake_point){0};
    submit_snapshot(stream, copy);
    return fake_wait(before);
}

typedef enum { UP, DOWN } direction;

static CUresult submit_host_copy(CUstream stream, direction way, fake_op copy, bool pageable,
                                 bool plain)
{
    if (fake_is_capturing(stream)) {
        fake_submit(stream, copy);
        return CUDA_SUCCESS;
    }
    if (way == UP && pageable)
        return upload_pageable(stream, copy, plain);
    if (way == UP && !plain && copy.rows * copy.slices == 1 && copy.bytes <= INLINED_BYTES &&
        fake_reached(fake_end_of(stream))) {
        submit_snapshot(stream, copy);
        return CUDA_SUCCESS;
    }
    fake_point done = fake_submit(stream, copy);
    return plain || pageable ? fake_wait(done) : CUDA_SUCCESS;
}

static CUresult host_copy(CUstream stream, direction way, CUdeviceptr device, void *host,
                          size_t bytes, bool plain)
{
    if (!bytes)
        return CUDA_SUCCESS;
    bool pageable = false;
    FAKE_TRY(fake_host_range(host, bytes, &pageable));
    void *storage = fake_device_range(device, bytes);
    if (!storage)
        return CUDA_ERROR_INVALID_VALUE;
    fake_op copy =
        way == UP ? linear_copy(storage, host, bytes) : linear_copy(host, storage, bytes);
    return submit_host_copy(stream, way, copy, pageable, plain);
}

static CUresult link_copy(CUstream stream, direction way, CUdeviceptr device, void *host,
                          size_t bytes, bool plain)
{
    FAKE_TRY(fake_use_stream(&stream));
    return host_copy(stream, way, device, host, bytes, plain);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return link_copy(CU_STREAM_LEGACY, UP, dstDevice, (void *)srcHost, ByteCount, true);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return link_copy(CU_STREAM_LEGACY, DOWN, srcDevice, dstHost, ByteCount, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return link_copy(hStream, UP, dstDevice, (void *)srcHost, ByteCount, false);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return link_copy(hStream, DOWN, srcDevice, dstHost, ByteCount, false);
}

static CUresult device_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    if (!bytes)
        return CUDA_SUCCESS;
    void *dst = fake_device_range(to, bytes);
    const void *src = fake_device_range(from, bytes);
    if (!dst || !src)
        return CUDA_ERROR_INVALID_VALUE;
    if (to - from < bytes || from - to < bytes)
        return fake_misuse(CUDA_ERROR_INVALID_VALUE);
    fake_submit(stream, linear_copy(dst, src, bytes));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    return device_copy(hStream, dstDevice, srcDevice, ByteCount);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    if (!dstContext || !dstContext->active || !srcContext || !srcContext->active)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    return device_copy(hStream, dstDevice, srcDevice, ByteCount);
}

static CUresult any_copy(CUstream stream, CUdeviceptr dst, CUdeviceptr src, size_t bytes)
{
    bool pageable = false;
    bool to_host = fake_host_range((void *)dst, 1, &pageable) == CUDA_SUCCESS;
    bool from_host = fake_host_range((void *)src, 1, &pageable) == CUDA_SUCCESS;
    if (to_host && from_host)
        return fake_wait(fake_submit(stream, linear_copy((void *)dst, (void *)src, bytes)));
    if (to_host)
        return host_copy(stream, DOWN, src, (void *)dst, bytes, false);
    return from_host ? host_copy(stream, UP, dst, (void *)src, bytes, false)
                     : device_copy(stream, dst, src, bytes);
}

/* It takes a stream of any context. */
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_find_any_stream(&hStream));
    FAKE_TRY(fake_check_stream_work(hStream));
    return any_copy(hStream, dst, src, ByteCount);
}

#if CUDA_VERSION >= 13000 && !FAKE_CUDA_OLD
/* A batch has no order within it, so the entries go last to first. */
CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                            CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (!hStream || hStream == CU_STREAM_LEGACY || numAttrs == 0 || numAttrs > count ||
        attrsIdxs[0] != 0 || attrs->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_INVALID)
        return CUDA_ERROR_INVALID_VALUE;
    FAKE_TRY(fake_use_stream(&hStream));
    while (count-- > 0)
        FAKE_TRY(any_copy(hStream, dsts[count], srcs[count], sizes[count]));
    return CUDA_SUCCESS;
}
#endif

/* One side of a CUDA_MEMCPY3D. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, lod, row_pitch, height;
} box;

#define BOX_OF(copy, side)                                                                         \
    (box)                                                                                          \
    {                                                                                              \
        (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device,                        \
            (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z, (copy)->side##LOD,           \
            (copy)->side##Pitch, (copy)->side##Height                                              \
    }

static CUresult locate_box(const CUDA_MEMCPY3D *copy, box side, void **first, fake_pitch *pitch,
                           bool *pageable)
{
    bool sliced = copy->Depth > 1 || side.z;
    if (side.lod || side.row_pitch < side.x + copy->WidthInBytes ||
        side.row_pitch > fake_config.max_pitch ||
        ((sliced || side.height) && side.height < side.y + copy->Height))
        return CUDA_ERROR_INVALID_VALUE;
    *pitch = (fake_pitch){side.row_pitch, side.row_pitch * side.height};
    size_t start = side.z * pitch->slice + side.y * pitch->row + side.x;
    size_t span =
        (copy->Depth - 1) * pitch->slice + (copy->Height - 1) * pitch->row + copy->WidthInBytes;
    if (side.type == CU_MEMORYTYPE_HOST) {
        *first = (void *)((uintptr_t)side.host + start);
        return fake_host_range(*first, span, pageable);
    }
    if (side.type != CU_MEMORYTYPE_DEVICE) /* not modelled */
        return fake_misuse(CUDA_ERROR_NOT_SUPPORTED);
    *first = fake_device_range(side.device + start, span);
    return *first ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    if (pCopy->reserved0 || pCopy->reserved1)
        return CUDA_ERROR_INVALID_VALUE;
    fake_op copy = {.type = FAKE_OP_COPY,
                    .bytes = pCopy->WidthInBytes,
                    .rows = pCopy->Height,
                    .slices = pCopy->Depth};
    if (!payload_of(&copy))
        return CUDA_SUCCESS;
    void *src = NULL;
    bool pageable = false;
    FAKE_TRY(locate_box(pCopy, BOX_OF(pCopy, dst), &copy.dst, &copy.dst_pitch, &pageable));
    FAKE_TRY(locate_box(pCopy, BOX_OF(pCopy, src), &src, &copy.src_pitch, &pageable));
    copy.src = src;

    bool from_host = pCopy->srcMemoryType == CU_MEMORYTYPE_HOST;
    bool to_host = pCopy->dstMemoryType == CU_MEMORYTYPE_HOST;
    if (from_host && to_host) /* not modelled */
        return fake_misuse(CUDA_ERROR_NOT_SUPPORTED);
    if (from_host || to_host)
        return submit_host_copy(hStream, from_host ? UP : DOWN, copy, pageable, false);
    if (fake_config.no_odd_pitch && (pCopy->dstPitch | pCopy->srcPitch) % FAKE_TEXTURE_ALIGNMENT)
        return CUDA_ERROR_INVALID_VALUE;
    fake_submit(hStream, copy);
    return CUDA_SUCCESS;
}

/* `word` is the element, repeated to four bytes. */
static CUresult set(CUstream stream, CUdeviceptr address, uint32_t word, size_t width, size_t count)
{
    FAKE_TRY(fake_use_stream(&stream));
    if (!count)
        return CUDA_SUCCESS;
    void *dst = count <= SIZE_MAX / width ? fake_device_range(address, count * width) : NULL;
    if (!dst || address % width)
        return CUDA_ERROR_INVALID_VALUE;
    fake_submit(stream,
                (fake_op){.type = FAKE_OP_SET, .dst = dst, .bytes = count * width, .value = word});
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return set(hStream, dstDevice, uc * 0x01010101U, sizeof uc, N);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return set(hStream, dstDevice, us * 0x00010001U, sizeof us, N);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return set(hStream, dstDevice, ui, sizeof ui, N);
}

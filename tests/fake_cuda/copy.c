/* Copies and memsets, which block the caller where the real driver does. */
#include "internal.h"

#include <string.h>

/* The driver's own bounce buffer for pageable uploads. */
enum { BOUNCE_BYTES = 64 * 1024 };

static fake_point submit_copy(CUstream stream, void *dst, const void *src, size_t bytes)
{
    return fake_submit(stream,
                       (fake_op){.type = FAKE_OP_COPY, .dst = dst, .src = src, .bytes = bytes});
}

/* The source has been read on return, but its last bytes have yet to land. */
static CUresult upload_pageable(CUstream stream, char *dst, const char *src, size_t bytes,
                                bool plain)
{
    size_t tail = bytes < BOUNCE_BYTES ? bytes : BOUNCE_BYTES;
    size_t head = bytes - tail;
    if (head)
        FAKE_TRY(fake_wait(submit_copy(stream, dst, src, head)));
    else if (plain)
        FAKE_TRY(fake_wait(fake_submit(stream, (fake_op){.type = FAKE_OP_MARK})));

    void *snapshot = fake_new(tail);
    fake_unlock();
    memcpy(snapshot, src + head, tail);
    fake_lock();
    fake_op op = {
        .type = FAKE_OP_COPY, .dst = dst + head, .src = snapshot, .bytes = tail, .owns_src = true};
    fake_submit(stream, op);
    return CUDA_SUCCESS;
}

typedef enum { UP, DOWN } direction;

static CUresult host_copy(CUstream stream, direction way, CUdeviceptr device, void *host,
                          size_t bytes, bool plain)
{
    FAKE_TRY(fake_use_stream(&stream));
    if (!bytes)
        return CUDA_SUCCESS;
    bool pageable = false;
    FAKE_TRY(fake_host_range(host, bytes, &pageable));
    void *storage = fake_device_range(device, bytes);
    if (!storage)
        return CUDA_ERROR_INVALID_VALUE;
    if (way == UP && pageable)
        return upload_pageable(stream, storage, host, bytes, plain);
    fake_point done = way == UP ? submit_copy(stream, storage, host, bytes)
                                : submit_copy(stream, host, storage, bytes);
    return plain || pageable ? fake_wait(done) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return host_copy(CU_STREAM_LEGACY, UP, dstDevice, (void *)srcHost, ByteCount, true);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return host_copy(CU_STREAM_LEGACY, DOWN, srcDevice, dstHost, ByteCount, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return host_copy(hStream, UP, dstDevice, (void *)srcHost, ByteCount, false);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return host_copy(hStream, DOWN, srcDevice, dstHost, ByteCount, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    if (!ByteCount)
        return CUDA_SUCCESS;
    void *dst = fake_device_range(dstDevice, ByteCount);
    const void *src = fake_device_range(srcDevice, ByteCount);
    if (!dst || !src)
        return CUDA_ERROR_INVALID_VALUE;
    if (dstDevice - srcDevice < ByteCount || srcDevice - dstDevice < ByteCount)
        return fake_misuse(CUDA_ERROR_INVALID_VALUE);
    submit_copy(hStream, dst, src, ByteCount);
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

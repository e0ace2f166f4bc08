/* With no accelerator, the driver is malloc and memcpy. */
#include "baseline/baseline.h"
#include "problem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <wchar.h>

#define HUGE_PAGE (2 * MIB)
#define LEAST_MAPPED (64 * MIB) /* For less, malloc may reuse small pages of its heap. */

static bool host_open(xfer_device *device, xfer_queue *queue)
{
    (void)device;
    (void)queue;
    return true;
}

static void nothing_to_do(void)
{
}

static bool adopt(void *memory, xfer_kind kind, size_t bytes, raw_memory *out)
{
    *out = (raw_memory){.kind = kind, .host = memory};
    if (!memory)
        problem_set(BENCH_FAILED, "malloc: no room for %zu bytes", bytes);
    return memory != NULL;
}

static bool host_alloc(xfer_kind kind, size_t bytes, raw_memory *out)
{
    return adopt(malloc(bytes), kind, bytes, out);
}

static bool huge_alloc(xfer_kind kind, size_t bytes, raw_memory *out)
{
    size_t rounded = round_up(bytes, LEAST_MAPPED);
    if (!adopt(aligned_alloc(HUGE_PAGE, rounded), kind, rounded, out))
        return false;
    madvise(out->host, rounded, MADV_HUGEPAGE); /* A report says whether the system has them. */
    return true;
}

static void host_free(raw_memory memory)
{
    free(memory.host);
}

/* The host device lends its memory in place, so the address outlasts the lease. */
static bool host_native(xfer_buffer *buffer, raw_memory *out)
{
    xfer_buffer_layout layout;
    if (!succeeded(xfer_buffer_get_layout(buffer, &layout)))
        return false;
    xfer_view view = xfer_view_bytes(NULL, layout.bytes); /* With any padding. */
    view.buffer = buffer;
    xfer_lease lease;
    if (!succeeded(xfer_acquire(NULL, view, XFER_WRITE, &lease)))
        return false;
    *out = (raw_memory){.kind = XFER_DEVICE, .host = lease.ptr};
    return succeeded(xfer_release(&lease));
}

static void host_copy(raw_memory dst, raw_memory src, size_t bytes)
{
    memcpy(raw_host(dst), raw_host(src), bytes);
}

static raw_memory row_of(raw_box box, size_t y, size_t z)
{
    return raw_at(box.first, y * box.row_pitch + z * box.slice_pitch);
}

static void host_copy_box(raw_box dst, raw_box src, xfer_dim3 extent)
{
    for (size_t z = 0; z < extent.z; z++)
        for (size_t y = 0; y < extent.y; y++)
            host_copy(row_of(dst, y, z), row_of(src, y, z), extent.x);
}

static void host_fill(raw_memory dst, const void *value, size_t value_bytes, size_t bytes)
{
    _Static_assert(sizeof(wchar_t) == 4, "wmemset serves as the 4-byte memset");
    wchar_t wide = 0;
    memcpy(&wide, value, value_bytes);
    if (value_bytes == 1)
        memset(raw_host(dst), *(const unsigned char *)value, bytes);
    else
        wmemset((wchar_t *)raw_host(dst), wide, bytes / sizeof wide);
}

const baseline baseline_host = {
    .open = host_open,
    .close = nothing_to_do,
    .alloc = host_alloc,
    .free = host_free,
    .native = host_native,
    .copy = host_copy,
    .copy_async = host_copy,
    .fill_async = host_fill,
    .copy_box_async = host_copy_box,
    .wait = nothing_to_do,
};

const baseline baseline_huge_pages = {.alloc = huge_alloc, .free = host_free};

/* Each way is a recipe, and the same code for CUDA and OpenCL. */
#include "ways.h"

#include "report.h"

#include <stdlib.h>

/* ---- Steps that the recipes share ---- */

static const char *const names[MATRICES] = {[A] = "A", [B] = "B", [C] = "C"}; /* For traces. */

static bool allocate(const job *j, xfer_kind kind, xfer_buffer **buffers, int which)
{
    xfer_buffer_desc desc = {.kind = kind, .bytes = j->bytes, .name = names[which]};
    return supported(j->trial, xfer_buffer_create(&desc, &buffers[which]));
}

static bool allocated(const job *j, const void *memory)
{
    return memory || FAIL("out of memory for a matrix of %zu bytes", j->bytes);
}

static bool fill_and_upload(const job *j, int which, void *host, xfer_buffer *device)
{
    make_input(j, which, host);
    return xfer_ok(xfer_copy(xfer_view_of(device), xfer_view_bytes(host, j->bytes)));
}

static bool download_and_use(const job *j, void *host, xfer_buffer *device)
{
    return xfer_ok(xfer_copy(xfer_view_bytes(host, j->bytes), xfer_view_of(device))) &&
           use_product(j, host);
}

/* Acquiring works on every kind of buffer and device. xfer_host_ptr() would not: zero-copy memory
 * on an integrated OpenCL GPU has no lasting pointer. */
static bool fill_in_place(const job *j, int which, xfer_buffer *buffer)
{
    xfer_lease lease;
    if (!xfer_ok(xfer_acquire(NULL, xfer_view_of(buffer), XFER_DISCARD, &lease)))
        return false;
    make_input(j, which, lease.ptr);
    return xfer_ok(xfer_release(&lease));
}

static bool use_in_place(const job *j, xfer_buffer *buffer)
{
    xfer_lease lease;
    if (!xfer_ok(xfer_acquire(NULL, xfer_view_of(buffer), XFER_READ, &lease)))
        return false;
    bool ok = use_product(j, lease.ptr);
    return xfer_ok(xfer_release(&lease)) && ok;
}

static bool round_with_copies(const job *j, void *const host[], xfer_buffer *const device[])
{
    return fill_and_upload(j, A, host[A], device[A]) && fill_and_upload(j, B, host[B], device[B]) &&
           multiply(j, device) && download_and_use(j, host[C], device[C]);
}

static bool round_in_place(const job *j, xfer_buffer *const buffers[])
{
    return fill_in_place(j, A, buffers[A]) && fill_in_place(j, B, buffers[B]) &&
           multiply(j, buffers) && use_in_place(j, buffers[C]);
}

/* ---- The recipes ---- */

/* malloc memory, copied to and from the device. */
static bool standard(const job *j)
{
    void *host[MATRICES] = {0};
    xfer_buffer *device[MATRICES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < MATRICES; i++) {
        host[i] = malloc(j->bytes);
        ok = allocated(j, host[i]) && allocate(j, XFER_DEVICE, device, i);
    }

    while (ok && next_round(j->trial))
        ok = round_with_copies(j, host, device);

    for (int i = 0; i < MATRICES; i++) {
        xfer_free(device[i]);
        free(host[i]);
    }
    return ok;
}

/* The same from pinned memory, which the device's copy engine reaches with no staging. On OpenCL
 * the pointer is that of a buffer which libxfer keeps mapped. */
static bool pinned(const job *j)
{
    void *host[MATRICES] = {0};
    xfer_buffer *device[MATRICES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < MATRICES; i++)
        ok = xfer_ok(xfer_malloc(XFER_PINNED, j->bytes, &host[i])) &&
             allocate(j, XFER_DEVICE, device, i);

    while (ok && next_round(j->trial))
        ok = round_with_copies(j, host, device);

    for (int i = 0; i < MATRICES; i++) {
        xfer_free(device[i]);
        xfer_free_ptr(host[i]);
    }
    return ok;
}

/* The kernel writes C straight into host memory. Each element crosses once, as it would in a copy,
 * but while the kernel runs. */
static bool zero_copy_output(const job *j)
{
    void *host[MATRICES] = {0};
    xfer_buffer *buffers[MATRICES] = {0};
    bool ok = allocate(j, XFER_ZERO_COPY, buffers, C);
    for (int i = A; ok && i <= B; i++)
        ok = xfer_ok(xfer_malloc(XFER_PINNED, j->bytes, &host[i])) &&
             allocate(j, XFER_DEVICE, buffers, i);

    while (ok && next_round(j->trial))
        ok = fill_and_upload(j, A, host[A], buffers[A]) &&
             fill_and_upload(j, B, host[B], buffers[B]) && multiply(j, buffers) &&
             use_in_place(j, buffers[C]);

    for (int i = 0; i < MATRICES; i++) {
        xfer_free(buffers[i]);
        xfer_free_ptr(host[i]);
    }
    return ok;
}

/* No copies. That suits a device which shares the host's memory; a discrete one fetches A and B
 * over the bus each time that it reads them. */
static bool zero_copy_all(const job *j)
{
    xfer_buffer *buffers[MATRICES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < MATRICES; i++)
        ok = allocate(j, XFER_ZERO_COPY, buffers, i);

    while (ok && next_round(j->trial))
        ok = round_in_place(j, buffers);

    for (int i = 0; i < MATRICES; i++)
        xfer_free(buffers[i]);
    return ok;
}

/* The same for memory that the program already has. Acquiring it is right whether it is really
 * shared or the driver keeps a copy. Any address will do, but an integrated OpenCL GPU shares only
 * whole cache lines that start at a page. Free the buffer before the memory. */
static bool wrapped(const job *j)
{
    enum { PAGE = 4096 };
    void *host[MATRICES] = {0};
    xfer_buffer *buffers[MATRICES] = {0};
    bool ok = true, shared[MATRICES] = {0};
    for (int i = 0; ok && i < MATRICES; i++) {
        host[i] = aligned_alloc(PAGE, (j->bytes + PAGE - 1) / PAGE * PAGE);
        xfer_memory_desc memory = {.ptr = host[i], .bytes = j->bytes};
        ok = allocated(j, host[i]) &&
             supported(j->trial, xfer_wrap_host(&memory, &buffers[i], &shared[i]));
    }
    if (ok)
        remark(j->trial, shared[A] && shared[B] && shared[C]
                             ? "shared: the kernel works on the program's own bytes"
                             : "not shared: the driver keeps a copy");

    while (ok && next_round(j->trial))
        ok = round_in_place(j, buffers);

    for (int i = 0; i < MATRICES; i++) {
        xfer_free(buffers[i]);
        free(host[i]);
    }
    return ok;
}

/* Say how each matrix is used, and libxfer chooses among the above. Acquiring does the copies. */
static bool automatic(const job *j)
{
    const xfer_use input = {.host = XFER_HOST_WRITES, .device = XFER_DEVICE_READS_OFTEN};
    const xfer_use output = {.host = XFER_HOST_READS, .device = XFER_DEVICE_WRITES_ONCE};
    xfer_buffer *buffers[MATRICES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < MATRICES; i++) {
        xfer_buffer_desc desc = {
            .kind = XFER_AUTO, .bytes = j->bytes, .use = i == C ? output : input, .name = names[i]};
        ok = xfer_ok(xfer_buffer_create(&desc, &buffers[i]));
    }
    ok = ok && remark_on_placement(j->trial, "A", buffers[A]) &&
         remark_on_placement(j->trial, "B", buffers[B]) &&
         remark_on_placement(j->trial, "C", buffers[C]);

    while (ok && next_round(j->trial))
        ok = round_in_place(j, buffers);

    for (int i = 0; i < MATRICES; i++)
        xfer_free(buffers[i]);
    return ok;
}

const way ways[] = {
    {"standard", standard},
    {"pinned", pinned},
    {"zero-copy output", zero_copy_output},
    {"zero-copy all", zero_copy_all},
    {"wrapped malloc", wrapped},
    {"XFER_AUTO", automatic},
    {0},
};

/* Preloaded into an example, this flips a bit in the last byte of every packed download of
 * SPOIL_BYTES bytes, after letting SPOIL_AFTER of them through. A view that the host acquires for
 * reading counts as a download, and with SPOIL_QUEUED=1 so does a queued copy to a host buffer. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xfer/xfer.h>

static size_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

static void spoil(xfer_view dst)
{
    static atomic_size_t seen;
    size_t bytes = dst.elem_size;
    for (unsigned axis = 0; axis < dst.axes; axis++)
        bytes *= dst.extent[axis];
    if (!dst.buffer && bytes == setting("SPOIL_BYTES") && seen++ >= setting("SPOIL_AFTER"))
        ((unsigned char *)dst.origin)[bytes - 1] ^= 1;
}

xfer_status xfer_copy(xfer_view dst, xfer_view src)
{
    __typeof__(xfer_copy) *real = dlsym(RTLD_NEXT, "xfer_copy");
    xfer_status status = real(dst, src);
    if (status == XFER_OK)
        spoil(dst);
    return status;
}

xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    __typeof__(xfer_copy_async) *real = dlsym(RTLD_NEXT, "xfer_copy_async");
    xfer_status status = real(queue, dst, src);
    void *host = status == XFER_OK && setting("SPOIL_QUEUED") ? xfer_host_ptr(dst.buffer) : NULL;
    if (host && (status = xfer_queue_wait(queue)) == XFER_OK) {
        dst.buffer = NULL;
        dst.origin = (uintptr_t)host;
        spoil(dst);
    }
    return status;
}

xfer_status xfer_copy_batch(xfer_queue *queue, const xfer_view *dst, const xfer_view *src,
                            size_t count)
{
    __typeof__(xfer_copy_batch) *real = dlsym(RTLD_NEXT, "xfer_copy_batch");
    xfer_status status = real(queue, dst, src, count);
    if (status == XFER_OK)
        status = xfer_queue_wait(queue);
    for (size_t i = 0; status == XFER_OK && i < count; i++)
        spoil(dst[i]);
    return status;
}

xfer_status xfer_acquire(xfer_queue *queue, xfer_view view, xfer_access access, xfer_lease *out)
{
    __typeof__(xfer_acquire) *real = dlsym(RTLD_NEXT, "xfer_acquire");
    xfer_status status = real(queue, view, access, out);
    if (status == XFER_OK && !queue && access == XFER_READ) {
        view.buffer = NULL;
        view.origin = (uintptr_t)out->ptr;
        spoil(view);
    }
    return status;
}

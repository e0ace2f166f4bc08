/* Preloaded into image_correct, this flips the last bit of every download of SPOIL_BYTES bytes. */
#include <dlfcn.h>
#include <stdlib.h>
#include <xfer/xfer.h>

xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    __typeof__(xfer_copy_async) *real = dlsym(RTLD_NEXT, "xfer_copy_async");
    const char *spoil = getenv("SPOIL_BYTES");
    size_t bytes = dst.extent[0] * dst.elem_size;
    xfer_status status = real(queue, dst, src);
    if (status == XFER_OK && !dst.buffer && spoil && bytes == strtoul(spoil, NULL, 10)) {
        status = xfer_queue_wait(queue);
        ((unsigned char *)dst.origin)[bytes - 1] ^= 1;
    }
    return status;
}

/* Preloaded into image_correct, this flips the last bit of every download of SPOIL_BYTES bytes. */
#include <dlfcn.h>
#include <stdlib.h>
#include <xfer/xfer.h>

xfer_status xfer_copy(xfer_view dst, xfer_view src)
{
    __typeof__(xfer_copy) *real = dlsym(RTLD_NEXT, "xfer_copy");
    const char *spoil = getenv("SPOIL_BYTES");
    size_t bytes = dst.extent[0] * dst.elem_size;
    xfer_status status = real(dst, src);
    if (status == XFER_OK && !dst.buffer && spoil && bytes == strtoul(spoil, NULL, 10))
        ((unsigned char *)dst.origin)[bytes - 1] ^= 1;
    return status;
}

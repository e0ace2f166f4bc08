/* The smallest application: bytes go to the default device and come back. */
#include <stdio.h>
#include <string.h>
#include <xfer/xfer.h>

int main(void)
{
    const char sent[] = "there and back again";
    char received[sizeof sent] = "";
    xfer_buffer *buffer;
    bool ok =
        xfer_alloc(XFER_DEVICE, sizeof sent, &buffer) == XFER_OK &&
        xfer_copy(xfer_view_of(buffer), xfer_view_bytes(sent, sizeof sent)) == XFER_OK &&
        xfer_copy(xfer_view_bytes(received, sizeof received), xfer_view_of(buffer)) == XFER_OK;
    if (!ok)
        fprintf(stderr, "%s\n", xfer_last_error());
    xfer_free(buffer);
    return ok && strcmp(received, sent) == 0 ? 0 : 1;
}

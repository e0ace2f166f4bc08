/* Rectangles and fills: the commands that a driver may do with a kernel of its own. */
#include "opencl/internal.h"

static cl_int enqueue_rect(cl_command_queue queue, const xf_transfer *t, const xf_rect *rect,
                           bool blocks)
{
    const size_t region[] = {t->bytes, rect->rows, rect->slices};
    const size_t dst[] = {t->dst.offset, 0, 0};
    const size_t src[] = {t->src.offset, 0, 0};
    const size_t host[] = {0, 0, 0};
    const size_t *row = rect->row_pitch;
    const size_t *slice = rect->slice_pitch;
    if (t->direction == XF_UPLOAD)
        return xf_cl.clEnqueueWriteBufferRect(queue, t->dst.window, blocks, dst, host, region,
                                              row[0], slice[0], row[1], slice[1], t->host, 0, NULL,
                                              NULL);
    if (t->direction == XF_DOWNLOAD)
        return xf_cl.clEnqueueReadBufferRect(queue, t->src.window, blocks, src, host, region,
                                             row[1], slice[1], row[0], slice[0], t->host, 0, NULL,
                                             NULL);
    return xf_cl.clEnqueueCopyBufferRect(queue, t->src.window, t->dst.window, src, dst, region,
                                         row[1], slice[1], row[0], slice[0], 0, NULL, NULL);
}

xfer_status xf_opencl_copy_rect(xf_context *context, xf_stream *stream, const xf_transfer *t,
                                const xf_rect *rect, xf_urgency urgency)
{
    (void)context;
    cl_command_queue queue = (cl_command_queue)stream;
    /* Drivers hand even a small pageable rectangle to a thread. */
    bool blocks = xf_opencl_blocks(t, SIZE_MAX, urgency);
    cl_int result = enqueue_rect(queue, t, rect, blocks);
    xfer_status status = xf_opencl_check(result, "a clEnqueue*BufferRect");
    XF_TRY(result == CL_INVALID_VALUE || result == CL_MEM_COPY_OVERLAP ? XFER_ERROR_INVALID
                                                                       : status);
    return xf_opencl_submit(queue, t, blocks, urgency);
}

xfer_status xf_opencl_fill(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                           const void *pattern, size_t pattern_bytes)
{
    (void)context;
    cl_command_queue queue = (cl_command_queue)stream;
    XF_TRY(XF_CL(clEnqueueFillBuffer, queue, dst.window, pattern, pattern_bytes, dst.offset, bytes,
                 0, NULL, NULL));
    return XF_CL(clFlush, queue);
}

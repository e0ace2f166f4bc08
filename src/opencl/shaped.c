/* Rectangles and fills: the commands that a driver may do with a kernel of its own. */
#include "opencl/internal.h"

#include "core/util.h"

/* A multiple of any device's sub-buffer alignment. */
#define WINDOW_GRAIN (64 * XF_KIB)

static size_t window_start(size_t offset)
{
    return offset - offset % WINDOW_GRAIN;
}

/* The same place in a window of its own. Undo it with drop_nearby(). */
static xfer_status open_nearby(xf_address at, size_t bytes, xf_address *out)
{
    *out = (xf_address){NULL, at.offset % WINDOW_GRAIN};
    return xf_opencl_window_within(at.window, window_start(at.offset), out->offset + bytes,
                                   &out->window);
}

static bool is_far(xf_address at)
{
    return at.window && at.offset >= XF_OPENCL_REACH - WINDOW_GRAIN;
}

static xfer_status nearby(xf_address at, size_t bytes, xf_address *out)
{
    *out = at;
    return is_far(at) ? open_nearby(at, bytes, out) : XFER_OK;
}

/* A command must not name two sub-buffers that overlap; NVIDIA's driver crashes on that. */
static xfer_status both_nearby(const xf_transfer *t, const size_t span[2], xf_transfer *out)
{
    if (t->dst.window != t->src.window || !(is_far(t->dst) || is_far(t->src))) {
        XF_TRY(nearby(t->dst, span[0], &out->dst));
        return nearby(t->src, span[1], &out->src);
    }
    size_t low = xf_min(t->dst.offset, t->src.offset);
    size_t ends[] = {t->dst.offset + span[0], t->src.offset + span[1]};
    if (window_start(xf_max(t->dst.offset, t->src.offset)) >= xf_min(ends[0], ends[1])) {
        XF_TRY(open_nearby(t->dst, span[0], &out->dst));
        return open_nearby(t->src, span[1], &out->src);
    }
    xf_address shared;
    XF_TRY(open_nearby((xf_address){t->dst.window, low}, xf_max(ends[0], ends[1]) - low, &shared));
    out->dst = xf_address_plus(shared, t->dst.offset - low);
    out->src = xf_address_plus(shared, t->src.offset - low);
    return XFER_OK;
}

static void drop_nearby(xf_address at, xf_address near)
{
    if (near.window && near.window != at.window)
        xf_opencl_window_destroy(near.window);
}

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
    size_t span[2];
    for (size_t side = 0; side < 2; side++)
        span[side] = (rect->slices - 1) * rect->slice_pitch[side] +
                     (rect->rows - 1) * rect->row_pitch[side] + t->bytes;
    if (xf_max(span[0], span[1]) > XF_OPENCL_REACH - WINDOW_GRAIN)
        return XF_FAIL(XFER_ERROR_INVALID, "the rectangle spans too much");

    /* Drivers hand even a small pageable rectangle to a thread. */
    bool blocks = xf_opencl_blocks(t, SIZE_MAX, urgency);
    xf_transfer near = *t;
    xfer_status status = both_nearby(t, span, &near);
    if (status == XFER_OK) {
        cl_int result = enqueue_rect(queue, &near, rect, blocks);
        status = xf_opencl_check(result, "a clEnqueue*BufferRect");
        status = result == CL_INVALID_VALUE || result == CL_MEM_COPY_OVERLAP ? XFER_ERROR_INVALID
                                                                             : status;
    }
    drop_nearby(t->dst, near.dst);
    if (near.src.window != near.dst.window)
        drop_nearby(t->src, near.src);
    return status == XFER_OK ? xf_opencl_submit(queue, t, blocks, urgency) : status;
}

xfer_status xf_opencl_fill(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                           const void *pattern, size_t pattern_bytes)
{
    (void)context;
    cl_command_queue queue = (cl_command_queue)stream;
    for (size_t part; bytes; bytes -= part, dst.offset += part) {
        xf_address near;
        part = xf_min(bytes, XF_OPENCL_REACH);
        XF_TRY(nearby(dst, part, &near));
        xfer_status status = XF_CL(clEnqueueFillBuffer, queue, near.window, pattern, pattern_bytes,
                                   near.offset, part, 0, NULL, NULL);
        drop_nearby(dst, near);
        XF_TRY(status);
    }
    return XF_CL(clFlush, queue);
}

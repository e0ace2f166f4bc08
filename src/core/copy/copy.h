/* Running a copy: what the blocking and the queued route share. */
#ifndef XF_COPY_H
#define XF_COPY_H

#include "core/copy/operand.h"

/* A copy with its route worked out for one device. */
typedef struct {
    xfer_device *device;
    xf_transfer transfer; /* For XF_ON_HOST, `host` is the destination. */
    const char *host_src; /* For XF_ON_HOST. */
    bool pageable;
    xf_plan plan;
} xf_copy;

/* Locates both sides and refuses a pair that may not be copied. */
xfer_status xf_copy_check(xfer_view dst_view, xfer_view src_view, xf_operand *dst, xf_operand *src);

/* The operands are not empty, and have been seen from `device`. */
xf_copy xf_copy_plan(xfer_device *device, const xf_operand *dst, const xf_operand *src);

/* Whether the driver's route may read the source during the call, out of stream order. */
bool xf_copy_may_read_early(const xf_copy *copy);

xfer_status xf_copy_direct(const xf_copy *copy, xf_stream *stream, xf_urgency urgency);
void xf_copy_on_cpu(const xf_copy *copy);
void xf_copy_count(const xf_copy *copy, xf_strategy strategy);

/* A blocking copy of checked operands, whatever is mapped. */
xfer_status xf_copy_blocking(xf_operand *dst, xf_operand *src);

/* The next two are for use during a submission to `queue`. */

xfer_status xf_copy_queued(xfer_queue *queue, const xf_operand *dst, const xf_operand *src);

/* For work that writes host memory from host memory or from nothing. NULL in *out means that it
 * is the work's turn, so the CPU can do it now. Otherwise it has to pass through device memory,
 * which the stream can order: this is scratch for up to `bytes`, to give to xfer_free_async. */
xfer_status xf_queue_scratch(xfer_queue *queue, size_t bytes, xfer_buffer **out,
                             xf_operand *operand);

#endif

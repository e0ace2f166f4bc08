/* Stamps on OpenCL: markers on a queue that has profiling. */
#include "core/trace/timing.h"

#include "opencl/internal.h"

static xfer_status stream_create(xf_context *context, xf_stream **out)
{
    cl_command_queue queue = NULL;
    XF_TRY(xf_opencl_queue_create(context, CL_QUEUE_PROFILING_ENABLE, &queue));
    *out = (xf_stream *)queue;
    return XFER_OK;
}

/* Out of order, the work may start ahead of its first marker. */
static bool stream_is_timed(xf_stream *stream)
{
    cl_command_queue_properties properties = 0;
    (void)xf_cl.clGetCommandQueueInfo((cl_command_queue)stream, CL_QUEUE_PROPERTIES,
                                      sizeof properties, &properties, NULL);
    return (properties & CL_QUEUE_PROFILING_ENABLE) &&
           !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static xfer_status stamp(xf_context *context, xf_stream *stream, xf_urgency urgency, xf_event **out)
{
    (void)context;
    cl_command_queue queue = (cl_command_queue)stream;
    cl_event marker = NULL;
    XF_TRY(XF_CL(clEnqueueMarkerWithWaitList, queue, 0, NULL, &marker));
    *out = (xf_event *)marker;
    return urgency == XF_LAZY ? XFER_OK : XF_CL(clFlush, queue);
}

/* A driver that does not time markers may give zeros. Only the end is of use: NVIDIA's driver
 * counts a command as queued once the user events ahead of it are set. */
static bool read_end(xf_event *stamp, cl_ulong *out)
{
    return xf_cl.clGetEventProfilingInfo((cl_event)stamp, CL_PROFILING_COMMAND_END, sizeof *out,
                                         out, NULL) == CL_SUCCESS &&
           *out;
}

static bool between(xf_context *context, xf_event *from, xf_event *to, int64_t *ns)
{
    (void)context;
    cl_ulong first = 0;
    cl_ulong last = 0;
    bool known = read_end(from, &first) && read_end(to, &last);
    *ns = (int64_t)(last - first);
    return known;
}

const xf_timing_ops xf_opencl_timing = {.stream_create = stream_create,
                                        .stream_is_timed = stream_is_timed,
                                        .stamp = stamp,
                                        .between = between};

/* Shared by the files of the OpenCL backend. */
#ifndef XF_OPENCL_INTERNAL_H
#define XF_OPENCL_INTERNAL_H

#include "core/backend.h"
#include "core/util.h"
#include "opencl/driver.h"

/* cl_nv_create_buffer: clCreateBuffer with one more set of flags. */
typedef cl_mem(CL_API_CALL *xf_create_buffer_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t,
                                                 void *, cl_int *);
#define XF_MEM_LOCATION_HOST_NV 1

/* NVIDIA's fills and rectangles keep offsets in 32 bits: a fill kills the context at 2 GiB into a
 * buffer, and a rectangle wraps round silently. So both stay within this much of its start. */
#define XF_OPENCL_REACH ((size_t)1 << 30)

typedef struct {
    cl_platform_id platform;
    cl_device_id id;
    xf_create_buffer_nv create_buffer_nv; /* NULL without the extension. */
    bool lasting_zero_copy;
    bool pocl; /* The platform is PoCL. */
} xf_opencl_target;

struct xf_context {
    xf_opencl_target device;
    cl_context handle;
    struct xf_opencl_kernels *kernels; /* NULL until they are wanted. */
    cl_command_queue queue;            /* For blocking copies. */
    cl_command_queue memory_queue; /* For making and mapping memory, never behind a long copy. */
    atomic_bool met_unordered;     /* An out-of-order queue has been wrapped. */
};

/* Valid once any device has been found. */
extern xf_opencl_api xf_cl;

extern const struct xf_foreign_ops xf_opencl_foreign;
extern const struct xf_timing_ops xf_opencl_timing;

xfer_status xf_opencl_check(cl_int result, const char *call);
#define XF_CL(call, ...) xf_opencl_check(xf_cl.call(__VA_ARGS__), #call)

/* Asks about a handle of the application's. XFER_ERROR_INVALID means that the handle is bad. */
xfer_status xf_opencl_check_handle(cl_int result, const char *call);
#define XF_CL_ASK(call, object, what, out)                                                         \
    xf_opencl_check_handle(xf_cl.call(object, what, sizeof(__typeof__(*(out))), out, NULL), #call)

/* Whether a transfer that is waited for should be a blocking call. Drivers hand pageable memory to
 * a thread otherwise, except for a small write. */
static inline bool xf_opencl_blocks(const xf_transfer *t, size_t bytes, xf_urgency urgency)
{
    return urgency == XF_WAIT && t->pageable &&
           (t->direction == XF_DOWNLOAD || bytes > 64 * (size_t)1024);
}

/* After a transfer was enqueued. A blocking write promises only to be done with its source. */
xfer_status xf_opencl_submit(cl_command_queue queue, const xf_transfer *t, bool blocked,
                             xf_urgency urgency);

size_t xf_opencl_probe(xfer_backend_info *info, xf_caps *devices);
xf_opencl_target xf_opencl_target_at(int ordinal);
/* -1 for a device that the probe did not list. */
int xf_opencl_ordinal_of(cl_device_id id);

xfer_status xf_opencl_queue_create(xf_context *context, cl_command_queue_properties properties,
                                   cl_command_queue *out);

xfer_status xf_opencl_context_identify(void *context, void *device, xf_origin *out);
xfer_status xf_opencl_stream_identify(void *stream, xf_stream_facts *out);
xfer_status xf_opencl_stream_retain(xf_context *context, xf_stream *stream);
xfer_status xf_opencl_event_retain(xf_context *context, xf_event *event);
xfer_status xf_opencl_is_unordered(xf_stream *stream, bool *out);

xfer_status xf_opencl_copy_rect(xf_context *context, xf_stream *stream, const xf_transfer *t,
                                const xf_rect *rect, xf_urgency urgency);
xfer_status xf_opencl_fill(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                           const void *pattern, size_t pattern_bytes);

xfer_status xf_opencl_kernels_load(xf_context *context);
void xf_opencl_kernels_unload(xf_context *context);
xfer_status xf_opencl_launch(xf_context *context, xf_stream *stream, const xf_kernel_call *call);

xfer_status xf_opencl_memory_create(xf_context *context, xf_memory *memory);
void xf_opencl_memory_destroy(xf_context *context, xf_memory *memory);
xfer_status xf_opencl_window_create(const xf_memory *memory, size_t offset, size_t bytes,
                                    void **out);
void xf_opencl_window_destroy(void *window);
xfer_status xf_opencl_map(xf_context *context, xf_address at, size_t bytes, xfer_access access,
                          void **out);
xfer_status xf_opencl_unmap(xf_context *context, void *window, void *mapped);

#endif

/* Shared by the files of the CUDA backend. */
#ifndef XF_CUDA_INTERNAL_H
#define XF_CUDA_INTERNAL_H

#include "core/backend.h"
#include "cuda/driver.h"

struct xf_context {
    CUdevice device;
    CUcontext handle;
    bool primary; /* Retained. Any other is the application's, and only borrowed. */
    bool has_id;
    unsigned long long id;           /* What it had when it was retained. */
    struct xf_cuda_kernels *kernels; /* NULL unless they are loaded. */
};

/* Valid once any device has been found. */
extern xf_cuda_api xf_cu;

extern const xf_backend xf_cuda_backend;
extern const struct xf_foreign_ops xf_cuda_foreign;
extern const struct xf_timing_ops xf_cuda_timing;

xfer_status xf_cuda_check(CUresult result, const char *call);

/* The thread as the application had it, while libxfer's context is current instead. Captures on
 * other threads forbid many calls unless this thread's capture mode is relaxed too. */
typedef struct {
    bool pushed;
    CUstreamCaptureMode mode;
} xf_cuda_scope;

/* Retains the primary context of `context->device`, and fills in the rest. */
xfer_status xf_cuda_retain(xf_context *context);

/* Refuses a context that was reset, so that no stale handle reaches the driver. */
CUresult xf_cuda_enter(const xf_context *context, xf_cuda_scope *scope);
void xf_cuda_leave(xf_cuda_scope *scope);

/* Makes one driver call in a context, and gives its CUresult. */
#define XF_CU_RESULT(context, call, ...)                                                           \
    __extension__({                                                                                \
        xf_cuda_scope xf_scope;                                                                    \
        CUresult xf_result = xf_cuda_enter(context, &xf_scope);                                    \
        if (xf_result == CUDA_SUCCESS)                                                             \
            xf_result = xf_cu.call(__VA_ARGS__);                                                   \
        xf_cuda_leave(&xf_scope);                                                                  \
        xf_result;                                                                                 \
    })

/* The same, giving a status. */
#define XF_CU(context, call, ...) xf_cuda_check(XF_CU_RESULT(context, call, __VA_ARGS__), #call)

/* The same as xf_cuda_check(), with XFER_ERROR_INVALID for a copy that the driver refused. */
xfer_status xf_cuda_copy_status(CUresult result, const char *call);

/* Turns the result of a query into a status and an answer. */
xfer_status xf_cuda_answer(CUresult result, const char *call, bool *done);

/* Whether the handle's meaning depends on the thread's current context. */
static inline bool xf_cuda_is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

bool xf_cuda_capturing(xf_context *context, xf_stream *stream);

size_t xf_cuda_probe(xfer_backend_info *info, xf_caps *devices);
int xf_cuda_current(void **context);
bool xf_cuda_locate(const void *ptr, xf_foreign *out);
int xf_cuda_device_count(void);

xfer_status xf_cuda_context_identify(void *context, void *device, xf_origin *out);
xfer_status xf_cuda_stream_identify(void *stream, xf_stream_facts *out);

xf_peer xf_cuda_peer_open(xf_context *context, xf_context *other, xf_address address);
xfer_status xf_cuda_peer_copy(xf_context *context, xf_stream *stream, xf_context *const owners[2],
                              const xf_transfer *transfer);

bool xf_cuda_raw_capturing(void *context, void *stream);
xfer_status xf_cuda_raw_order(void *context);
xfer_status xf_cuda_raw_copy(void *context, void *stream, void *dst, const void *src, size_t bytes);
xfer_status xf_cuda_raw_keep(void *context, void *stream, void (*release)(void *), void *object);

xfer_status xf_cuda_kernels_load(xf_context *context);
void xf_cuda_kernels_unload(xf_context *context);
xfer_status xf_cuda_launch(xf_context *context, xf_stream *stream, const xf_kernel_call *call);

xfer_status xf_cuda_barrier_record(xf_context *context, bool everywhere, xf_barrier **barrier);
xfer_status xf_cuda_barrier_poll(xf_barrier *barrier, bool may_block, bool *done);
void xf_cuda_barrier_destroy(xf_barrier *barrier);
xfer_status xf_cuda_barrier_extend(xf_context *context, void *other);

#endif

/** @file
 * libxfer and CUDA's own objects, in both directions. docs/interop.md says who owns what.
 *
 * Needs no CUDA header: the types are the ones behind CUcontext, CUstream, CUevent, cudaStream_t
 * and cudaEvent_t. Handles of another backend are refused. In code that is compiled for a
 * per-thread default stream, stream 0 is that stream. */
#ifndef XFER_CUDA_H
#define XFER_CUDA_H

#include <xfer/xfer.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;

/** The context that was wrapped, else the device's primary context, which cudart uses too. */
XFER_API xfer_status xfer_cuda_context(xfer_device *device, struct CUctx_st **out);

/** The queue's stream. Work that you put on it is part of the queue, and you may capture a graph
 *  on it. */
XFER_API xfer_status xfer_cuda_stream(xfer_queue *queue, struct CUstream_st **out);

/** The fence's event, which lasts as long as the fence. Wait for it or query it, but do not record
 *  it. */
XFER_API xfer_status xfer_cuda_event(xfer_fence *fence, struct CUevent_st **out);

/** The address for kernels of a device, zero-copy or pinned buffer; NULL for an empty one. */
XFER_API xfer_status xfer_cuda_ptr(xfer_buffer *buffer, void **out);

/** Opens the device that works in `context`; undo it with xfer_device_close(). A primary context
 *  gives the same handle as "cuda:N". Any other gives a device of its own, with its own pools, and
 *  must outlive that device and everything made on it. */
XFER_API xfer_status xfer_cuda_wrap_context(struct CUctx_st *context, xfer_device **out);

/** Makes a queue of your stream, on the device of the stream's context. The stream stays yours,
 *  and must outlive the queue; xfer_queue_destroy() waits for it and leaves it usable.
 *
 *  The default streams are those of the thread's current context, or with none, of the default
 *  CUDA device. A queue on the per-thread stream serves only the thread that made it. */
XFER_API xfer_status xfer_cuda_wrap_stream(struct CUstream_st *stream, xfer_queue **out);

/** Makes a fence that stands for the event's latest record. The event stays yours, and must outlive
 *  the fence. Queues of any CUDA device can wait for it. */
XFER_API xfer_status xfer_cuda_wrap_event(xfer_device *device, struct CUevent_st *event,
                                          xfer_fence **out);

/** Replaces cudaMemcpyAsync(), for any pointers and any stream. Like it, the call is finished with
 *  pageable memory on return: a source has been read and a destination is filled. Such a source
 *  of any size may be read ahead of the stream's work, as the driver does. libxfer keeps nothing of
 *  the stream. */
XFER_API xfer_status xfer_cuda_memcpy_async(void *dst, const void *src, size_t bytes,
                                            struct CUstream_st *stream);

/* Stream 0 is the per-thread stream in code that is compiled that way, which only a header can
 * see. 2 is CU_STREAM_PER_THREAD. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(__CUDA_API_PER_THREAD_DEFAULT_STREAM)
static inline struct CUstream_st *xfer_cuda_stream_as_compiled(struct CUstream_st *stream)
{
    return stream ? stream : (struct CUstream_st *)2;
}
#define xfer_cuda_wrap_stream(stream, out)                                                         \
    xfer_cuda_wrap_stream(xfer_cuda_stream_as_compiled(stream), out)
#define xfer_cuda_memcpy_async(dst, src, bytes, stream)                                            \
    xfer_cuda_memcpy_async(dst, src, bytes, xfer_cuda_stream_as_compiled(stream))
#endif

#ifdef __cplusplus
}
#endif

#endif

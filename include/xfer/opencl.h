/** @file
 * libxfer and OpenCL's own objects, in both directions. docs/interop.md says who owns what.
 *
 * Needs no OpenCL header: the types are the ones behind cl_context, cl_device_id,
 * cl_command_queue, cl_event and cl_mem. An object that you get lasts as long as the handle that it
 * came from, so do not release it. One that you wrap is retained, so you may. Handles of another
 * backend are refused. */
#ifndef XFER_OPENCL_H
#define XFER_OPENCL_H

#include <xfer/xfer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier): the OpenCL headers chose these names. */
struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_event;
struct _cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

/** The context that was wrapped, else libxfer's own. Build your programs in it. */
XFER_API xfer_status xfer_opencl_context(xfer_device *device, struct _cl_context **out);

/** The cl_device_id to build your programs for. */
XFER_API xfer_status xfer_opencl_device(xfer_device *device, struct _cl_device_id **out);

/** The queue's command queue. Work that you put on it is part of the queue. libxfer's own are in
 *  order. */
XFER_API xfer_status xfer_opencl_queue(xfer_queue *queue, struct _cl_command_queue **out);

/** An event for your wait lists. Its command has been flushed. */
XFER_API xfer_status xfer_opencl_event(xfer_fence *fence, struct _cl_event **out);

/** A cl_mem that is this device or zero-copy buffer alone, from offset 0; NULL for an empty one.
 *  Pinned memory has none: pass its host pointer to clEnqueueWriteBuffer and the like. */
XFER_API xfer_status xfer_opencl_mem(xfer_buffer *buffer, struct _cl_mem **out);

/** Opens the device that works in `context`, on its device `id`; undo it with xfer_device_close().
 *  `id` may be NULL if the context has only one. The same pair gives the same handle. */
XFER_API xfer_status xfer_opencl_wrap_context(struct _cl_context *context, struct _cl_device_id *id,
                                              xfer_device **out);

/** Makes a queue of your command queue, on the device of its context. On one that is out of order,
 *  libxfer's work still starts after all earlier commands, and ends before all later ones. */
XFER_API xfer_status xfer_opencl_wrap_queue(struct _cl_command_queue *queue, xfer_queue **out);

/** Makes a fence of an event of the device's context, and flushes the event's queue. */
XFER_API xfer_status xfer_opencl_wrap_event(xfer_device *device, struct _cl_event *event,
                                            xfer_fence **out);

/** Makes an XFER_DEVICE buffer of a cl_mem of your own, which must be of the device's context.
 *  libxfer retains it until the buffer is freed and its queued work is done. */
XFER_API xfer_status xfer_opencl_wrap_mem(xfer_device *device, struct _cl_mem *mem,
                                          xfer_buffer **out);

#ifdef __cplusplus
}
#endif

#endif

/* The OpenCL objects behind libxfer's handles, for launching your own kernels.
 *
 * Needs no OpenCL header: the types are the ones behind cl_context, cl_device_id,
 * cl_command_queue and cl_mem. The objects stay libxfer's and last as long as the handle that they
 * came from, so do not release them. Handles of another backend are refused. */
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
struct _cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

XFER_API xfer_status xfer_opencl_context(xfer_device *device, struct _cl_context **out);
XFER_API xfer_status xfer_opencl_device(xfer_device *device, struct _cl_device_id **out);

/** Work that you put on the in-order command queue is part of the queue. */
XFER_API xfer_status xfer_opencl_queue(xfer_queue *queue, struct _cl_command_queue **out);

/** A cl_mem that is this device or zero-copy buffer alone, from offset 0; NULL for an empty one.
 *  Pinned memory has none: pass its host pointer to clEnqueueWriteBuffer and the like. */
XFER_API xfer_status xfer_opencl_mem(xfer_buffer *buffer, struct _cl_mem **out);

/** Makes an XFER_DEVICE buffer of a cl_mem of your own, which must be of the device's context.
 *  libxfer retains it until the buffer is freed and its queued work is done. */
XFER_API xfer_status xfer_opencl_wrap_mem(xfer_device *device, struct _cl_mem *mem,
                                          xfer_buffer **out);

#ifdef __cplusplus
}
#endif

#endif

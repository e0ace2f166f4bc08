/** @file
 * Brings in every header but xfer/cuda.h, xfer/opencl.h and xfer/dlpack.h. */

/** @mainpage libxfer
 * Host and device buffers, and fast copies between them. Start with buffer.h, view.h and copy.h;
 * [the list of headers](files.html) has the rest.
 *
 * Every function may be called from any thread. A handle must not be used while, or after,
 * another thread destroys it. Where a function takes a device, NULL means the default device.
 *
 * Descs are zero-initialised and then assigned: zero is the default for every field. Their
 * `reserved` fields must stay zero. */
#ifndef XFER_XFER_H
#define XFER_XFER_H

#include <xfer/access.h>
#include <xfer/base.h>
#include <xfer/buffer.h>
#include <xfer/copy.h>
#include <xfer/device.h>
#include <xfer/placement.h>
#include <xfer/plan.h>
#include <xfer/pool.h>
#include <xfer/queue.h>
#include <xfer/trace.h>
#include <xfer/view.h>
#include <xfer/wrap.h>

#endif

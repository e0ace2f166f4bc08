/* The part of xfer/opencl.h that takes memory. Built even without the backend. */
#include "core/memory/loan.h"

#include <xfer/opencl.h>

xfer_status xfer_opencl_wrap_mem(xfer_device *device, struct _cl_mem *mem, xfer_buffer **out)
{
    return XF_PUBLIC(xf_loan_of_handle(XFER_BACKEND_OPENCL, device, mem, out));
}

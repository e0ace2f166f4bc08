/* libxfer on a machine that refuses things. XFER_DEFAULT_DEVICE names the fake CUDA driver's device
 * or the OpenCL layer's. */
#include "sweep.h"

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {
        &workloads_subject,
#if XFER_HAVE_CUDA
        &on_cuda_subject,
#endif
#if XFER_HAVE_OPENCL
        &on_opencl_subject,
#endif
        &machines_subject,
        &mishaps_subject,
    };
    const char *device = testing_cuda() ? "cuda:0" : "opencl:0";
    reset_xfer_environment();
    setenv("XFER_DEFAULT_DEVICE", device, 1);
    setenv("XFER_STAGING_MIB", "4", 1);
    setenv("FAKE_CUDA_STRICT", "1", 1);
    setenv("FAKE_CUDA_DELAY_US", "0", 0);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

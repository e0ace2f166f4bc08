/* Runs the manual's C blocks on the default device. */
#include "docs.h"

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {
        &memory_subject,
        &reference_subject,
#if XFER_HAVE_CUDA
        &cuda_subject,
#endif
#if XFER_HAVE_OPENCL
        &opencl_subject,
#endif
    };
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

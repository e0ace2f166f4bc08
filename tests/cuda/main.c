#include "subjects.h"

CUcontext retain_context(int device)
{
    CUcontext context = NULL;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, device));
    return context;
}

void assert_nothing_leaked(int device)
{
    describe_more(", device %d", device);
    assert_context_unused(fake_cuda_get_usage(device));
}

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {
        &double_subject,    &selection_subject, &two_gpus_subject,   &failures_subject,
        &abandoned_subject, &capture_subject,   &strided_subject,    &contexts_subject,
        &mirrors_subject,   &probes_subject,    &early_reads_subject};
    reset_xfer_environment();
    setenv("FAKE_CUDA_STRICT", "1", 1);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

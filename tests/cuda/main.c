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
    fake_cuda_usage usage = fake_cuda_get_usage(device);
    if (usage.retains != 1 || usage.streams || usage.events || usage.modules ||
        usage.device_blocks || usage.host_blocks)
        fail_test("left on device %d: %zu retains, %zu streams, %zu events, %zu modules, %zu "
                  "device blocks, %zu host blocks",
                  device, usage.retains, usage.streams, usage.events, usage.modules,
                  usage.device_blocks, usage.host_blocks);
}

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {
        &double_subject,    &selection_subject, &two_gpus_subject, &failures_subject,
        &abandoned_subject, &capture_subject,   &strided_subject};
    reset_xfer_environment();
    setenv("FAKE_CUDA_STRICT", "1", 1);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

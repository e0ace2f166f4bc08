#include "subjects.h"

CUcontext retain_context(int device)
{
    CUcontext context = NULL;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, device));
    return context;
}

static void assert_unused(fake_cuda_usage usage)
{
    if (usage.retains != 1 || usage.streams || usage.events || usage.modules ||
        usage.device_blocks || usage.host_blocks)
        fail_test("left: %zu retains, %zu streams, %zu events, %zu modules, %zu device blocks, %zu "
                  "host blocks",
                  usage.retains, usage.streams, usage.events, usage.modules, usage.device_blocks,
                  usage.host_blocks);
}

void assert_nothing_leaked_in(CUcontext context)
{
    assert_unused(fake_cuda_get_usage_of(context));
}

void assert_nothing_leaked(int device)
{
    describe_more(", device %d", device);
    assert_unused(fake_cuda_get_usage(device));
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

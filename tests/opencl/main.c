#include "subjects.h"

void disguise(const char *mode)
{
    setenv("OPENCL_LAYER_MODE", mode, 1);
}

void open_as(const char *mode)
{
    disguise(mode);
    fixture_open("opencl");
}

void assert_nothing_leaked(void)
{
    opencl_layer_state left = opencl_layer_get_state();
    if (left.contexts || left.queues || left.mems || left.events || left.maps || left.programs ||
        left.kernels)
        fail_test("left: %ld contexts, %ld queues, %ld mem objects, %ld events, %ld maps, %ld "
                  "programs, %ld kernels",
                  left.contexts, left.queues, left.mems, left.events, left.maps, left.programs,
                  left.kernels);
}

void assert_closes_cleanly(void)
{
    fixture_close();
    assert_nothing_leaked();
}

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {&layered_subject, &nvidia_subject,
                                                   &strided_subject};
    reset_xfer_environment();
    setenv("FAKE_CUDA_DEVICES", "0", 1);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

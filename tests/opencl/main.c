#include "subjects.h"

#include "opencl_leaks.h"

void disguise(const char *mode)
{
    setenv("OPENCL_LAYER_MODE", mode, 1);
}

void open_as(const char *mode)
{
    disguise(mode);
    fixture_open("opencl");
}

void assert_closes_cleanly(void)
{
    fixture_close();
    assert_opencl_unused();
}

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {&layered_subject, &nvidia_subject,
                                                   &strided_subject};
    reset_xfer_environment();
    setenv("FAKE_CUDA_DEVICES", "0", 1);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

/* The conformance suite: libxfer's contract, through its public API, on the default device.
 *
 *   XFER_DEFAULT_DEVICE=opencl:1 xfer_conformance [subject or test]...
 *
 * XFER_TEST_SEED=N gives the random tests other cases, and XFER_TEST_ROUNDS=N that many times more.
 * It relies on no test double, so the same program checks real hardware. */
#include "subjects.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const test_subject *const subjects[] = {
#define ADDRESS(name) &name##_subject,
        CONFORMANCE_SUBJECTS(ADDRESS)
#undef ADDRESS
    };

    /* Left to choose, libxfer would settle for the host on a machine whose GPU is missing. */
    const char *device = getenv("XFER_DEFAULT_DEVICE");
    if (!device || !*device) {
        fprintf(stderr, "%s: name the device to test in XFER_DEFAULT_DEVICE\n", argv[0]);
        return EXIT_FAILURE;
    }
    /* Many tests expect a route. An empty value lets the device be measured all the same. */
    setenv("XFER_PROFILE", "default", 0);
    /* CUDA streams that share a hardware queue would hold each other up when a test holds one. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    return run_subjects(subjects, COUNT(subjects), argc, argv);
}

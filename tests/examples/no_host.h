/* A test for each example that has no kernel for the host device. */
#ifndef EXAMPLE_NO_HOST_H
#define EXAMPLE_NO_HOST_H

#include "harness.h"

static inline void refuses_a_device_that_it_cannot_use(void **state)
{
    (void)state;
    assert_contains(RUN(1, "--device=abacus"), "abacus");
    assert_contains(RUN(1, "--device=host"), "no kernel for host, because this example runs on");
}

#endif

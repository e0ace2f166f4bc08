/* For the tests that link the fake CUDA driver. */
#ifndef TEST_CUDA_LEAKS_H
#define TEST_CUDA_LEAKS_H

#include "checks.h"
#include "fake_cuda.h"

/* The context holds nothing but the test's own reference. */
static inline void assert_context_unused(fake_cuda_usage usage)
{
    if (usage.retains != 1 || usage.streams || usage.events || usage.modules ||
        usage.device_blocks || usage.host_blocks)
        fail_test("left: %zu retains, %zu streams, %zu events, %zu modules, %zu device blocks, %zu "
                  "host blocks",
                  usage.retains, usage.streams, usage.events, usage.modules, usage.device_blocks,
                  usage.host_blocks);
}

static inline void assert_nothing_leaked_in(CUcontext context)
{
    assert_context_unused(fake_cuda_get_usage_of(context));
}

#endif

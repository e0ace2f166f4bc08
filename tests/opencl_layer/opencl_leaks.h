/* For the tests that link the layer. */
#ifndef OPENCL_LEAKS_H
#define OPENCL_LEAKS_H

#include "checks.h"
#include "opencl_layer.h"

/* The process holds no OpenCL object, and nothing is mapped. */
static inline void assert_opencl_unused(void)
{
    opencl_layer_state left = opencl_layer_get_state();
    if (left.contexts || left.queues || left.mems || left.events || left.maps || left.programs ||
        left.kernels)
        fail_test("left: %ld contexts, %ld queues, %ld mem objects, %ld events, %ld maps, %ld "
                  "programs, %ld kernels",
                  left.contexts, left.queues, left.mems, left.events, left.maps, left.programs,
                  left.kernels);
}

#endif

/* An OpenCL layer that dresses a CPU device up as a GPU and watches the calls made to it.
 *
 * Name the library in OPENCL_LAYERS, and set OPENCL_LAYER_MODE before the first OpenCL call:
 *
 *   cpu          the CPU devices as they are, and no others
 *   discrete     a GPU with 4 GiB of its own, and at most 1 GiB in a buffer
 *   nvidia       a discrete GPU with NVIDIA's name, vendor ID and habits (see nvidia.h),
 *                and at most 3 GiB in a buffer
 *   integrated   a GPU that shares the host's memory
 *   broken       a platform that fails when asked for its devices
 */
#ifndef OPENCL_LAYER_H
#define OPENCL_LAYER_H

#include <CL/cl.h>
#include <stdbool.h>

typedef struct {
    long contexts, queues, mems, events, programs, kernels; /* references that the caller holds */
    long maps;                                              /* not yet unmapped */
    long transfers; /* reads, writes, copies, fills and launches so far */
    long builds;    /* in progress */
    long sub_buffers_made;
    /* Transfers on another queue than the one before, with no clFinish between. PoCL keeps those
     * in order if they share a buffer, and a GPU does not. */
    long overtakings;
    cl_map_flags last_map_flags;
    bool unflushed; /* the latest transfer may never start */
} opencl_layer_state;

opencl_layer_state opencl_layer_get_state(void);

/* While on, clCreateBuffer fails with CL_MEM_OBJECT_ALLOCATION_FAILURE. */
void opencl_layer_refuse_buffers(bool on);

/* While on, clBuildProgram fails with CL_BUILD_PROGRAM_FAILURE. */
void opencl_layer_refuse_builds(bool on);

/* Makes each build wait this long before it starts. A new value holds for those that are waiting.
 */
void opencl_layer_delay_builds(unsigned milliseconds);

/* Makes the nth transfer from now (1 is the next) fail with CL_OUT_OF_RESOURCES; 0 cancels. */
void opencl_layer_fail_transfer(long nth);

#endif

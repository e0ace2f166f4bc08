/* The suite's subjects, in running order. Each is defined in the file of its name. */
#ifndef CONFORMANCE_SUBJECTS_H
#define CONFORMANCE_SUBJECTS_H

#include "testing.h"

#if XFER_HAVE_CUDA
#define IF_CUDA(subject) subject
#else
#define IF_CUDA(subject)
#endif

#if XFER_HAVE_OPENCL
#define IF_OPENCL(subject) subject
#else
#define IF_OPENCL(subject)
#endif

/* clang-format off */
#define CONFORMANCE_SUBJECTS(X)                                                                    \
    IF_CUDA(X(reset_cuda))                                                                         \
    X(lifetime) X(scratch) X(plans) X(devices) X(buffers) X(copies) X(sizes) X(staging) X(fills)   \
    X(acquires) X(fences) X(ordering) X(freeing) X(pools) X(threads) X(refusals) X(views)          \
    X(pitches) X(kernels) X(strided) X(layouts) X(batches) X(strided_fills) X(strided_acquires)    \
    X(bad_shapes) X(far) X(habits) X(placements) X(mirrors) X(mirror_model) X(pins) X(wrapped_memory)        \
    X(tensors) X(tracing) X(tracing_log) IF_CUDA(X(tracing_cuda)) IF_OPENCL(X(tracing_opencl))     \
    IF_CUDA(X(cuda) X(wrapped_cuda) X(graphs_cuda)) IF_OPENCL(X(opencl) X(wrapped_opencl)) X(across)
/* clang-format on */

#define DECLARE(name) extern const test_subject name##_subject;
CONFORMANCE_SUBJECTS(DECLARE)
#undef DECLARE

#endif

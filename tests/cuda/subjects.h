/* Tests that need the fake CUDA driver's controls. Each runs in a process of its own. */
#ifndef CUDA_SUBJECTS_H
#define CUDA_SUBJECTS_H

#include "app_cuda.h"
#include "cuda_leaks.h"
#include "fake_cuda.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

extern const test_subject double_subject, selection_subject, two_gpus_subject, failures_subject,
    abandoned_subject, capture_subject, strided_subject, contexts_subject, mirrors_subject,
    probes_subject, early_reads_subject;

/* Starts the driver and retains a primary context, as cudart would, without making it current. */
CUcontext retain_context(int device);

/* Nothing is left on the device but the test's one retain. */
void assert_nothing_leaked(int device);

#endif

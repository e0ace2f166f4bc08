/* Tests that need the OpenCL layer's disguises and counts. Each runs in a process of its own. */
#ifndef OPENCL_SUBJECTS_H
#define OPENCL_SUBJECTS_H

#include "opencl_layer.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

extern const test_subject layered_subject, nvidia_subject, strided_subject;

/* Chooses the layer's mode, before the first OpenCL call. */
void disguise(const char *mode);

/* The same, and opens the fixture. */
void open_as(const char *mode);

void assert_closes_cleanly(void);

#endif

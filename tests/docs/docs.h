/* What the manual's blocks run among. A test declares the names that a block takes for granted,
 * includes the block, and checks what the page says of it. */
#ifndef TEST_DOCS_H
#define TEST_DOCS_H

#include "fixture.h"
#include "noise.h"
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <xfer/cuda.h>
#include <xfer/dlpack.h>
#include <xfer/opencl.h>

/* The blocks check no status, so these macros do. */
#include "checked.h"

/* Fails the test, unless the status is XFER_OK or was expected. */
xfer_status noted(xfer_status status);

/* Holds until that failure comes. */
void expect_failure(xfer_status status);

/* The size of most blocks' data. */
#define BYTES (96 * KIB)

/* These last until the test ends. */
void *new_noise(size_t bytes, size_t seed);
xfer_buffer *new_noisy_buffer(size_t seed);

void assert_buffer_is_noise(xfer_buffer *buffer, size_t seed);

/* Every kernel here copies, so that a test can follow the bytes. On leases it is the driver's copy,
 * which libxfer does not see. */
void launch(xfer_queue *queue, xfer_buffer *out, xfer_buffer *in);
void launch_on_leases(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t bytes);
void launch_on_cuda(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t size);
void launch_on_opencl(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t size);

extern const test_subject memory_subject, reference_subject, cuda_subject, opencl_subject;

#endif

/* What an application does with its matrices, wherever they are: it makes A and B, multiplies them
 * and uses C. These steps also keep the clock, so that the ways need not. */
#ifndef MATMUL_JOB_H
#define MATMUL_JOB_H

#include "backend.h"
#include "matrices.h"
#include "trial.h"

typedef struct {
    const backend *backend;
    xfer_queue *queue;
    const matrices *matrices;
    size_t bytes; /* Of one matrix. */
    trial *trial;
} job;

/* Fills A or B. They change places in each round, so that a stale matrix gives a wrong product. */
void make_input(const job *j, int which, float *out);

/* Runs the kernel on buffers of any kind that it can reach. */
bool multiply(const job *j, xfer_buffer *const buffers[MATRICES]);

/* Checks C. */
bool use_product(const job *j, const float *product);

#endif

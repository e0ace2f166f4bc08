/* The ways to hold and move the matrices. */
#ifndef MATMUL_WAYS_H
#define MATMUL_WAYS_H

#include "job.h"

typedef struct {
    const char *name;
    bool (*run)(const job *j); /* Allocates, does every round of the job's trial, and frees. */
} way;

/* Ends with a NULL name. */
extern const way ways[];

#endif

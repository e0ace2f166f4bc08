/* The three versions of the computation, timed with spans. */
#ifndef SPLIT_VS_FUSED_VERSIONS_H
#define SPLIT_VS_FUSED_VERSIONS_H

#include "backend.h"

enum { SPLIT, FUSED, FUSED_CAPPED, VERSIONS };

typedef struct {
    const char *name;
    build how;
    unsigned first_kernel, kernel_count;
} version;

extern const version versions[VERSIONS];

typedef enum { UPLOAD, IN_KERNELS, IN_GAPS, DOWNLOAD, WHOLE, IN_LAUNCHES, PARTS } part;

typedef struct {
    bool ran;
    double seconds[PARTS]; /* Medians. IN_LAUNCHES is the host's time, the others the device's. */
    kernel_facts facts;    /* Of the kernel that needs the most. */
} outcome;

typedef struct {
    const backend *backend;
    bool has_cap;
    unsigned channels, rounds;
} contest;

/* Runs on the default device, and checks the result of every round. */
bool run_versions(const contest *c, outcome out[VERSIONS]);

#endif

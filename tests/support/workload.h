/* A short program's whole life, from opening a device to closing it, for fault injection. */
#ifndef TEST_WORKLOAD_H
#define TEST_WORKLOAD_H

#include "checks.h"

/* Gives the first failure, after releasing everything. Asserts that a failure has a message, and
 * that success means the right bytes. */
xfer_status run_workload(const char *device_name);

#endif

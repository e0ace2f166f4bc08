/* What Linux says about this process. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include "checks.h"

#include <sys/types.h>

/* How long a test waits for something that should take moments. It is no speed target. */
#define PATIENCE_MS (TEST_SANITIZED ? 30000 : 5000)

#define assert_eventually(condition)                                                               \
    for (uint64_t give_up = now_ms() + PATIENCE_MS; !(condition); sleep_us(500))                   \
    require(now_ms() < give_up && #condition)

uint64_t now_ms(void);
void sleep_us(unsigned microseconds);

size_t resident_bytes(void);

/* libxfer's own threads. */
typedef struct {
    size_t count, running;
    size_t sleeps; /* their voluntary context switches so far */
} worker_census;

worker_census count_workers(void);

/* Waits for a child, and tells whether it exited with 0. */
bool child_succeeded(pid_t child);

#endif

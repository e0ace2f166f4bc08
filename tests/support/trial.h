/* Makes a call blocking, queued or behind the application's work, and then compares all the memory
 * that it involves with the model. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include "model.h"

typedef enum {
    BLOCKING,
    QUEUED,
    /* Held-up work ahead of the call gives each memory its contents, and work behind it takes a
     * snapshot and overwrites them. The call must not wait, short of the documented limits. The
     * host device has no such work, and there this is QUEUED. */
    HELD,
    TIMINGS
} timing;

enum { TRIAL_MEMORIES = 64 };

typedef struct {
    timing timing;
    test_memory *memory[TRIAL_MEMORIES]; /* Up to the first NULL, each only once. */
    bool may_wait;                       /* For a reason beyond pageable_copies_may_wait(). */
    xfer_queue *queue;                   /* From trial_begin(); NULL for BLOCKING. */
    test_memory *before[TRIAL_MEMORIES], *after[TRIAL_MEMORIES], *spoiler[TRIAL_MEMORIES];
} trial;

/* The expectations come first, and the call between these two. */
void trial_begin(trial *t);
void trial_end(trial *t);

/* A whole trial of one copy, or of one fill with a fresh pattern. */
void try_copy(timing when, region dst, region src);
void try_fill(timing when, region dst, size_t pattern_bytes);

#endif

/* A fixed mix of strided copies, fills and a batch on the fixture's device, for running against a
 * driver that is short of something. The OpenCL tests use it too. */
#ifndef STRIDED_WORK_H
#define STRIDED_WORK_H

#include "test_memory.h"

/* All the device memory that the work owns, which is one whole slab. */
#define STRIDED_WORK_BYTES (2 * MIB)

/* No two steps write the same bytes, so every result is there to check at the end. */
typedef struct {
    test_memory *memory[3];
    xfer_queue *queue;
    size_t cells_used[3];
    xfer_status status;
} strided_work;

/* Lasts until fixture_clean_up(), and runs once. */
strided_work new_strided_work(void);

/* Gives the first failure, which must have a message. Every driver call in it is libxfer's. The
 * batch is always queued. */
xfer_status run_strided_work(strided_work *work, bool queued);

void assert_strided_work_done(const strided_work *work);

/* All three, blocking and then queued. Cleans the fixture up. */
void check_strided_work(void);

/* Copies each thin face of a volume both ways, in far fewer driver calls than it has slices.
 * `fail_transfer` makes the nth from now fail, or with 0 none. */
void check_thin_faces(void (*fail_transfer)(long nth));

/* Steps `number` from 0 through the values of XFER_STRATEGY, for a device that is opened next. */
bool next_strategy(size_t *number);

#endif

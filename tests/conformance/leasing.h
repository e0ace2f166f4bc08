/* What the subjects on acquiring and XFER_AUTO share. */
#ifndef CONFORMANCE_LEASING_H
#define CONFORMANCE_LEASING_H

#include "subjects.h"

xfer_lease acquire(xfer_queue *queue, xfer_view view, xfer_access access);
void release(xfer_lease lease);

/* An XFER_AUTO buffer that lasts until the test ends. */
xfer_buffer *new_auto(xfer_buffer_desc desc);
xfer_placement placement_of(xfer_buffer *buffer);

bool is_discrete(void);

/* All that libxfer has copied on the device so far. */
uint64_t bytes_moved(void);

/* Moves the elements of `view` between a lease on it and packed `bytes`, without libxfer. With a
 * queue it stands for a kernel, and `bytes` is pinned. */
void transfer(xfer_queue *queue, xfer_lease lease, xfer_view view, uint8_t *bytes, bool writes);

/* These acquire, transfer and release. With a queue, they do not wait. */
void write_noise(xfer_queue *queue, xfer_view view, size_t seed);
const uint8_t *read_view(xfer_queue *queue, xfer_view view);

/* A small XFER_AUTO buffer that has been on one queue for long enough to stop recording events. */
xfer_view new_settled_auto(xfer_queue *queue, size_t bytes);

/* mirror_edges.c */
void kernels_do_not_wait_for_later_ones_on_another_queue(void);
void the_host_does_not_wait_for_later_kernels_on_an_independent_queue(void);
void queued_calls_do_not_wait_for_work_that_has_no_event(void);
void interleaved_views_take_turns_between_the_sides(void);
void padding_that_was_written_outlasts_a_discard_of_the_rows(void);
void a_few_small_edits_take_one_kernel_and_no_transfer(void);
void a_block_taken_in_stream_order_makes_other_queues_wait(void);

/* mirror_captures_cuda.c */
void a_capture_refuses_an_acquire_that_has_nothing_to_move(void);
void the_host_reads_finished_work_during_a_capture(void);
void a_queue_destroyed_in_a_capture_is_waited_for_once(void);
void an_independent_queue_keeps_its_lease_until_the_capture_ends(void);

#endif

/* Boxes and their arithmetic, and drawing them at random. Pure functions. */
#ifndef BENCH_SHAPE_H
#define BENCH_SHAPE_H

#include "bench.h"

/* The least that random boxes can be made to span. */
#define MIN_RANDOM_SPAN (4 * KIB)

enum { PIECE_ALIGNMENT = 16 }; /* Of the scattered pieces of a batch. */

size_t box_row_bytes(const bench_box *box);
size_t box_payload(const bench_box *box);

/* The box at `origin` in an array that is `margin` larger; both are in elements. */
bench_placement box_cropped(const bench_box *box, xfer_dim2 margin, xfer_dim2 origin);
bench_placement box_packed(const bench_box *box);
bool box_is_packed(const bench_box *box, bench_placement place);

/* To the end of the last slice's pitch, which drivers may check against the allocation. */
size_t box_reach(const bench_box *box, bench_placement place);

/* Sets the case's sizes from its box. */
void case_take_sizes(bench_case *which);

/* Names it "PREFIX/pageable/up/queued/600Bx300x300", or with another `last` part if one is given.
 */
void case_take_name(bench_case *which, const char *prefix, const char *last);

typedef struct {
    unsigned short state[3];
} dice;

dice dice_from(uint32_t seed);
size_t dice_below(dice *d, size_t bound);
size_t dice_log_uniform(dice *d, size_t least, size_t most); /* Both are included. */

/* Up and down with each kind of host memory, and within the device, are equally likely. */
void draw_path(dice *d, bench_case *which);

/* Payloads are log-uniform from 1 KiB. */
size_t draw_payload(dice *d, size_t max_payload);
size_t draw_elem_size(dice *d);

/* Of at most `payload` bytes, which is two elements or more. */
xfer_dim3 draw_extent(dice *d, size_t elem_size, size_t payload);

/* In an array of at most `span` bytes, which is twice the payload or more. */
bench_placement draw_placement(dice *d, const bench_box *box, size_t span, bool packed);

/* A box that one 2D or 3D call of a driver can copy, in arrays of at most `max_bytes`, which is at
 * least MIN_RANDOM_SPAN. The case has no name yet. */
bench_case draw_box(dice *d, size_t max_bytes);

#endif

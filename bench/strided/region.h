/* Test data in strided memory. The payload is a pattern, and a region says which byte of it belongs
 * where. It is written and checked by the CPU and the driver's linear copies alone. */
#ifndef BENCH_REGION_H
#define BENCH_REGION_H

#include "session.h"
#include "strided/shape.h"

enum { REGION_AXES = 5 };

/* Where a contiguous run starts: in memory, and in the payload. */
typedef struct {
    size_t offset, index;
} region_run;

/* `stride` moves the offset and `step` the index; a step may wrap round to go backwards. */
typedef struct {
    size_t count, stride, step;
} region_axis;

/* Runs in the order of their offsets, with padding between and around them. */
typedef struct {
    size_t bytes; /* With all padding. */
    size_t payload;
    size_t run_bytes; /* The payload's end cuts the last run short. */
    region_run first;
    region_axis axes[REGION_AXES]; /* The fastest first; a count of 0 ends them. */
    const region_run *list;        /* If set, all the runs, in place of `first` and `axes`. */
} region;

/* `bytes` and some padding, in whole pages. */
size_t region_padded(size_t bytes);

region region_plain(size_t offset, size_t payload);
region region_of_box(const bench_box *box, bench_placement place);

/* The rows of a box with one slice, shuffled, each anywhere in a cell of one row pitch. `runs` has
 * room for them all, and must last as long as the region. */
region region_scattered(dice *d, const bench_box *box, bench_placement place, size_t alignment,
                        region_run *runs);

/* A pass over it takes as long as one over this many contiguous bytes. */
size_t region_cost(const region *where);

typedef struct {
    const arena *memory;
    size_t offset; /* Of the region in the arena. */
    const region *where;
} region_site;

/* Writes `guards` to both ends of a sample of the gaps, the first and the last among them, and the
 * payload unless that is NULL. Other bytes of the region may change. */
void region_write(bench_session *session, region_site site, const pattern *payload, pattern guards);

/* A difference in either is a failure, blamed on `culprit`. */
void region_check(bench_session *session, region_site site, pattern payload, pattern guards,
                  arena_owner culprit);

#endif

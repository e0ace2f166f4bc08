/* The memory that a case of the sweep runs in, and the data in it. */
#ifndef BENCH_STAGE_H
#define BENCH_STAGE_H

#include "strided/region.h"
#include "sweep/sweep.h"

/* OUTER is the memory of the case's kind, and INNER the device memory that it goes to or from. */
typedef enum { OUTER, INNER, ENDS } stage_end;

/* Whose memory a contender works in. */
typedef enum { IN_XFER, IN_DRIVER, IN_HUGE_PAGES, IN_PINNED, HOMES } stage_home;

/* One of the copies that run at once. Its arrays have an item for each entry. */
typedef struct {
    unsigned number;
    stage_end dst, src;
    region_site sites[HOMES][ENDS];
    xfer_queue *queue;
    xfer_view *views[ENDS];              /* In libxfer's memory. */
    unsigned long long *addresses[ENDS]; /* In the driver's. */
    pattern data;
} flow;

/* A part of an entry, and where the pipeline packs it. */
typedef struct {
    size_t at[ENDS];
    xfer_dim3 extent;
    size_t turn, packed_at;
} parcel;

typedef struct {
    bench_session *session;
    const sweep_case *which;
    region regions[ENDS];
    bench_placement places[ENDS];
    region_run *runs[ENDS];

    size_t entries;
    size_t *entry_at[ENDS]; /* In a region. */
    size_t *entry_bytes;
    xfer_dim3 entry_extent; /* x is in bytes. */

    flow flows[SWEEP_MAX_THREADS];
    size_t flow_count;
    pattern guards;

    parcel *parcels;
    size_t parcel_count, chunk_bytes;
    raw_memory chunks; /* Two for each flow. */
} stage;

/* Close it after a failure too. */
bool stage_open(bench_session *session, const sweep_case *which, stage *out);
void stage_close(stage *s);

/* Gets the memory if need be, and marks the padding of the destinations. */
bool stage_settle(stage *s, stage_home home);

xfer_view stage_view(const stage *s, const flow *f, stage_end end, size_t entry);
raw_box stage_raw(const stage *s, const flow *f, stage_home home, stage_end end, size_t offset);

/* Writing and checking is shared out: a flow's own thread does what the CPU can address, and the
 * session's thread does the rest. */
void stage_write(const stage *s, const flow *f, stage_home home, bool addressable);
void stage_check(const stage *s, const flow *f, stage_home home, bool addressable);
void stage_evict(const stage *s, const flow *f, stage_home home);

/* Whether those three start threads of their own. */
bool stage_is_large(const stage *s);

#endif

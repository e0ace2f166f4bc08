/* Cases drawn from a seed over every way of moving and allocating memory, each timed beside the
 * ways that an application has without libxfer. */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "bench.h"

enum { SWEEP_MAX_THREADS = 8 };

typedef enum { SWEEP_UP, SWEEP_DOWN, SWEEP_BOTH, SWEEP_WITHIN, SWEEP_ALLOC } sweep_direction;
typedef enum { SWEEP_BLOCKING, SWEEP_QUEUED, SWEEP_BATCHED } sweep_style;

/* Each thread makes a copy of its own. With SWEEP_BOTH every other one is a download, and a lone
 * thread queues one each way. */
typedef struct {
    char name[112];
    xfer_kind kind; /* What is allocated, or moved to or from device memory. */
    sweep_direction direction;
    sweep_style style;
    size_t bytes; /* Of one copy or batch. */

    /* As for an upload: `src` is the memory of `kind`. A batch's entries are the slices of a
     * strided box, or else its rows, which are scattered. */
    bench_box box;
    bool strided;
    bool odd;    /* In size and address. */
    bool cold;   /* Host memory is in no cache. Otherwise the caller has just written or read it. */
    bool anchor; /* The same for every seed. */
    unsigned threads;
    uint32_t seed; /* Of the scattering. */
} sweep_case;

typedef enum {
    SWEEP_PINNED, /* No peer: the driver's copy if the memory were pinned. Anchors only. */
    SWEEP_XFER,
    SWEEP_DRIVER,          /* Its async call, or a loop of them, and a wait. */
    SWEEP_DRIVER_BLOCKING, /* The faster of these two is "the raw driver". */
    SWEEP_REGISTER,
    SWEEP_HUGE_PAGES,
    SWEEP_PIPELINE,
    SWEEP_BATCH_CALL,
    SWEEP_ALLOC_ASYNC,
    SWEEP_CONTENDERS
} sweep_contender;

typedef struct {
    bool entered;
    bench_outcome outcome;
    char reason[160];
    double seconds;     /* The median time until every thread's copy is complete; or NAN. */
    double cpu_seconds; /* The whole process's for the same work, until its threads are idle. */
    size_t samples;
} sweep_timing;

typedef struct {
    bench_outcome outcome; /* A peer's failure is its own, and not the case's. */
    char reason[512];
    sweep_timing timings[SWEEP_CONTENDERS];
    char route[BENCH_ROUTE_BYTES];
    xfer_route plan;      /* For one copy, after the last; zero for a batch or an allocation. */
    double limit_seconds; /* At the pinned rate; NAN where the link is not crossed. */
    double spent_seconds; /* On the whole case. */
    bool remeasured;      /* It seemed slower than the driver, and was measured for longer. */
} sweep_result;

typedef struct {
    sweep_case which;
    sweep_result result;
} sweep_row;

/* How many cases there are with `drawn` random ones; 0 draws one for each cell of the surface. */
size_t sweep_count(size_t drawn);

/* The anchors come first. A case depends on the seed and its index, and not on `count`. */
void sweep_draw(uint32_t seed, sweep_row *rows, size_t count);

size_t sweep_copies(const sweep_case *which);  /* That run at once. */
size_t sweep_entries(const sweep_case *which); /* Of each batch; else 1. */
size_t sweep_span(const sweep_case *which);    /* Of all copies, on the wider side. */

const char *sweep_direction_name(sweep_direction direction);
const char *sweep_style_name(sweep_style style);
const char *sweep_contender_name(sweep_contender who);

/* Repeats for `seconds`, beyond the fewest repeats. */
void sweep_run(bench_session *session, const sweep_case *which, double seconds, sweep_result *out);
void sweep_skip(const char *reason, sweep_result *out);

/* Figures are NAN where they do not apply, and above 1 where libxfer is the faster. */
typedef struct {
    sweep_contender best_peer, driver;
    double over_peer, over_driver, limit_share;
    double cpu_ratio;                /* libxfer's CPU time over the driver's. */
    bool behind_peer, behind_driver; /* By more than 5% and 1 us. */
} sweep_standing;

sweep_standing sweep_standing_of(const sweep_result *result);

/* For what all threads moved. NAN for an allocation. */
double sweep_cpu_seconds_per_gb(const sweep_row *row, sweep_contender who);

/* Whether libxfer aims to beat the peers: pageable, strided and batched cases from 1 MiB. */
bool sweep_can_gain(const sweep_case *which);

typedef struct {
    const char *name, *text;
    const char *figure_name;
    double figure; /* NAN with no cases. */
    size_t cases, short_of_it;
    bool met;
} sweep_verdict;

enum { SWEEP_TARGETS = 5 };

void sweep_judge(const sweep_row *rows, size_t count, sweep_verdict out[SWEEP_TARGETS]);

#endif

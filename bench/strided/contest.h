/* Times a strided transfer on each side: libxfer, the driver, and a plain copy for reference.
 *
 * A block of repeats goes round its slots; a large transfer has only one. A host source gets fresh
 * data before every repeat, and a device source before every block. At the end of a block each slot
 * is checked: all of its payload, and a sample of its padding. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "measure.h"
#include "strided/region.h"

enum { CONTEST_ROUNDS = 3 };   /* The fewest that give a median. */
enum { CONTEST_REPEATS = 16 }; /* The most in a block. */

typedef struct contest contest;

typedef struct {
    region_site dst, src;
    pattern data;
} repeat;

/* Does one transfer and waits for it. This is what is timed. */
typedef void mover(const contest *c, const repeat *r);

typedef struct {
    region where;
    const arena *memory; /* Leave NULL for a shared arena; your own holds one slot. */
    size_t base;         /* Of the first slot; set by contest_prepare(). */
} operand;

typedef struct {
    mover *move; /* NULL for a side that takes no part. */
    arena_owner owner;
    operand dst, src; /* A fill has no source. */
} lane;

struct contest {
    bench_session *session;
    const bench_case *which;
    lane lanes[SIDE_DRIVER + 1];
    void *context;        /* For the movers. */
    size_t slot_bytes;    /* The most that a lane's slots take together, if there are several. */
    double block_seconds; /* A block ends early after this long. */
    double link_rate;     /* NAN: no share of the pinned rate is reported. */

    size_t slots;
    pattern guards;
    unsigned routes;
};

/* With no lanes yet. */
contest contest_of(bench_session *session, const bench_case *which);

/* libxfer's lane belongs to libxfer and the others to the driver. */
void contest_enter(contest *c, side who, mover *move, region dst, region src);

/* Adds a contiguous copy of the payload between the same kinds of memory, made by `owner`. */
void contest_enter_reference(contest *c, arena_owner owner);

/* Gets the arenas and marks their padding. */
bool contest_prepare(contest *c);

/* These two follow contest_prepare(). The first does a single repeat on libxfer's lane. The second
 * skips the warm-up if `out` is from an earlier call. */
bool contest_run_once(contest *c, bench_result *out);
bool contest_measure(contest *c, unsigned min_rounds, double budget, bench_result *out);

/* So does this, for a case with a measure_plan of its own: one block of at most `most` repeats.
 * Returns how many it did. */
size_t contest_run_block(contest *c, side who, size_t most, double *seconds);
region_site operand_slot(const operand *end, size_t slot);

/* Prepares and measures as a case of its own does, and compares with the pinned rate too. */
void contest_run(contest *c, bench_result *out);

/* For movers. Each starts at the region's lowest run. */
xfer_view site_view(region_site site);
raw_memory site_raw(region_site site);

/* libxfer's copy in the case's style, and the driver's linear copy of the payload. */
void contest_copy(const contest *c, xfer_view dst, xfer_view src);
mover move_plain_with_driver;

#endif

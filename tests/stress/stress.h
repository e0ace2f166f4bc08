/* What the parts of the stress test share. */
#ifndef STRESS_H
#define STRESS_H

#include "raw.h"
#include "shapes.h"

#include <xfer/wrap.h>

enum { MAX_QUEUES = 256, SHAPES = 2048, THINGS = 12, LANES = 2, MAX_SNAPSHOTS = 64 };

/* A queue, and whether blocking calls pass it by. */
typedef struct {
    xfer_queue *queue;
    bool independent;
} lane;

/* Memory, with a model of what it holds once the work queued so far is done. */
typedef struct {
    test_memory memory;
    char name[32];
    xfer_kind kind;
    size_t pitch;        /* For the boxes that are cut from it. */
    const lane *busy_on; /* Its latest work, which follows all its earlier work; or NULL. */
    bool changed;        /* Since it was last compared. */
    bool constant;       /* Nothing writes it, so its uses need no order. */
    bool borrowed;       /* A part of a buffer that all workers use. */
    void *allocation;    /* From malloc(). */
    xfer_memory_desc pin;
} thing;

/* What a run can do without, to narrow down a failure. */
typedef enum {
    PART_APPLICATION,
    PART_COPY,
    PART_BATCH,
    PART_FILL,
    PART_LEASE,
    PART_KERNEL,
    PART_PREFETCH,
    PART_RENEW,
    PART_PIN,
    PART_TRIM,
    PART_HAUL,
    PART_STRIDES,
    PART_FENCES,
    PART_PASSING_QUEUES,
    PART_COMMON,
    PART_BUSY_FREES,
    PART_WRAPPED,
    PART_AUTO, /* From here, in the order of xfer_kind. */
    PART_PAGEABLE,
    PART_PINNED,
    PART_ZERO_COPY,
    PARTS
} stress_part;

/* Fixed before the workers start. */
typedef struct {
    size_t threads, queues, operations, megabytes, thing_kib, large_mib, phases, seconds, probes,
        patience;
    bool without[PARTS];
} settings;

typedef struct {
    settings set;
    const raw_driver *raw; /* NULL on the host */
    lane lanes[MAX_QUEUES];
    view_pair shapes[SHAPES];
    thing wells[2];         /* Noise 0, pageable and pinned, that everyone reads. */
    xfer_buffer *common[2]; /* Each worker has a part of these. */
    size_t common_count;
    /* An operation that stops the whole device comes about once in this many. */
    size_t rarely;
} stress_world;

extern stress_world world;

static inline bool with(stress_part part)
{
    return !world.set.without[part];
}

/* Large rows on their way from a well, through the device, to one of the worker's landings. */
typedef struct {
    uint8_t *landing; /* NULL for none */
    size_t seed, gap_seed, width, rows, src_pitch, dst_pitch;
} haul;

/* A thing's contents on their way to the host. */
typedef struct {
    uint8_t *seen;
    const uint8_t *expected;
    size_t bytes;
    char name[32];
} snapshot;

typedef struct {
    size_t number, births;
    thing things[THINGS];
    thing wells[2]; /* Copies, since looking at a model updates its thing. */
    lane lanes[LANES];
    bool may_block; /* In this round. */

    uint8_t *landings[2];  /* Pageable and pinned. */
    uint8_t *darkrooms[2]; /* The same, for snapshots. */
    uint8_t *expected;
    size_t darkroom_bytes, darkroom_used, snapshot_count;
    snapshot snapshots[MAX_SNAPSHOTS];
    haul haul;
} worker;

/* things.c */

/* Room for a thing's worth of noise from any of this many seeds comes first in a well. */
#define WELL_SEEDS (128 * KIB)

/* Makes it safe to use the thing on that lane, or with NULL in a blocking call. */
void order(thing *t, const lane *next);

/* One of the round's lanes, or at times NULL. */
const lane *some_lane(worker *w);
xfer_queue *queue_of(const lane *l);
const char *name_of(const worker *w, const lane *l);

/* Queued, or with NULL blocking. */
void copy_on(const lane *l, xfer_view dst, xfer_view src);

region part_of(thing *t, size_t offset, size_t bytes);
void compare(const char *name, const uint8_t *seen, const uint8_t *expected, size_t bytes);

void thing_create(worker *w, thing *t);
void thing_borrow(worker *w, thing *t, xfer_buffer *common, xfer_kind kind);
void thing_destroy(worker *w, thing *t);

/* Compares all of the thing with its model, at once or in settle(). */
void inspect(worker *w, thing *t);

/* Waits for the worker's lanes, and compares its snapshots. */
void settle(worker *w);

/* operations.c */
void operate(worker *w);

/* haul.c */
void haul_start(worker *w);

/* After settle(). Gives the bytes that went up and came down. */
size_t haul_check(worker *w);

/* worker.c */
void worker_create(worker *w, size_t number);
void worker_destroy(worker *w);

/* Whether the run asks for probes among its copies, and none has run yet. */
bool awaits_probes(void);

/* Works until that share of the goal is verified or the time is up, and frees what it made. */
void worker_run(worker *w, double share, uint64_t deadline_ms);

/* Works beside libxfer until *stop is set. Gives the number of its round trips. */
size_t application_run(const atomic_bool *stop);

#endif

/* Times libxfer beside the raw driver. Prints nothing: reports are the caller's business.
 * One session at a time for each backend, all used from one thread. */
#ifndef BENCH_H
#define BENCH_H

#include "sizes.h"

#include <xfer/xfer.h>

typedef enum {
    BENCH_COPY,
    BENCH_FILL,
    BENCH_STAGING,     /* Ring bytes with many queues at work. */
    BENCH_IDLE,        /* CPU time with nothing to do. */
    BENCH_FIRST_ALLOC, /* From an empty pool. */
    BENCH_REUSE,       /* Allocate and free again. */
    BENCH_BUSY_FREE,   /* Free while a kernel runs. */
    BENCH_EXCESS,      /* Bytes reserved beyond a request. */
    BENCH_BOX,         /* Cropped on both sides; the host side is pageable. */
    BENCH_NARROW,      /* Many short rows, packed on the host. */
    BENCH_SPARSE,      /* The same, strided on the host too. */
    BENCH_WIDE,        /* Long rows; the host side is pinned. */
    BENCH_VOLUME,      /* A whole pitched volume within the device. */
    BENCH_LAYOUT,      /* A copy that reorders its elements. */
    BENCH_BOX_FILL,
    BENCH_BATCH,
    BENCH_SCRATCH, /* Memory that a strided copy takes for itself. */
    BENCH_RANDOM,  /* Many boxes, drawn from a seed. */
    BENCH_CHOICE,  /* Many copies from a seed, each beside every forced strategy. */
    BENCH_PLANNING,
    BENCH_PLACEMENT,     /* A kernel's whole pass with XFER_AUTO, beside each fixed kind. */
    BENCH_EDITS,         /* An XFER_AUTO frame with a few changes, beside uploading all of it. */
    BENCH_WRAPPED,       /* On the application's stream or queue, beside libxfer's own. */
    BENCH_DROP_IN,       /* xfer_cuda_memcpy_async. */
    BENCH_BEHIND_KERNEL, /* The time in the call of a copy that has to wait its turn. */
    BENCH_ACROSS,        /* Between CUDA and OpenCL. */
    BENCH_MANY_BUFFERS,  /* Allocate and free among many live buffers, beside few. */
    BENCH_MANY_THREADS,  /* The same on many threads, beside one. */
    BENCH_BUSY_CORES,    /* A pageable copy while other processes want every core. */
    BENCH_REFUSAL,       /* A request past the limits. */
    BENCH_IDLE_CALL,     /* A traced call with no work to do, with tracing off and on. */
    BENCH_CHEAP_ALLOC,   /* The same for an allocation and free, and for a copy of one byte. */
    BENCH_CHEAP_COPY,
    BENCH_SPAN,       /* A span's device time, beside the driver's own events. */
    BENCH_COLD_START, /* From a fresh process to the end of a small upload. */
    BENCH_WARM_ALLOC, /* The first after a warm-up in a fresh process, beside later ones. */
    BENCH_WARM_COPY
} bench_family;

typedef enum {
    BENCH_BLOCKING,
    BENCH_QUEUED,
    BENCH_MEMCPY,        /* xfer_memcpy on raw pointers. */
    BENCH_BURST,         /* Many queued copies, then one wait; the time is per copy. */
    BENCH_BURST_PRIVATE, /* The same on a queue whose stream the application never asked for. */
    BENCH_PAUSED,        /* Blocking, after a pause that puts libxfer's workers to sleep. */
    BENCH_UNTOUCHED,     /* Blocking, into memory that is fresh from malloc. */
    BENCH_PRIVATE,       /* A buffer whose pointer or cl_mem is never asked for. */
    BENCH_HANDED_OUT,    /* A buffer whose pointer or cl_mem left the library. */
    BENCH_ORDERED,       /* Handed out, and freed in queue order. */
    BENCH_ORDERED_BUSY,
    BENCH_VS_LOOP,      /* A batch beside one driver call for each piece. */
    BENCH_VS_BATCH_CALL /* A batch beside the driver's own. */
} bench_style;

/* What the destination becomes. */
typedef enum {
    BENCH_PLANAR, /* From interleaved; each byte of an element is a channel. */
    BENCH_INTERLEAVED,
    BENCH_TRANSPOSED, /* x and z change places. */
    BENCH_BRICKED,
    BENCH_UNBRICKED,
    BENCH_BOTTOM_UP
} bench_layout;

typedef enum {
    BENCH_STREAM,
    BENCH_STENCIL,
    BENCH_MATMUL,
    BENCH_GENERATE,
    BENCH_WORKLOADS
} bench_workload;

/* Where a box lies in its array, in bytes. A slice is a whole number of rows. */
typedef struct {
    size_t offset, row_pitch, slice_pitch;
} bench_placement;

typedef struct {
    size_t elem_size;
    xfer_dim3 extent;
    bench_placement dst, src;
} bench_box;

typedef struct {
    char name[64];
    bench_family family;
    bench_style style;
    xfer_kind dst; /* Also the kind that is filled or allocated. */
    xfer_kind src;
    size_t bytes;
    size_t spread_bytes;  /* The memory that they are spread over, if they are not contiguous. */
    size_t pattern_bytes; /* Of a fill. */
    bench_box box;        /* Of a strided case. */
    bench_layout layout;
    bench_workload workload;
    xfer_backend from;     /* Of a copy between devices. */
    double kernel_seconds; /* Within a span. */
    bool behind_kernel;    /* The queue is busy when the span begins. */
} bench_case;

typedef enum { BENCH_MEASURED, BENCH_NOT_RUN, BENCH_FAILED } bench_outcome;

/* A figure for each side; NAN where there is none. */
typedef struct {
    double xfer, driver;
} bench_pair;

/* Another way to do a case's job. */
typedef struct {
    const char *name; /* NULL: none. */
    double seconds;
} bench_rival;

enum { BENCH_MAX_RIVALS = 5, BENCH_ROUTE_BYTES = 32 };

typedef struct bench_shape bench_shape;
typedef struct choice_survey choice_survey;

enum { BENCH_WORST_SHAPES = 10 };

/* The shapes of a random case. They last until the next such case, or the session's end. */
typedef struct {
    const bench_shape *shapes;
    size_t count;
    uint32_t seed;
    size_t slower;                                /* How many lost to the driver. */
    const bench_shape *worst[BENCH_WORST_SHAPES]; /* Losses first, then by ratio; NULL ends it. */
} bench_survey;

typedef struct {
    bench_outcome outcome;
    char reason[512]; /* Why it failed or was not run. */
    bench_pair seconds;
    bench_pair rate;         /* Bytes a second. */
    bench_pair device_bytes; /* Device memory that an allocation took, as the driver tells it. */
    double held_bytes;       /* The result of a case that counts memory, else NAN. */
    double ratio;            /* Above 1, libxfer is the faster. */
    double pinned_share;     /* libxfer's rate over the driver's pinned rate in that direction. */
    size_t samples;          /* For each side. */
    char route[BENCH_ROUTE_BYTES]; /* What libxfer's counters say it did; may be empty. */
    const char *driver_way;        /* The driver's faster way, where it has a choice; else NULL. */
    char target[64];               /* Empty where none applies. */
    bool met;

    const char *reference;    /* What the target is about, if not the driver's way; or NULL. */
    double reference_seconds; /* NAN without one. */
    double reference_share;   /* libxfer's rate over the reference's. */
    double scratch_bytes;     /* What a copy took from the device pool, else NAN. */
    double copied_bytes;      /* What XFER_AUTO moved for one repeat, else NAN. */
    bench_rival rivals[BENCH_MAX_RIVALS];
    bench_survey survey; /* `seconds` are then geometric means. It is kept on failure too. */
    const choice_survey *choices; /* The same; NULL for other cases. */
} bench_result;

struct bench_shape {
    bench_case which;
    bench_result result;
    bool slower;     /* Than the driver, by more than 10% and 2 us. */
    bool remeasured; /* It first seemed so; the result is from a second, longer measurement. */
};

typedef struct {
    xfer_device_info device;
    unsigned cores;      /* After CPU affinity and cgroup quota. */
    char huge_pages[16]; /* "always", "madvise", "never" or "unknown". */
} bench_machine;

typedef struct {
    const char *device; /* NULL: the default device. */
    size_t max_bytes;   /* Bounds the working sets; choosing cases by size is up to the caller. */
    double seconds;     /* A case repeats for this long, or until it has its fewest samples. */
    uint32_t shapes;    /* Of a random case; 0 for its own default. */
    uint32_t seed;      /* With max_bytes, it decides those shapes. */
} bench_options;

/* The link's limit: large copies by the driver from its own pinned memory. */
typedef struct {
    double up, down; /* Bytes a second; NAN until a case has needed it. */
    size_t bytes;
} bench_pinned_rate;

typedef struct bench_session bench_session;

/* Describes the first `capacity` cases, in the order to run them, and returns how many exist. */
size_t bench_list(bench_case *out, size_t capacity);

/* Parts of a copy's name: its style; "up", "down" or "within"; and the kind of memory that it moves
 * to or from device memory. */
const char *bench_style_name(bench_style style);
const char *bench_direction(const bench_case *which);
xfer_kind bench_outer_kind(const bench_case *which);

/* The most memory that it covers on one side. */
size_t bench_span(const bench_case *which);

/* How many shapes a case draws; 0 if it is not a random one. */
size_t bench_shape_count(const bench_options *options, const bench_case *which);

/* NULL on failure, with the cause in bench_problem(). */
bench_session *bench_open(const bench_options *options);
void bench_close(bench_session *session);
const char *bench_problem(void);

const bench_machine *bench_machine_of(const bench_session *session);
bench_pinned_rate bench_pinned_rate_of(const bench_session *session);

/* Runs one case and judges it. A failure spoils that case only. */
void bench_run(bench_session *session, const bench_case *which, bench_result *out);

/* Some cases need a fresh process, and run this program again with BENCH_FRESH_COMMAND as its only
 * argument. main() must then call this before anything touches a driver. It returns only if no
 * session started the process. */
#define BENCH_FRESH_COMMAND "bench-process"
void bench_serve_fresh(void);

/* The policy's targets hold everywhere. The others are for discrete GPUs, and with few cores only
 * "never slower" is asked of them. */
bool bench_has_targets(const bench_machine *machine);
bool bench_has_few_cores(const bench_machine *machine);

/* Whether libxfer is within 5% or 1 us of the driver, or ahead. */
bool bench_is_no_slower(bench_pair seconds);

/* Whether a random shape counts as lost to the driver. */
bool bench_shape_is_slower(bench_pair seconds);

/* Whether libxfer is within 10% of the reference, or ahead. */
bool bench_is_near_reference(const bench_result *result);

/* Sets the `target` and `met` of a measured result. */
void bench_judge(const bench_machine *machine, const bench_case *which, bench_result *result);

#endif

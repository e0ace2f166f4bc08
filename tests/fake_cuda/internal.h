/* What the parts of the fake driver share. One lock guards all of it. */
#ifndef FAKE_CUDA_INTERNAL_H
#define FAKE_CUDA_INTERNAL_H

/* Exactly the entry points that cuda.h declares are exported, under their versioned names. */
#pragma GCC visibility push(default)
#include <cuda.h>
#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent);
#endif
/* Later headers no longer declare these, but every driver has them. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev);
CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out);
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#pragma GCC visibility pop

/* Memory of this size takes only the pages that hold more than zeros. */
#define FAKE_SPARSE_BYTES ((size_t)1 << 32)

#include "fake_cuda.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum { FAKE_MAX_DEVICES = 2, FAKE_MAX_CONTEXTS = 8, FAKE_STREAM_DEPTH = 1024, FAKE_EDGES = 256 };
enum { FAKE_TEXTURE_ALIGNMENT = 512, FAKE_TEXTURE_PITCH_ALIGNMENT = 32 };

/* The first `count` operations of a stream. With no stream, it has always been reached. */
typedef struct {
    CUstream stream;
    uint64_t count;
} fake_point;

typedef enum {
    FAKE_OP_MARK,
    FAKE_OP_COPY,
    FAKE_OP_KERNEL,
    FAKE_OP_SET,
    FAKE_OP_WAIT_VALUE,
    FAKE_OP_WRITE_VALUE,
    FAKE_OP_HOST_FUNCTION
} fake_op_type;

typedef struct {
    size_t row, slice;
} fake_pitch;

typedef struct {
    fake_op_type type;
    fake_point after;    /* a dependency besides the stream's own order */
    void *dst;           /* also the word of a value operation, and a host function's argument */
    const void *src;     /* also a kernel's arguments */
    size_t bytes;        /* of each row */
    size_t rows, slices; /* of a copy */
    fake_pitch dst_pitch, src_pitch;
    bool owns_src;  /* src is a snapshot, freed with the operation */
    uint32_t value; /* to wait for, write or repeat */
    unsigned flags; /* of a wait */
    CUhostFn function;
    CUevent timed; /* a mark gives it the time, unless it has been recorded again */
} fake_op;

static inline void fake_release_snapshot(const fake_op *op)
{
    if (op->owns_src)
        free((void *)op->src);
}

/* Which of a context's other streams a stream's work waits for. */
typedef enum {
    FAKE_NON_BLOCKING, /* none */
    FAKE_BLOCKING,     /* the legacy stream */
    FAKE_LEGACY,       /* the blocking streams */
    FAKE_WHOLE_CONTEXT /* all; it serves context-wide waits and events */
} fake_order;

struct CUctx_st {
    CUdevice device;
    unsigned peers; /* the contexts whose memory it may reach, as a mask */
    fake_cuda_usage usage;
    bool active; /* A reset ends this and leaves the retains; the next retain starts it again. */
    unsigned resets;
    CUresult sticky;
    unsigned copies_until_fault;
    unsigned host_functions, memory_operations; /* running now */
    CUstream streams; /* those with a running thread, destroyed ones included */
    CUstream legacy, whole;
    char retired_edge; /* stands for the work of streams that have left the list */
    char stop_edge;    /* stands for all work that has run */
};

typedef struct {
    CUstreamCaptureStatus status;
    CUstreamCaptureMode mode;
    pthread_t thread;
    CUgraph graph;
    bool origin;
    /* The stream's operations, counting being drawn in, and how many another has waited for. */
    size_t steps, joined;
} fake_capture;

/* Streams and events are never freed, so that a stale handle is always recognised. */
struct CUstream_st {
    CUstream next;
    CUcontext context;
    fake_order order;
    bool destroyed;
    struct fake_job *first, *last;
    uint64_t submitted, finished;
    uint64_t unseen; /* events at the end that wait for the legacy stream alone */
    pthread_cond_t has_work, progress;
    unsigned random;
    char edges[FAKE_EDGES]; /* an address for each recent point, for fake_publish() */
    fake_capture capture;
};

/* An event waits for the legacy stream, but its own stream does not wait with it. */
static inline fake_point fake_end_of(CUstream stream)
{
    return (fake_point){stream, stream->submitted - stream->unseen};
}

static inline bool fake_is_capturing(CUstream stream)
{
    return stream->capture.status != CU_STREAM_CAPTURE_STATUS_NONE;
}

struct CUevent_st {
    CUevent next;
    CUcontext context;
    unsigned resets; /* the context's, at creation */
    bool destroyed, timing;
    uint64_t ns; /* when its point was reached */
    fake_point point;
    CUstream captured_in;
    size_t captured_steps;
};

typedef struct {
    unsigned devices, delay_us, seed;
    size_t memory_bytes, max_pitch;
    bool no_memops, no_register, no_kernels, no_odd_pitch, no_peers, strict;
} fake_settings;

/* ---- driver.c ---- */

extern fake_settings fake_config;
/* The primary ones come first, by device. */
extern struct CUctx_st fake_contexts[FAKE_MAX_CONTEXTS];
extern _Thread_local bool fake_on_stream_thread;

typedef enum {
    FAKE_NEEDS_NOTHING,
    FAKE_NEEDS_INIT,
    FAKE_NEEDS_CONTEXT,
    FAKE_NEEDS_HEALTH /* a current context with no sticky error */
} fake_need;

CUresult fake_enter(const char *call, fake_need need);
void fake_leave(const CUresult *entered);

/* Opens an entry point: holds the lock until it returns, and returns early if a need is not met. */
#define FAKE_CALL(need)                                                                            \
    __attribute__((cleanup(fake_leave))) const CUresult entered = fake_enter(__func__, need);      \
    FAKE_TRY(entered)

#define FAKE_TRY(expression)                                                                       \
    do {                                                                                           \
        CUresult tried = (expression);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Returns `error`, or aborts in strict mode. */
CUresult fake_misuse(CUresult error);

/* Why the context runs no more work, if it does not. */
CUresult fake_health(CUcontext context);

/* calloc that aborts on failure. */
void *fake_new(size_t bytes);

/* ---- lock.c ---- */

void fake_lock(void);
void fake_unlock(void);
void fake_sleep_on(pthread_cond_t *condition);

/* With the lock held: what this thread did before fake_publish() happens before what a thread
 * does after fake_observe() of the same address. */
void fake_publish(void *edge);
void fake_observe(void *edge);

/* ---- context.c ---- */

CUcontext fake_current(void);

/* Whether kernels in `context` can address device memory of `owner`. */
bool fake_can_reach(CUcontext context, CUcontext owner);

/* ---- copy.c and kernels.c: these do an operation's work, with the lock released ---- */

void fake_perform_copy(const fake_op *op);
void fake_perform_kernel(const fake_op *op);

/* ---- engine.c ---- */

CUstream fake_stream_start(CUcontext context, fake_order order);

/* The stream's thread ends once its work is done. */
void fake_stream_stop(CUstream stream);

/* Queues an operation, waiting while the stream is full. A capturing stream records it. */
fake_point fake_submit(CUstream stream, fake_op op);

static inline fake_point fake_mark(CUstream stream)
{
    return fake_submit(stream, (fake_op){.type = FAKE_OP_MARK});
}

bool fake_reached(fake_point point);

/* These give the context's health after the wait. */
CUresult fake_wait(fake_point point);
CUresult fake_wait_context(CUcontext context);

/* For a context that starts no more work: returns once it has stopped touching memory. */
void fake_quiesce(CUcontext context);

/* ---- stream.c ---- */

/* Turns a handle into a live stream of the current context. */
CUresult fake_find_stream(CUstream *stream);

/* The same for a question that a created stream answers whatever context is current. */
CUresult fake_find_any_stream(CUstream *stream);

/* The same as the first, for a call that queues work or waits for it. */
CUresult fake_use_stream(CUstream *stream);

/* ---- capture.c: each spoils the captures that forbid the action, and then fails ---- */

CUresult fake_check_stream_work(CUstream stream);
CUresult fake_check_stream_wait(CUstream stream);
CUresult fake_check_context_wait(CUcontext context);
CUresult fake_check_unsafe_call(void);

/* A wait for a captured event: draws `stream` into that capture, or joins a branch of it. */
CUresult fake_capture_wait(CUstream stream, CUevent event);

/* ---- graph.c ---- */

CUgraph fake_graph_new(void);
void fake_graph_add(CUgraph graph, fake_op op);
void fake_graph_release(CUgraph graph);

/* ---- memory.c ---- */

/* The storage behind device addresses, or NULL unless they lie in one allocation. */
void *fake_device_range(CUdeviceptr address, size_t bytes);

/* The same for a kernel, which cannot reach another device's memory. */
void *fake_kernel_range(CUcontext context, CUdeviceptr address, size_t bytes);

bool fake_is_managed(CUdeviceptr address);

/* Refuses device addresses, and ranges that start in a pinned allocation and leave it. One that
 * starts in pageable memory is pageable throughout. */
CUresult fake_host_range(const void *pointer, size_t bytes, bool *pageable);

void fake_drop_memory(CUcontext context);

#endif

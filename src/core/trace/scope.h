/* The edges of a public call. Events wait to be passed on until the outermost call ends, since only
 * there is the thread sure to be the application's and to hold no lock. If that call succeeds, the
 * thread gets back the error message that it came with. */
#ifndef XF_SCOPE_H
#define XF_SCOPE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Who wants events. */
enum {
    XF_FOR_UNKNOWN = 1 << 0, /* The environment has yet to be read. */
    XF_FOR_FILE = 1 << 1,
    XF_FOR_REPORT = 1 << 2,
    XF_FOR_LOG = 1 << 3,
    XF_FOR_STATS = 1 << 4,
    XF_FOR_PROFILER = 1 << 5 /* It takes its own times. */
};
#define XF_FOR_EVENTS (XF_FOR_FILE | XF_FOR_REPORT | XF_FOR_LOG)
#define XF_FOR_TIMES (XF_FOR_EVENTS | XF_FOR_STATS)

extern atomic_uint xf_audience;

static inline bool xf_tracing(unsigned for_whom)
{
    return __builtin_expect(atomic_load_explicit(&xf_audience, memory_order_relaxed) & for_whom, 0);
}

typedef struct {
    unsigned depth;
    bool due;        /* This call has left events to pass on. */
    bool replaced;   /* It has replaced the message. */
    bool muted;      /* The calls that it makes now are not the application's work. */
    bool warming;    /* It is in xfer_device_warm_up(). */
    bool delivering; /* It is passing events on. */
    uint32_t id;     /* The system's, once asked for. */

    struct xf_call *call; /* The innermost that is being recorded. */
    uint64_t setup_ns;    /* All that it has spent on one-time costs. */
    uint64_t entered;     /* When the innermost scope began, until a record claims that; or 0. */
} xf_thread_trace;

extern _Thread_local xf_thread_trace xf_me;

void xf_scope_note_entry(void);
void xf_scope_finish(bool failed);

/* Whether the application made the present call itself, and not from a callback. */
static inline bool xf_scope_is_outermost(void)
{
    return xf_me.depth == 1;
}

static inline void xf_scope_enter(void)
{
    if (xf_me.depth++ == 0)
        xf_me.due = false;
    if (xf_tracing(XF_FOR_UNKNOWN | XF_FOR_TIMES))
        xf_scope_note_entry();
}

static inline void xf_scope_leave(bool failed)
{
    xf_me.entered = 0;
    if (__builtin_expect(--xf_me.depth == 0 && (xf_me.due || xf_me.replaced), 0))
        xf_scope_finish(failed);
}

#endif

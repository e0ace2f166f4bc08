/* A device's statistics, and its named buffers. */
#ifndef XF_LEDGER_H
#define XF_LEDGER_H

#include "core/policy/plan.h"
#include "core/trace/event.h"

#include <pthread.h>

#define XF_DIRECTIONS (XF_ON_HOST + 1)
#define XF_SETUPS (XFER_SETUP_PROBES + 1)

typedef struct {
    _Atomic uint64_t calls, bytes;
    _Atomic uint64_t timed_calls, host_ns;
    _Atomic uint64_t queued_ns, device_ns;
    atomic_bool has_queued, has_device;
} xf_account;

typedef struct {
    xf_account copies[XF_DIRECTIONS][XF_STRATEGIES];
    xf_account spans, fills, allocations;
    xf_account setup[XF_SETUPS]; /* The driver's is not here, since it outlasts the device. */
    xf_link labels;              /* Under the device's lock. */
} xf_ledger;

/* What tracing keeps for one of the application's buffers. */
typedef struct xf_label {
    xf_link link;
    bool listed, reported;
    xfer_named_buffer facts;
} xf_label;

void xf_ledger_open(xf_ledger *ledger);

xf_account *xf_driver_account(xfer_backend backend);

static inline void xf_account_count(xf_account *account, size_t bytes)
{
    atomic_fetch_add_explicit(&account->calls, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&account->bytes, bytes, memory_order_relaxed);
}

/* Adds a finished event's times to `account`, which may be NULL, and passes the event on. */
void xf_ledger_enter(xf_account *account, const xf_trace_event *event);

xfer_times xf_times_of(const xf_trace_event *event);

#endif

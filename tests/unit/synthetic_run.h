/* A run made of invented events, on devices with round figures. */
#ifndef TEST_SYNTHETIC_RUN_H
#define TEST_SYNTHETIC_RUN_H

#include "core/os/os.h"
#include "core/report/summary.h"
#include "machines.h"

#include <stdio.h>

#define ROUND_FIGURES                                                                              \
    "latency_up=10000,latency_down=10000,latency_within=10000,dma_up=50,dma_down=40,call=2000,"    \
    "fresh=1e9,pageable_start_up=1000,thread_up=10,staging_up=3000,relay=7000"

#define MB ((size_t)1000000)

static xf_summary summary;
static uint64_t clock_ns;
static xfer_device devices[12]; /* Only their addresses are used. */

static inline xf_device_facts *add_device(size_t index, uint64_t features, xf_source pinned)
{
    machine m;
    char name[16];
    build(&m, (xf_caps){.info.features = features, .source[XFER_PINNED] = pinned}, 1,
          ROUND_FIGURES);
    (void)snprintf(name, sizeof name, "gpu:%zu", index);
    xf_device_facts *facts = &xf_summary_device(&summary, &devices[index], name)->facts;
    *facts = (xf_device_facts){true, m.caps, .figures = m.figures};
    return facts;
}

static inline xf_device_facts *start_on(uint64_t features, xf_source pinned)
{
    memset(&summary, 0, sizeof summary);
    clock_ns = 1000 * XF_MS;
    return add_device(0, features, pinned);
}

static inline xf_device_facts *start(void)
{
    return start_on(DISCRETE | XFER_FEATURE_PIN, XF_SOURCE_ADOPTED);
}

/* The call begins now, and the clock moves on to its end. */
static inline void happen(xf_trace_event e)
{
    e.start = clock_ns;
    clock_ns += e.nested ? 0 : e.host_ns;
    xf_summary_add(&summary, &e);
}

static inline xf_trace_event call_of(xfer_event_type type, uint64_t host_ns)
{
    return (xf_trace_event){.type = type,
                            .device = devices,
                            .host_ns = host_ns,
                            .queued_ns = XF_NO_TIME,
                            .device_ns = XF_NO_TIME};
}

static inline xf_trace_event named(xf_trace_event e, const char *name)
{
    (void)snprintf(e.name, sizeof e.name, "%s", name);
    return e;
}

/* Blocking, from pinned memory, and as long as predicted. */
static inline xf_trace_event upload(size_t bytes, uint64_t ns, uintptr_t destination)
{
    return (xf_trace_event){.type = XFER_EVENT_COPY,
                            .device = devices,
                            .host_ns = ns,
                            .device_ns = ns,
                            .predicted_ns = (float)ns,
                            .bytes = bytes,
                            .host_bytes = bytes,
                            .destination = destination};
}

static inline xf_trace_event pageable(xf_trace_event e, uintptr_t host)
{
    e.pageable = true;
    e.host = host;
    return e;
}

static inline xf_trace_event span(const char *name, uint64_t device_ns)
{
    xf_trace_event e = named(call_of(XFER_EVENT_SPAN, 0), name);
    e.queue = 1;
    e.queued_ns = device_ns == XF_NO_TIME ? XF_NO_TIME : 0;
    e.device_ns = device_ns;
    return e;
}

static inline xf_trace_event buffer_call(xfer_event_type type, uintptr_t buffer, size_t bytes,
                                         const char *name)
{
    xf_trace_event e = named(call_of(type, 100), name);
    e.buffer = buffer;
    e.bytes = bytes;
    return e;
}

static inline xf_trace_event setup(xfer_setup what, uint64_t ns, size_t bytes)
{
    xf_trace_event e = call_of(XFER_EVENT_SETUP, ns);
    e.setup = what;
    e.kind = XFER_PINNED;
    e.bytes = bytes;
    return e;
}

/* One habit for each sort of advice. */

static inline void upload_small_pieces(size_t count)
{
    for (size_t i = 0; i < count; i++)
        happen(upload(200, 10004, 256 * i));
}

/* 10 MB, at 10 GB/s. */
static inline void upload_from(uintptr_t host, size_t times)
{
    for (size_t i = 0; i < times; i++)
        happen(pageable(upload(10 * MB, XF_MS, 0), host));
}

/* Each copy takes 1 ms, after waiting for the kernel. */
static inline void take_turns(size_t turns, uint64_t kernel_ns)
{
    for (size_t i = 0; i < turns; i++) {
        xf_trace_event e = upload(50 * MB, XF_MS, 0);
        e.queued_ns = kernel_ns;
        e.host_ns += kernel_ns;
        happen(e);
    }
}

/* By 16 MB in 2 ms. */
static inline void grow_pool(size_t times, size_t peak_bytes)
{
    for (size_t i = 0; i < times; i++)
        happen(setup(XFER_SETUP_POOL, 2 * XF_MS, 16 * MB));
    summary.devices[0].facts.peak_reserved[XFER_PINNED] = peak_bytes;
}

static inline xf_trace_event first_copy(uint64_t setup_ns)
{
    xf_trace_event e = upload(50 * MB, XF_MS, 0);
    e.setup_ns = setup_ns;
    e.host_ns += setup_ns;
    return e;
}

#endif

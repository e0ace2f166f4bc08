/* The cases about timing itself, and about first calls. */
#include "cases.h"

#include <stdio.h>

static void add_spans(case_list *list)
{
    static const unsigned microseconds[] = {100, 1000, 10000};
    for (int busy = 0; busy <= 1; busy++) {
        for (size_t i = 0; i < sizeof microseconds / sizeof *microseconds; i++) {
            bench_case added = {.family = BENCH_SPAN,
                                .kernel_seconds = 1e-6 * microseconds[i],
                                .behind_kernel = busy};
            snprintf(added.name, sizeof added.name, "trace/span/%s-queue/%uus",
                     busy ? "busy" : "idle", microseconds[i]);
            case_list_add(list, &added);
        }
    }
}

/* These three stand together, because they share their fresh processes. */
static void add_first_calls(case_list *list, xfer_kind host, size_t bytes)
{
    xfer_kind pooled = host == XFER_PINNED ? XFER_PINNED : XFER_DEVICE;
    const char *name = xfer_kind_name(host);
    case_list_add_sizes(list, (bench_case){.family = BENCH_WARM_ALLOC, .dst = pooled, .src = host},
                        SIZES(bytes), "startup/warm/allocate/%s", xfer_kind_name(pooled));
    case_list_add_sizes(list,
                        (bench_case){.family = BENCH_WARM_COPY, .dst = XFER_DEVICE, .src = host},
                        SIZES(bytes), "startup/warm/up/%s", name);
    case_list_add_sizes(list,
                        (bench_case){.family = BENCH_WARM_COPY, .dst = host, .src = XFER_DEVICE},
                        SIZES(bytes), "startup/warm/down/%s", name);
}

void add_trace_cases(case_list *list)
{
    case_list_add(list, &(bench_case){.name = "trace/off/empty-wait", .family = BENCH_IDLE_CALL});
    case_list_add(list, &(bench_case){.name = "trace/off/alloc+free", .family = BENCH_CHEAP_ALLOC});
    case_list_add(list, &(bench_case){.name = "trace/off/host-byte", .family = BENCH_CHEAP_COPY});
    add_spans(list);
    case_list_add_sizes(
        list, (bench_case){.family = BENCH_COLD_START, .dst = XFER_DEVICE, .src = XFER_PAGEABLE},
        SIZES(4 * KIB), "startup/cold/up/pageable");
    for (xfer_kind host = XFER_PAGEABLE; host <= XFER_PINNED; host++) {
        add_first_calls(list, host, 4 * KIB);
        add_first_calls(list, host, 64 * MIB);
    }
}

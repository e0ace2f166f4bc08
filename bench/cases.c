/* The list of cases. Those that share arenas come first; the allocation cases release them. */
#include "cases.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const style_names[] = {
    [BENCH_BLOCKING] = "blocking",
    [BENCH_QUEUED] = "queued",
    [BENCH_MEMCPY] = "memcpy",
    [BENCH_BURST] = "burst",
    [BENCH_BURST_PRIVATE] = "burst-private",
    [BENCH_PAUSED] = "paused",
    [BENCH_UNTOUCHED] = "untouched",
    [BENCH_PRIVATE] = "private",
    [BENCH_HANDED_OUT] = "handed-out",
    [BENCH_ORDERED] = "ordered",
    [BENCH_ORDERED_BUSY] = "ordered-busy",
    [BENCH_VS_LOOP] = "vs-loop",
    [BENCH_VS_BATCH_CALL] = "vs-batch-call",
};

const char *bench_style_name(bench_style style)
{
    return style_names[style];
}

const char *bench_direction(const bench_case *which)
{
    return which->dst == which->src ? "within" : which->dst == XFER_DEVICE ? "up" : "down";
}

xfer_kind bench_outer_kind(const bench_case *which)
{
    return which->dst == XFER_DEVICE ? which->src : which->dst;
}

size_t bench_span(const bench_case *which)
{
    return larger(which->bytes, which->spread_bytes);
}

size_t bench_shape_count(const bench_options *options, const bench_case *which)
{
    size_t usual = which->family == BENCH_RANDOM ? 500 : which->family == BENCH_CHOICE ? 300 : 0;
    return usual && options->shapes ? options->shapes : usual;
}

void case_list_add(case_list *list, const bench_case *which)
{
    if (list->count < list->capacity)
        list->out[list->count] = *which;
    list->count++;
}

/* Appends "/16MiB" or "/1GiB+4KiB". */
static void append_size(char *name, size_t capacity, size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    char joint = '/';
    for (int unit = 3; unit >= 0; unit--) {
        size_t count = bytes >> (10 * unit), length = strlen(name);
        if (count == 0)
            continue;
        snprintf(name + length, capacity - length, "%c%zu%s", joint, count, units[unit]);
        bytes -= count << (10 * unit);
        joint = '+';
    }
}

void case_list_add_sizes(case_list *list, bench_case like, const size_t *sizes, const char *format,
                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(like.name, sizeof like.name, format, arguments);
    va_end(arguments);
    for (; *sizes; sizes++) {
        bench_case added = like;
        added.bytes = *sizes;
        append_size(added.name, sizeof added.name, *sizes);
        case_list_add(list, &added);
    }
}

static void add_copies(case_list *list, xfer_kind dst, xfer_kind src, bench_style style,
                       const size_t *sizes)
{
    bench_case like = {.family = BENCH_COPY, .style = style, .dst = dst, .src = src};
    case_list_add_sizes(list, like, sizes, "copy/%s/%s/%s", xfer_kind_name(bench_outer_kind(&like)),
                        bench_direction(&like), style_names[style]);
}

static void add_up_and_down(case_list *list, xfer_kind host, bench_style style, const size_t *sizes)
{
    add_copies(list, XFER_DEVICE, host, style, sizes);
    add_copies(list, host, XFER_DEVICE, style, sizes);
}

static void add_link_copies(case_list *list, xfer_kind host, const size_t *sizes)
{
    add_up_and_down(list, host, BENCH_BLOCKING, sizes);
    add_up_and_down(list, host, BENCH_QUEUED, sizes);
    if (host == XFER_ZERO_COPY)
        return;
    add_up_and_down(list, host, BENCH_MEMCPY, SIZES(1, 4 * KIB, 64 * KIB));
    for (bench_style style = BENCH_BURST; style <= BENCH_BURST_PRIVATE; style++)
        add_up_and_down(list, host, style, SIZES(256, 16 * KIB));
}

static void add_transfers(case_list *list)
{
    add_link_copies(list, XFER_PAGEABLE,
                    SIZES(1, 256, 4 * KIB, 4 * KIB + 3, 16 * KIB, 64 * KIB, 100 * KIB + 1,
                          256 * KIB, MIB, 2 * MIB + 13, 4 * MIB, 16 * MIB, 24 * MIB + 7, 64 * MIB,
                          256 * MIB, GIB));
    add_up_and_down(list, XFER_PAGEABLE, BENCH_PAUSED, SIZES(256 * KIB, MIB, 4 * MIB));
    add_copies(list, XFER_PAGEABLE, XFER_DEVICE, BENCH_UNTOUCHED, SIZES(256 * MIB));
    add_link_copies(list, XFER_PINNED, SIZES(1, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB));
    add_link_copies(list, XFER_ZERO_COPY, SIZES(1, 64 * KIB, 16 * MIB));

    const size_t *few = SIZES(1, 64 * KIB, MIB, 64 * MIB);
    for (bench_style style = BENCH_BLOCKING; style <= BENCH_QUEUED; style++)
        add_copies(list, XFER_DEVICE, XFER_DEVICE, style, few);
    add_copies(list, XFER_PAGEABLE, XFER_PAGEABLE, BENCH_BLOCKING, few);

    for (size_t period = 1; period <= 4; period *= 4) {
        for (bench_style style = BENCH_BLOCKING; style <= BENCH_QUEUED; style++) {
            bench_case like = {
                .family = BENCH_FILL, .style = style, .dst = XFER_DEVICE, .pattern_bytes = period};
            case_list_add_sizes(list, like, SIZES(4 * KIB, 64 * MIB), "fill/device/%zu-byte/%s",
                                period, style_names[style]);
        }
    }
}

static void add_pool_cases(case_list *list, xfer_kind kind)
{
    const char *name = xfer_kind_name(kind);
    /* Host memory cannot be handed out again while a kernel may use it, whatever the queue. */
    bench_style last = kind == XFER_DEVICE ? BENCH_ORDERED_BUSY : BENCH_ORDERED;
    for (bench_style style = BENCH_PRIVATE; style <= last; style++)
        case_list_add_sizes(list, (bench_case){.family = BENCH_REUSE, .style = style, .dst = kind},
                            SIZES(4 * KIB, 64 * MIB), "alloc/%s/again/%s", name,
                            style_names[style]);
    case_list_add_sizes(
        list, (bench_case){.family = BENCH_BUSY_FREE, .style = BENCH_HANDED_OUT, .dst = kind},
        SIZES(4 * MIB), "alloc/%s/free-under-kernel", name);
    case_list_add_sizes(list,
                        (bench_case){.family = BENCH_EXCESS, .style = BENCH_PRIVATE, .dst = kind},
                        SIZES(GIB + 4 * KIB), "alloc/%s/excess", name);
}

size_t bench_list(bench_case *out, size_t capacity)
{
    case_list list = {out, capacity, 0};
    add_transfers(&list);
    add_policy_cases(&list);
    add_interop_cases(&list);
    add_strided_cases(&list);
    case_list_add_sizes(&list, (bench_case){.family = BENCH_STAGING}, SIZES(256 * MIB),
                        "staging/rings/16-queues");
    case_list_add_sizes(&list, (bench_case){.family = BENCH_IDLE}, SIZES(4 * MIB),
                        "staging/idle-cpu/200ms-after");
    case_list_add_sizes(
        &list,
        (bench_case){.family = BENCH_FIRST_ALLOC, .style = BENCH_HANDED_OUT, .dst = XFER_PINNED},
        SIZES(16 * MIB, 256 * MIB, 2 * GIB), "alloc/pinned/first");
    add_pool_cases(&list, XFER_PINNED);
    add_pool_cases(&list, XFER_DEVICE);
    add_scale_cases(&list);
    add_trace_cases(&list);
    return list.count;
}

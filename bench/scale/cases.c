/* The cases that crowd the library: with buffers, with threads, with other processes, and with
 * requests that nothing could serve. */
#include "scale/scale.h"

static void add_crowds(case_list *list, bench_case like, const char *crowd, const size_t *sizes)
{
    static const xfer_kind kinds[] = {XFER_PINNED, XFER_DEVICE};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (like.style = BENCH_PRIVATE; like.style <= BENCH_HANDED_OUT; like.style++) {
            like.dst = kinds[i];
            case_list_add_sizes(list, like, sizes, "scale/%s/%s/%s", crowd,
                                xfer_kind_name(like.dst), bench_style_name(like.style));
        }
}

static void add_busy_cores(case_list *list, xfer_kind dst, xfer_kind src)
{
    for (bench_style style = BENCH_BLOCKING; style <= BENCH_QUEUED; style++) {
        bench_case like = {.family = BENCH_BUSY_CORES, .style = style, .dst = dst, .src = src};
        case_list_add_sizes(list, like, SIZES(256 * KIB, MIB, 4 * MIB, 16 * MIB, 256 * MIB),
                            "scale/busy-cores/%s/%s", bench_direction(&like),
                            bench_style_name(style));
    }
}

void add_scale_cases(case_list *list)
{
    add_busy_cores(list, XFER_DEVICE, XFER_PAGEABLE);
    add_busy_cores(list, XFER_PAGEABLE, XFER_DEVICE);
    add_crowds(list, (bench_case){.family = BENCH_MANY_BUFFERS, .spread_bytes = 128 * MIB},
               "100000-live", SIZES(KIB));
    add_crowds(list, (bench_case){.family = BENCH_MANY_THREADS}, "8-threads",
               SIZES(4 * KIB, 64 * KIB, MIB, 16 * MIB));
    add_refusals(list);
}

/* The cases in which libxfer works with an application's own objects, or with a second device. */
#include "cases.h"

static void add_up_and_down(case_list *list, bench_family family, const char *prefix,
                            xfer_kind host, const size_t *sizes)
{
    for (int up = 1; up >= 0; up--) {
        bench_case like = {.family = family,
                           .style = BENCH_QUEUED,
                           .dst = up ? XFER_DEVICE : host,
                           .src = up ? host : XFER_DEVICE};
        case_list_add_sizes(list, like, sizes, "interop/%s/%s/%s", prefix, xfer_kind_name(host),
                            bench_direction(&like));
    }
}

void add_interop_cases(case_list *list)
{
    for (xfer_kind host = XFER_PAGEABLE; host <= XFER_PINNED; host++)
        add_up_and_down(list, BENCH_WRAPPED, "wrapped", host, SIZES(4 * KIB, MIB, 64 * MIB));
    for (xfer_kind host = XFER_PAGEABLE; host <= XFER_PINNED; host++)
        add_up_and_down(list, BENCH_DROP_IN, "memcpy-async", host,
                        SIZES(256, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 64 * MIB));
    add_up_and_down(list, BENCH_BEHIND_KERNEL, "call-behind-kernel", XFER_PAGEABLE,
                    SIZES(256 * MIB));

    const size_t *sizes = SIZES(16 * MIB, 256 * MIB);
    case_list_add_sizes(list, (bench_case){.family = BENCH_ACROSS, .from = XFER_BACKEND_CUDA},
                        sizes, "interop/cuda-to-opencl");
    case_list_add_sizes(list, (bench_case){.family = BENCH_ACROSS, .from = XFER_BACKEND_OPENCL},
                        sizes, "interop/opencl-to-cuda");
}

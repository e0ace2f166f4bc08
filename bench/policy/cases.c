/* The cases of the policy layer. */
#include "cases.h"

#include "policy/draw.h"

#include <stdio.h>

static void add_planning(case_list *list, const char *form, size_t elem_size, xfer_dim3 extent)
{
    static const xfer_kind paths[][2] = {{XFER_DEVICE, XFER_PAGEABLE},
                                         {XFER_PAGEABLE, XFER_DEVICE},
                                         {XFER_DEVICE, XFER_PINNED},
                                         {XFER_DEVICE, XFER_DEVICE}};
    bench_case which = {.family = BENCH_PLANNING,
                        .box = {.elem_size = elem_size, .extent = extent}};
    bench_box *box = &which.box;
    box->dst = box->src = box_packed(box);
    if (extent.y > 1) {
        box->dst = box_cropped(box, (xfer_dim2){20, 4}, (xfer_dim2){3, 1});
        box->src = box_cropped(box, (xfer_dim2){36, 6}, (xfer_dim2){5, 3});
    }
    case_take_sizes(&which);
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        which.dst = paths[i][0];
        which.src = paths[i][1];
        snprintf(which.name, sizeof which.name, "policy/planning/%s/%s/%s",
                 xfer_kind_name(bench_outer_kind(&which)), bench_direction(&which), form);
        case_list_add(list, &which);
    }
}

static void add_placements(case_list *list)
{
    static const char *const names[BENCH_WORKLOADS] = {"stream-once", "stencil", "matrix-product",
                                                       "write-once"};
    for (bench_workload each = 0; each < BENCH_WORKLOADS; each++)
        case_list_add_sizes(list, (bench_case){.family = BENCH_PLACEMENT, .workload = each},
                            SIZES(16 * KIB, 128 * KIB, MIB, 16 * MIB, 256 * MIB), "auto/%s",
                            names[each]);
}

static void add_edits(case_list *list, const char *frame, xfer_dim2 extent)
{
    bench_case which = {.family = BENCH_EDITS,
                        .box = {.elem_size = 4, .extent = {extent.x, extent.y, 1}}};
    which.bytes = box_payload(&which.box);
    snprintf(which.name, sizeof which.name, "auto/edits/%s-RGBA", frame);
    case_list_add(list, &which);
}

void add_policy_cases(case_list *list)
{
    case_list_add(list, &(bench_case){.name = "policy/choice",
                                      .family = BENCH_CHOICE,
                                      .spread_bytes = MIN_CHOICE_SPAN});
    add_planning(list, "linear/4KiB", 1, (xfer_dim3){4 * KIB, 1, 1});
    add_planning(list, "linear/16MiB", 1, (xfer_dim3){16 * MIB, 1, 1});
    add_planning(list, "strided/256Bx64x64", 4, (xfer_dim3){64, 64, 64});
    add_placements(list);
    add_edits(list, "720p", (xfer_dim2){1280, 720});
    add_edits(list, "8K", (xfer_dim2){7680, 4320});
}

/* The strided and batch cases. */
#include "cases.h"

#include "strided/shape.h"

#include <stdio.h>

static const xfer_kind host_kinds[] = {XFER_PAGEABLE, XFER_PINNED};

/* What a few cases have in common. The box is described as for an upload. */
typedef struct {
    bench_case like;
    const char *prefix;
    const char *last; /* Of the name; NULL for the box's shape. */
} group;

static void add_styles(case_list *list, group g)
{
    bool batch = g.like.family == BENCH_BATCH;
    const bench_style styles[] = {batch ? BENCH_VS_LOOP : BENCH_BLOCKING,
                                  batch ? BENCH_VS_BATCH_CALL : BENCH_QUEUED};
    case_take_sizes(&g.like);
    for (size_t i = 0; i < COUNT(styles); i++) {
        g.like.style = styles[i];
        case_take_name(&g.like, g.prefix, g.last);
        case_list_add(list, &g.like);
    }
}

static void add_direction(case_list *list, group g, xfer_kind host, bool up)
{
    g.like.dst = up ? XFER_DEVICE : host;
    g.like.src = up ? host : XFER_DEVICE;
    if (!up) {
        bench_placement on_device = g.like.box.dst;
        g.like.box.dst = g.like.box.src;
        g.like.box.src = on_device;
    }
    add_styles(list, g);
}

static void add_up_and_down(case_list *list, group g, xfer_kind host)
{
    add_direction(list, g, host, true);
    add_direction(list, g, host, false);
}

static void add_for_host_kinds(case_list *list, group g)
{
    for (size_t i = 0; i < COUNT(host_kinds); i++)
        add_up_and_down(list, g, host_kinds[i]);
}

static group packed_group(bench_family family, const char *prefix, size_t elem_size,
                          xfer_dim3 extent)
{
    group g = {.like = {.family = family, .box = {.elem_size = elem_size, .extent = extent}},
               .prefix = prefix};
    g.like.box.dst = g.like.box.src = box_packed(&g.like.box);
    return g;
}

/* Cut from a somewhat larger array on each side, with different pitches and odd origins. */
static group cropped_group(bench_family family, const char *prefix, size_t elem_size,
                           xfer_dim3 extent)
{
    group g = packed_group(family, prefix, elem_size, extent);
    bench_box *box = &g.like.box;
    size_t rows = extent.z > 1 ? 1 : 0; /* Only slices can show a margin of rows. */
    box->dst = box_cropped(box, (xfer_dim2){20, 4 * rows}, (xfer_dim2){3, rows});
    box->src = box_cropped(box, (xfer_dim2){36, 6 * rows}, (xfer_dim2){5, 3 * rows});
    return g;
}

static void add_boxes(case_list *list)
{
    static const struct {
        bench_family family;
        size_t elem_size;
        xfer_dim3 extent;
    } boxes[] = {
        {BENCH_BOX, 4, {64, 128, 128}},   {BENCH_BOX, 4, {64, 65536, 1}},
        {BENCH_BOX, 2, {300, 84, 84}},    {BENCH_BOX, 2, {300, 300, 300}},
        {BENCH_BOX, 3, {1920, 1080, 1}},  {BENCH_BOX, 3, {1920, 1080, 10}},
        {BENCH_BOX, 3, {1921, 1080, 1}},  {BENCH_WIDE, 3, {1920, 1080, 1}},
        {BENCH_WIDE, 3, {1921, 1080, 1}}, {BENCH_WIDE, 4, {1024, 120, 120}},
    };
    for (size_t i = 0; i < COUNT(boxes); i++) {
        bool wide = boxes[i].family == BENCH_WIDE;
        group g = cropped_group(boxes[i].family, wide ? "strided/wide" : "strided/box",
                                boxes[i].elem_size, boxes[i].extent);
        add_up_and_down(list, g, wide ? XFER_PINNED : XFER_PAGEABLE);
    }
}

/* One element of each row: a column of an image, or an x-face of a volume that has ghost cells. */
static void add_narrow(case_list *list, size_t elem_size, size_t rows, size_t slices,
                       size_t row_pitch)
{
    group g = packed_group(BENCH_NARROW, "strided/narrow", elem_size, (xfer_dim3){1, rows, slices});
    bench_box *box = &g.like.box;
    size_t ghosts = slices > 1 ? 1 : 0;
    box->dst = box_cropped(box, (xfer_dim2){row_pitch / elem_size - 1, 2 * ghosts},
                           (xfer_dim2){1, ghosts});
    add_for_host_kinds(list, g);

    g.like.family = BENCH_SPARSE;
    g.prefix = "strided/sparse";
    box->src = box->dst;
    add_up_and_down(list, g, XFER_PAGEABLE);
}

static void add_volume(case_list *list, size_t edge)
{
    group g = packed_group(BENCH_VOLUME, "strided/volume", 2, (xfer_dim3){edge, edge, edge});
    g.like.dst = g.like.src = XFER_DEVICE;
    add_styles(list, g);
}

static void add_layouts(case_list *list)
{
    group image = packed_group(BENCH_LAYOUT, NULL, 3, (xfer_dim3){3840, 2160, 1});
    group volume = packed_group(BENCH_LAYOUT, NULL, 4, (xfer_dim3){256, 256, 256});
    image.last = "4K-RGB8";
    volume.last = "256-f32";
    const struct {
        bench_layout layout;
        const char *prefix;
        group g;
    } layouts[] = {
        {BENCH_PLANAR, "strided/planar", image},
        {BENCH_INTERLEAVED, "strided/interleave", image},
        {BENCH_BOTTOM_UP, "strided/bottom-up", image},
        {BENCH_TRANSPOSED, "strided/transpose", volume},
        {BENCH_BRICKED, "strided/bricks", volume},
    };
    for (size_t i = 0; i < COUNT(layouts); i++) {
        for (size_t kind = 0; kind < COUNT(host_kinds); kind++) {
            group g = layouts[i].g;
            g.prefix = layouts[i].prefix;
            g.like.layout = layouts[i].layout;
            add_direction(list, g, host_kinds[kind], true);
            if (g.like.layout == BENCH_BRICKED) /* The bricks are on the device either way. */
                g.like.layout = BENCH_UNBRICKED;
            add_direction(list, g, host_kinds[kind], false);
        }
    }
}

static void add_fill(case_list *list, const char *prefix, size_t elem_size, xfer_dim2 extent)
{
    group g = cropped_group(BENCH_BOX_FILL, prefix, elem_size, (xfer_dim3){extent.x, extent.y, 1});
    g.like.dst = g.like.src = XFER_DEVICE;
    g.like.pattern_bytes = elem_size;
    g.like.box.src = box_packed(&g.like.box);
    add_styles(list, g);
}

static void add_batches(case_list *list)
{
    group g = packed_group(BENCH_BATCH, "batch", 256, (xfer_dim3){1, 4096, 1});
    bench_box *box = &g.like.box;
    box->dst = box->src = box_cropped(box, (xfer_dim2){64, 0}, (xfer_dim2){0, 0}); /* 65 MiB. */
    add_for_host_kinds(list, g);
}

/* Rows too short for DMA, so that the copy needs both the rings and a kernel. */
static void add_scratch(case_list *list, size_t mebibytes)
{
    char size[24];
    snprintf(size, sizeof size, "%zuMiB", mebibytes);
    group g =
        packed_group(BENCH_SCRATCH, "strided/scratch", 4, (xfer_dim3){4, MIB / 16, mebibytes});
    g.last = size;
    g.like.box.dst = box_cropped(&g.like.box, (xfer_dim2){1, 2}, (xfer_dim2){1, 1});
    add_up_and_down(list, g, XFER_PAGEABLE);
}

void add_strided_cases(case_list *list)
{
    add_boxes(list);
    static const size_t widths[] = {1, 4, 8, 16}, edges[] = {200, 300, 333, 500};
    for (size_t i = 0; i < COUNT(widths); i++)
        add_narrow(list, widths[i], 256, 256, 960);
    add_narrow(list, 4, 262144, 1, 480);
    for (size_t i = 0; i < COUNT(edges); i++)
        add_volume(list, edges[i]);
    add_layouts(list);
    add_fill(list, "strided/fill-1", 1, (xfer_dim2){1921, 1080});
    add_fill(list, "strided/fill-4", 4, (xfer_dim2){150, 4096});
    add_batches(list);
    case_list_add(list, &(bench_case){.name = "strided/random",
                                      .family = BENCH_RANDOM,
                                      .spread_bytes = MIN_RANDOM_SPAN});
    /* These come last, because they leave the rings cold. */
    add_scratch(list, 16);
    add_scratch(list, 1000);
}

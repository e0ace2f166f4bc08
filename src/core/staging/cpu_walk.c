#include "core/staging/cpu_walk.h"

#include "core/util.h"

#include <string.h>

/* Shorter runs have too many partial lines for streaming stores. */
#define STREAMING_RUN 1024

/* Hardware prefetch does not follow strides across pages. This many lines are asked for ahead. */
#define LINES_AHEAD 24
#define LINES_OF_A_RUN 12

/* An axis this short, such as colour channels, is too little work for the inner loop. */
#define SHORT_AXIS 8
#define ACROSS_ROWS 256

/* Addresses are integers here, since prefetching looks past the ends of the memory. */
typedef struct {
    uintptr_t dst, src;
    size_t dst_step, src_step;
    size_t run, count;
    xf_stores stores;
} rows;

static bool scattered(size_t step, size_t run)
{
    return xf_magnitude((ptrdiff_t)step) >= run + XF_CACHE_LINE;
}

#define INLINE static inline __attribute__((always_inline))

/* With constant `width` and `pair`, this is one or two vector moves for each run: a run of `width`
 * bytes, or of up to twice that as two moves that overlap. */
INLINE void move_short(rows r, size_t width, bool pair)
{
    size_t dst_ahead = scattered(r.dst_step, r.run) ? LINES_AHEAD * r.dst_step : 0;
    size_t src_ahead = scattered(r.src_step, r.run) ? LINES_AHEAD * r.src_step : 0;
    for (size_t i = 0; i < r.count; i++, r.dst += r.dst_step, r.src += r.src_step) {
        if (dst_ahead)
            __builtin_prefetch((void *)(r.dst + dst_ahead), 1, 2);
        if (src_ahead)
            __builtin_prefetch((void *)(r.src + src_ahead), 0, 2);
        memcpy((void *)r.dst, (void *)r.src, width);
        if (pair)
            memcpy((void *)(r.dst + r.run - width), (void *)(r.src + r.run - width), width);
    }
}

static void prefetch_run(uintptr_t start, size_t bytes)
{
    for (uintptr_t line = start & -(uintptr_t)XF_CACHE_LINE; line < start + bytes;
         line += XF_CACHE_LINE)
        __builtin_prefetch((void *)line);
}

static void move_long(rows r)
{
    size_t wanted = xf_min(r.run, LINES_OF_A_RUN * XF_CACHE_LINE);
    size_t ahead = xf_div_up(LINES_AHEAD * XF_CACHE_LINE, r.run);
    bool streams = r.stores != XF_CACHED && r.run >= STREAMING_RUN;
    for (size_t i = 0; i < r.count; i++, r.dst += r.dst_step, r.src += r.src_step) {
        if (r.src_step != r.run)
            prefetch_run(r.src + ahead * r.src_step, wanted);
        if (streams) {
            prefetch_run(r.dst + r.dst_step, 1);
            prefetch_run(r.dst + r.dst_step + r.run - 1, 1);
            xf_cpu_copy((char *)r.dst, (char *)r.src, r.run, r.stores);
            continue;
        }
        if (r.dst_step != r.run)
            prefetch_run(r.dst + ahead * r.dst_step, wanted);
        memcpy((void *)r.dst, (void *)r.src, r.run);
    }
}

#define WIDTH(width)                                                                               \
    case width:                                                                                    \
        if (r.run == (width))                                                                      \
            move_short(r, width, false);                                                           \
        else                                                                                       \
            move_short(r, width, true);                                                            \
        break;

static void move_rows(rows r)
{
    switch (xf_bit(xf_log2(r.run))) {
        WIDTH(1)
        WIDTH(2)
        WIDTH(4)
        WIDTH(8)
        WIDTH(16)
        WIDTH(32)
    default:
        move_long(r);
    }
}

/* Moves `count` whole rows along axis 1, a position of axis 0 at a time. */
static void move_across(rows row, const xf_layout *layout, size_t count)
{
    for (size_t i = 0; i < row.count; i++)
        move_rows((rows){row.dst + i * row.dst_step, row.src + i * row.src_step,
                         (size_t)layout->stride[XF_DST][1], (size_t)layout->stride[XF_SRC][1],
                         row.run, count, row.stores});
}

void xf_cpu_walk(const xf_layout *layout, char *dst, const char *src, size_t from, size_t bytes,
                 xf_stores stores)
{
    size_t index = from / layout->run;
    size_t within = from % layout->run;
    while (bytes) {
        ptrdiff_t at[2];
        size_t digits[XFER_MAX_AXES];
        xf_layout_locate(layout, index, at, digits);
        rows r = {(uintptr_t)dst + (size_t)at[XF_DST] + within,
                  (uintptr_t)src + (size_t)at[XF_SRC] + within,
                  .run = xf_min(layout->run - within, bytes), .count = 1, .stores = stores};
        if (layout->axes && r.run == layout->run) {
            r.dst_step = (size_t)layout->stride[XF_DST][0];
            r.src_step = (size_t)layout->stride[XF_SRC][0];
            r.count = xf_min(layout->extent[0] - digits[0], bytes / r.run);
        }
        size_t across = 1;
        if (layout->axes > 1 && r.count == layout->extent[0] && r.count < SHORT_AXIS) {
            across = xf_min(xf_min(layout->extent[1] - digits[1], bytes / (r.run * r.count)),
                            ACROSS_ROWS);
            move_across(r, layout, across);
        } else {
            move_rows(r);
        }
        bytes -= r.run * r.count * across;
        index += r.count * across;
        within = 0;
    }
}

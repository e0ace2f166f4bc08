#include "core/staging/host_job.h"

#include "core/os/os.h"
#include "core/staging/cpu_walk.h"
#include "core/staging/workers.h"

#define FILL_PIECE (128 * XF_KIB)
#define TILE_PIECES 2
#define POPULATE_FROM (4 * XF_MIB)

typedef struct job {
    void (*run)(const struct job *job, size_t offset, size_t bytes);
    char *dst;
    const char *src;
    size_t bytes, piece, pattern_bytes;
    xf_stores stores;
    bool populate;
    const xf_layout *layout;
} job;

typedef struct {
    xf_feed feed;
    atomic_bool taken;
    const job *job;
    uint64_t first;
    _Alignas(XF_CACHE_LINE) _Atomic uint64_t done;
} lane;

static lane lanes[XF_HOST_FEEDS];

static void run_piece(xf_feed *feed, uint64_t piece)
{
    lane *l = XF_CONTAINER(feed, lane, feed);
    size_t offset = (piece - l->first) * l->job->piece;
    l->job->run(l->job, offset, xf_min(l->job->piece, l->job->bytes - offset));
    atomic_fetch_add(&l->done, 1);
}

static lane *take_lane(void)
{
    for (lane *l = lanes; l < lanes + XF_HOST_FEEDS; l++) {
        if (!atomic_exchange(&l->taken, true)) {
            if (!l->feed.run)
                xf_feed_init(&l->feed, run_piece, NULL);
            return l;
        }
    }
    return NULL;
}

static void run(const job *j, size_t threads)
{
    size_t pieces = xf_div_up(j->bytes, j->piece);
    size_t helpers = xf_min(threads, pieces) - 1;
    lane *l = helpers && xf_workers_start(helpers) ? take_lane() : NULL;
    if (!l) {
        j->run(j, 0, j->bytes);
        return;
    }
    l->job = j;
    l->first = l->feed.offered;
    xf_feed_offer(&l->feed, l->first + pieces);
    xf_feed_want(&l->feed, helpers);
    for (uint64_t since = 0; atomic_load(&l->done) != l->first + pieces;)
        if (!xf_feed_help(&l->feed))
            xf_os_spin_keenly(&since);
    xf_feed_want(&l->feed, 0);
    atomic_store(&l->taken, false);
}

bool xf_host_untouched(const char *start, size_t bytes)
{
    /* Not the first page, where malloc keeps its header. */
    return bytes >= POPULATE_FROM && !xf_os_resident(start + bytes / 2);
}

static void copy_part(const job *j, size_t offset, size_t bytes)
{
    if (j->populate)
        xf_os_populate(j->dst + offset, bytes);
    xf_cpu_copy(j->dst + offset, j->src + offset, bytes, j->stores);
    xf_cpu_fence();
}

/* The axis that reaches furthest on the side where it is the more compact. Halving that one each
 * time keeps rows whole, and turns a transpose into square tiles that fit the cache. */
static size_t longest_axis(const xf_layout *layout)
{
    size_t longest = XF_RUN_AXIS;
    size_t most = 0;
    for (size_t axis = 0; axis < layout->axes; axis++) {
        size_t stride = xf_min(xf_magnitude(layout->stride[XF_DST][axis]),
                               xf_magnitude(layout->stride[XF_SRC][axis]));
        size_t reach = xf_max(stride, layout->run) * (layout->extent[axis] - 1);
        if (reach >= most) {
            most = reach;
            longest = axis;
        }
    }
    return longest;
}

/* Here a job's "bytes" are its tiles, a power of two, and a tile's number spells out its halves. */
static void copy_tiles(const job *j, size_t first, size_t count)
{
    for (size_t tile = first; tile < first + count; tile++) {
        xf_layout part = *j->layout;
        size_t bit = j->bytes / 2;
        for (; bit && part.bytes > 1; bit /= 2)
            part = xf_layout_half(&part, longest_axis(&part), tile & bit);
        if (!bit || tile % (2 * bit) == 0)
            xf_cpu_walk(&part, j->dst, j->src, 0, part.bytes, j->stores);
    }
    xf_cpu_fence();
}

void xf_host_copy(char *dst, const char *src, const xf_layout *layout, const xf_plan *plan)
{
    if (layout->axes) {
        size_t tiles = xf_bit(xf_log2(xf_div_up(layout->bytes, TILE_PIECES * plan->piece)));
        run(&(job){copy_tiles, dst, src, tiles, 1, .stores = plan->stores, .layout = layout},
            plan->threads);
        return;
    }
    dst += layout->start[XF_DST];
    bool populate = xf_host_untouched(dst, layout->bytes);
    size_t piece = populate ? xf_host_untouched_piece(layout->bytes, plan) : plan->piece;
    run(&(job){copy_part, dst, src + layout->start[XF_SRC], layout->bytes, piece,
               .stores = populate ? XF_CACHED : plan->stores, .populate = populate},
        plan->threads);
}

static void fill_part(const job *j, size_t offset, size_t bytes)
{
    xf_repeat(j->dst + offset, bytes, j->src, j->pattern_bytes);
}

void xf_host_fill(char *dst, size_t bytes, const char *pattern, size_t pattern_bytes,
                  size_t threads)
{
    run(&(job){fill_part, dst, pattern, bytes, xf_round_up(FILL_PIECE, pattern_bytes),
               .pattern_bytes = pattern_bytes},
        threads);
}

static void touch_part(const job *j, size_t offset, size_t bytes)
{
    for (size_t at = offset; at < offset + bytes; at += XF_PAGE)
        *(volatile char *)(j->dst + at) = 0;
}

void xf_host_touch(char *start, size_t bytes, size_t threads)
{
    run(&(job){touch_part, start, .bytes = bytes, .piece = XF_HUGE_PAGE}, threads);
}

#include "core/staging/host_job.h"

#include "core/os/os.h"
#include "core/staging/workers.h"

#define FILL_PIECE (128 * XF_KIB)
#define POPULATE_FROM (4 * XF_MIB)

typedef struct job {
    void (*run)(const struct job *job, size_t offset, size_t bytes);
    char *dst;
    const char *src;
    size_t bytes, piece, pattern_bytes;
    xf_stores stores;
    bool populate;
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
    for (unsigned turns = 0; atomic_load(&l->done) != l->first + pieces;)
        if (!xf_feed_help(&l->feed))
            xf_os_spin(&turns);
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
}

void xf_host_copy(char *dst, const char *src, size_t bytes, const xf_plan *plan)
{
    bool populate = xf_host_untouched(dst, bytes);
    size_t piece = populate ? xf_host_untouched_piece(bytes, plan) : plan->piece;
    run(&(job){copy_part, dst, src, bytes, piece, 0, populate ? XF_CACHED : plan->stores, populate},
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

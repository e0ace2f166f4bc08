#include "core/memory/registry.h"

#include "core/memory/buffer.h"
#include "core/os/lane.h"

#include <search.h>
#include <stdlib.h>

/* A tree of slabs, and in each slab trees of buffers. Threads should rarely want the same lock, so
 * a slab is cut into zones, and one more takes the buffers that cross a border. */
#define ZONE_BYTES (64 * XF_KIB)
#define ZONES 32

typedef struct xf_zone {
    _Alignas(XF_CACHE_LINE) pthread_mutex_t lock;
    void *buffers;
} xf_zone;

/* Reading this tree takes the lock of the thread's lane, and changing it takes them all. */
static void *slabs;
static struct {
    _Alignas(XF_APART) pthread_mutex_t lock;
} lanes[XF_LANES] = {[0 ... XF_LANES - 1] = {PTHREAD_MUTEX_INITIALIZER}};

/* Ranges in a tree are disjoint, so one that overlaps the key is the match. */
static int compare(const void *left, const void *right)
{
    const xf_range *a = left;
    const xf_range *b = right;
    if (xf_ranges_overlap(a->start, a->bytes, b->start, b->bytes))
        return 0;
    return a->start < b->start ? -1 : 1;
}

static void each_lane(int (*change)(pthread_mutex_t *))
{
    for (size_t lane = 0; lane < XF_LANES; lane++)
        change(&lanes[lane].lock);
}

xfer_status xf_registry_add_slab(xf_slab *slab)
{
    slab->zones = aligned_alloc(_Alignof(xf_zone), (ZONES + 1) * sizeof(xf_zone));
    if (!slab->zones)
        return XF_NO_MEMORY();
    for (size_t i = 0; i <= ZONES; i++)
        slab->zones[i] = (xf_zone){.lock = PTHREAD_MUTEX_INITIALIZER};
    each_lane(pthread_mutex_lock);
    /* Addresses come round again only if a reset has taken the slab that had them. */
    while (tdelete(&slab->range, &slabs, compare)) {
    }
    bool added = tsearch(&slab->range, &slabs, compare) != NULL;
    each_lane(pthread_mutex_unlock);
    if (!added)
        free(slab->zones);
    return added ? XFER_OK : XF_NO_MEMORY();
}

void xf_registry_remove_slab(xf_slab *slab)
{
    each_lane(pthread_mutex_lock);
    xf_range **node = tfind(&slab->range, &slabs, compare);
    if (node && *node == &slab->range)
        tdelete(&slab->range, &slabs, compare);
    each_lane(pthread_mutex_unlock);
    free(slab->zones);
}

static xf_zone *zone_of(const xf_slab *slab, xf_range range)
{
    size_t first = (range.start - slab->range.start) / ZONE_BYTES;
    size_t last = (range.start - slab->range.start + range.bytes - 1) / ZONE_BYTES;
    return &slab->zones[first == last ? first % ZONES : ZONES];
}

xfer_status xf_registry_add(xfer_buffer *buffer)
{
    xf_zone *zone = zone_of(buffer->block->slab, buffer->range);
    pthread_mutex_lock(&zone->lock);
    bool added = tsearch(&buffer->range, &zone->buffers, compare) != NULL;
    pthread_mutex_unlock(&zone->lock);
    return added ? XFER_OK : XF_NO_MEMORY();
}

void xf_registry_remove(xfer_buffer *buffer)
{
    xf_zone *zone = zone_of(buffer->block->slab, buffer->range);
    pthread_mutex_lock(&zone->lock);
    tdelete(&buffer->range, &zone->buffers, compare);
    pthread_mutex_unlock(&zone->lock);
}

/* The caller unlocks *lock. */
static xf_slab *find_slab(xf_range range, pthread_mutex_t **lock)
{
    *lock = &lanes[xf_lane()].lock;
    pthread_mutex_lock(*lock);
    xf_range **node = tfind(&range, &slabs, compare);
    return node ? XF_CONTAINER(*node, xf_slab, range) : NULL;
}

bool xf_registry_overlaps(xf_range range)
{
    pthread_mutex_t *lock = NULL;
    bool overlaps = find_slab(range, &lock) != NULL;
    pthread_mutex_unlock(lock);
    return overlaps;
}

static xfer_status check_claim(const void *ptr, const xfer_buffer *buffer)
{
    if (!buffer->raw)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p belongs to an xfer_buffer, not to xfer_malloc: use xfer_free", ptr);
    if (buffer->range.start != (uintptr_t)ptr)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p is %zu bytes past the start of a block from xfer_malloc", ptr,
                       (size_t)((uintptr_t)ptr - buffer->range.start));
    return XFER_OK;
}

static xfer_status find_in(xf_zone *zone, const void *ptr, bool claim, xfer_buffer **out)
{
    xfer_status status = XFER_OK;
    pthread_mutex_lock(&zone->lock);
    xf_range **node = tfind(&(xf_range){(uintptr_t)ptr, 1}, &zone->buffers, compare);
    *out = node ? XF_CONTAINER(*node, xfer_buffer, range) : NULL;
    if (node && claim && (status = check_claim(ptr, *out)) == XFER_OK) {
        tdelete(&(*out)->range, &zone->buffers, compare);
        (*out)->claimed = true;
    }
    pthread_mutex_unlock(&zone->lock);
    return status;
}

static xfer_status find(const void *ptr, bool claim, xfer_buffer **out)
{
    xf_range byte = {(uintptr_t)ptr, 1};
    pthread_mutex_t *lock = NULL;
    *out = NULL;
    xf_slab *slab = find_slab(byte, &lock);
    xfer_status status = slab ? find_in(zone_of(slab, byte), ptr, claim, out) : XFER_OK;
    if (slab && !*out)
        status = find_in(&slab->zones[ZONES], ptr, claim, out);
    if (slab && !*out)
        status = XF_FAIL(XFER_ERROR_INVALID,
                         "%p is in libxfer's %s pool but in no live buffer: it was already freed, "
                         "or lies past a buffer's end",
                         ptr, xfer_kind_name(slab->memory.kind));
    pthread_mutex_unlock(lock);
    return status;
}

xfer_status xf_registry_find(const void *ptr, xfer_buffer **out)
{
    return find(ptr, false, out);
}

xfer_status xf_registry_claim(const void *ptr, xfer_buffer **out)
{
    XF_TRY(find(ptr, true, out));
    return *out ? XFER_OK
                : XF_FAIL(XFER_ERROR_INVALID,
                          "%p is a foreign pointer: not a live one from xfer_malloc", ptr);
}

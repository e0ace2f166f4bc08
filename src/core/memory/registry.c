#include "core/memory/registry.h"

#include "core/memory/buffer.h"

#include <search.h>

/* A tree of slabs, and in each slab a tree of buffers. */
static void *slabs;
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* Ranges in a tree are disjoint, so one that overlaps the key is the match. */
static int compare(const void *left, const void *right)
{
    const xf_range *a = left;
    const xf_range *b = right;
    if (xf_ranges_overlap(a->start, a->bytes, b->start, b->bytes))
        return 0;
    return a->start < b->start ? -1 : 1;
}

static xfer_status add(void **tree, xf_range *range)
{
    pthread_rwlock_wrlock(&lock);
    bool added = tsearch(range, tree, compare) != NULL;
    pthread_rwlock_unlock(&lock);
    return added ? XFER_OK : XF_NO_MEMORY();
}

static void drop(void **tree, xf_range *range)
{
    pthread_rwlock_wrlock(&lock);
    tdelete(range, tree, compare);
    pthread_rwlock_unlock(&lock);
}

xfer_status xf_registry_add_slab(xf_slab *slab)
{
    return add(&slabs, &slab->range);
}

void xf_registry_remove_slab(xf_slab *slab)
{
    drop(&slabs, &slab->range);
}

xfer_status xf_registry_add(xfer_buffer *buffer)
{
    return add(&buffer->block->slab->buffers, &buffer->range);
}

void xf_registry_remove(xfer_buffer *buffer)
{
    drop(&buffer->block->slab->buffers, &buffer->range);
}

static xfer_status find(const void *ptr, xfer_buffer **out)
{
    xf_range key = {(uintptr_t)ptr, 1};
    *out = NULL;
    xf_range **node = tfind(&key, &slabs, compare);
    if (!node)
        return XFER_OK;
    xf_slab *slab = XF_CONTAINER(*node, xf_slab, range);
    node = tfind(&key, &slab->buffers, compare);
    if (!node)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p is in libxfer's %s pool but in no live buffer: it was already freed, "
                       "or lies past a buffer's end",
                       ptr, xfer_kind_name(slab->memory.kind));
    *out = XF_CONTAINER(*node, xfer_buffer, range);
    return XFER_OK;
}

xfer_status xf_registry_find(const void *ptr, xfer_buffer **out)
{
    pthread_rwlock_rdlock(&lock);
    xfer_status status = find(ptr, out);
    pthread_rwlock_unlock(&lock);
    return status;
}

bool xf_registry_overlaps(xf_range range)
{
    pthread_rwlock_rdlock(&lock);
    bool overlaps = tfind(&range, &slabs, compare) != NULL;
    pthread_rwlock_unlock(&lock);
    return overlaps;
}

static xfer_status check_claim(const void *ptr, const xfer_buffer *buffer)
{
    if (!buffer)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p is a foreign pointer: not a live one from xfer_malloc", ptr);
    if (!buffer->raw)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p belongs to an xfer_buffer, not to xfer_malloc: use xfer_free", ptr);
    if (buffer->range.start != (uintptr_t)ptr)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%p is %zu bytes past the start of a block from xfer_malloc", ptr,
                       (size_t)((uintptr_t)ptr - buffer->range.start));
    return XFER_OK;
}

xfer_status xf_registry_claim(const void *ptr, xfer_buffer **out)
{
    pthread_rwlock_wrlock(&lock);
    xfer_status status = find(ptr, out);
    if (status == XFER_OK)
        status = check_claim(ptr, *out);
    if (status == XFER_OK) {
        tdelete(&(*out)->range, &(*out)->block->slab->buffers, compare);
        (*out)->claimed = true;
    }
    pthread_rwlock_unlock(&lock);
    return status;
}

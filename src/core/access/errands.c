#include "core/access/errands.h"

#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/queue.h>

/* A queue keeps its device open, so the pool goes with the last buffer that has a share in it. */
typedef struct xf_errand_pool {
    xf_link link;
    xfer_device *device;
    size_t shares, count;
    xfer_queue *idle[4];
} xf_errand_pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static xf_link pools = {&pools, &pools};

static xf_errand_pool *join(xfer_device *device)
{
    for (xf_link *link = pools.next; link != &pools; link = link->next) {
        xf_errand_pool *pool = XF_CONTAINER(link, xf_errand_pool, link);
        if (pool->device == device) {
            pool->shares++;
            return pool;
        }
    }
    xf_errand_pool *pool = malloc(sizeof *pool);
    if (pool) {
        *pool = (xf_errand_pool){.device = device, .shares = 1};
        xf_list_append(&pools, &pool->link);
    }
    return pool;
}

xfer_status xf_errands_take(xf_errands *errands, xfer_device *device, xfer_queue **out)
{
    pthread_mutex_lock(&lock);
    xf_errand_pool *pool = errands->pool ? errands->pool : (errands->pool = join(device));
    *out = pool && pool->count ? pool->idle[--pool->count] : NULL;
    pthread_mutex_unlock(&lock);
    if (!pool)
        return XF_NO_MEMORY();
    return *out ? XFER_OK
                : xfer_queue_create_with(&(xfer_queue_desc){.device = device, .independent = true},
                                         out);
}

void xf_errands_put(xf_errands *errands, xfer_queue *queue)
{
    pthread_mutex_lock(&lock);
    xf_errand_pool *pool = errands->pool;
    bool kept = pool->count < XF_COUNT(pool->idle) && !atomic_load(&queue->failed);
    if (kept)
        pool->idle[pool->count++] = queue;
    pthread_mutex_unlock(&lock);
    if (!kept)
        xfer_queue_destroy(queue);
}

void xf_errands_finish(xf_errands *errands)
{
    xf_errand_pool *pool = errands->pool;
    if (!pool)
        return;
    pthread_mutex_lock(&lock);
    bool last = --pool->shares == 0;
    if (last)
        xf_list_remove(&pool->link);
    pthread_mutex_unlock(&lock);
    if (!last)
        return;
    while (pool->count)
        xfer_queue_destroy(pool->idle[--pool->count]);
    free(pool);
}

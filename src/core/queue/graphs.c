#include "core/queue/graphs.h"

#include "core/memory/buffer.h"
#include "core/memory/returns.h"

#include <stdlib.h>

#define LATE_REPORT (200 * XF_MS)

typedef struct kept {
    struct kept *next;
    xf_graph_needs needs;
} kept;

static _Atomic(kept *) released;

/* The driver calls this where no driver call is allowed, so the rest has to wait. */
static void note_released(void *object)
{
    kept *gone = object;
    gone->next = atomic_load(&released);
    while (!atomic_compare_exchange_weak(&released, &gone->next, gone)) {
    }
}

xfer_status xf_graph_keep(const xf_backend *ops, void *context, void *stream, xf_graph_needs needs)
{
    kept *object = malloc(sizeof *object);
    if (!object)
        return XF_NO_MEMORY();
    object->needs = needs;
    if (needs.device) {
        atomic_fetch_add(&needs.device->graphs, 1);
        xf_device_ref(needs.device);
    }
    for (size_t i = 0; i < XF_COUNT(needs.buffers); i++) {
        if (needs.buffers[i]) {
            atomic_fetch_add(&needs.buffers[i]->device->graphs, 1);
            xf_buffer_ref(needs.buffers[i]);
        }
    }
    return ops->raw_keep(context, stream, note_released, object);
}

/* Each count falls last, since a close on another thread takes that as the end of the use. */
static void let_go(const xf_graph_needs *needs)
{
    for (size_t i = 0; i < XF_COUNT(needs->buffers); i++) {
        if (needs->buffers[i]) {
            xfer_device *device = needs->buffers[i]->device;
            xfer_free(needs->buffers[i]);
            atomic_fetch_sub(&device->graphs, 1);
        }
    }
    if (needs->device) {
        xf_device_unref(needs->device);
        atomic_fetch_sub(&needs->device->graphs, 1);
    }
}

void xf_graphs_collect(void)
{
    if (!atomic_load_explicit(&released, memory_order_relaxed))
        return;
    /* This may be within any allocation, where the application expects no deleter to run. */
    xf_returns_defer(true);
    for (kept *next, *gone = atomic_exchange(&released, NULL); gone; gone = next) {
        next = gone->next;
        let_go(&gone->needs);
        free(gone);
    }
    xf_returns_defer(false);
}

void xf_graphs_settle(xfer_device *device)
{
    xf_graphs_collect();
    for (uint64_t start = xf_os_now();
         device->wrapped && atomic_load(&device->graphs) && xf_os_now() - start < LATE_REPORT;) {
        xf_os_sleep(100 * XF_US);
        xf_graphs_collect();
    }
}

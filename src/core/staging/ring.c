#include "core/staging/ring.h"

#include "core/device/device.h"
#include "core/trace/call.h"

/* Small copies get small rings, so that many queues fit under the cap. */
#define SMALL_RING (2 * XF_MIB)
#define LARGE_RING (32 * XF_MIB)
#define SMALL_COPY (256 * XF_KIB)

xf_ring xf_rings[XF_MAX_RINGS];

/* Never held across a driver call. A sleep on it would take longer than a small copy. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static xf_ring *never_used = xf_rings; /* And those after it. */
static atomic_size_t total;
static _Thread_local xf_ring *habit; /* The last that this thread held, so it is in its cache. */

#define EACH_RING(ring) for (xf_ring *ring = xf_rings; (ring) < xf_rings + XF_MAX_RINGS; (ring)++)

size_t xf_rings_bytes(void)
{
    return atomic_load(&total);
}

static size_t size_for(const xfer_device *device, size_t copy_bytes)
{
    size_t cap = device->config.staging_bytes;
    size_t wanted = copy_bytes <= SMALL_COPY ? SMALL_RING : LARGE_RING;
    /* Under a low cap, leave room for an upload and a download at once. */
    return xf_min(wanted, cap > SMALL_RING ? xf_max(cap / 3 / SMALL_RING, 1) * SMALL_RING : cap);
}

/* The next three run under the lock. */

static bool is_idle(xf_ring *ring)
{
    return ring->device && !ring->held && !ring->spoiled && !atomic_load(&ring->track.pending);
}

/* The tenant's own ring if it is large enough, else the smallest idle one that is. */
static xf_ring *find(const xfer_device *device, uint64_t tenant, size_t least)
{
    if (!tenant && habit && habit->device == device && habit->bytes == least && is_idle(habit))
        return habit;
    xf_ring *best = NULL;
    for (xf_ring *ring = xf_rings; ring < never_used; ring++) {
        if (ring->device != device || ring->bytes < least || ring->held || ring->spoiled)
            continue;
        if (!is_idle(ring) && tenant && atomic_load(&ring->tenant) == tenant)
            return ring;
        if (is_idle(ring) && (!best || ring->bytes < best->bytes))
            best = ring;
    }
    return best;
}

/* A quarter of the cap is kept for small rings, which serve any copy at a pinch. */
static xf_ring *reserve(xfer_device *device, size_t bytes)
{
    size_t cap = device->config.staging_bytes;
    if (atomic_load(&total) + bytes > (bytes > SMALL_RING ? cap - cap / 4 : cap))
        return NULL;
    EACH_RING (ring) {
        if (!ring->device) {
            never_used += ring == never_used;
            ring->device = device;
            ring->bytes = bytes;
            atomic_fetch_add(&total, bytes);
            return ring;
        }
    }
    return NULL;
}

static void destroy(xf_ring *ring)
{
    xfer_device *device = ring->device;
    for (size_t i = 0; i < XF_MAX_WINDOW; i++) {
        if (ring->events[i])
            device->ops->event_destroy(device->context, ring->events[i]);
        ring->events[i] = NULL;
    }
    if (ring->stream)
        device->ops->stream_destroy(device->context, ring->stream);
    if (ring->slab)
        xf_slab_destroy(ring->slab);
    ring->stream = NULL;
    ring->slab = NULL;

    pthread_mutex_lock(&lock);
    atomic_fetch_sub(&total, ring->bytes);
    ring->device = NULL;
    ring->held = ring->spoiled = false;
    pthread_mutex_unlock(&lock);
}

/* Whether flag operations work shows only on trying one. */
static void try_gates(xf_ring *ring)
{
    xfer_device *device = ring->device;
    uintptr_t spare = xf_ring_flag(ring, offsetof(xf_flags, spare));
    if ((device->caps.info.features & XFER_FEATURE_QUEUED_STAGING) &&
        device->ops->flag_write(device->context, ring->stream, spare, 1) == XFER_ERROR_UNSUPPORTED)
        atomic_store(&device->gates_refused, true);
}

static bool equip(xf_ring *ring)
{
    xfer_device *device = ring->device;
    if (xf_slab_create(device, XFER_PINNED, ring->bytes, &ring->slab) != XFER_OK ||
        device->ops->stream_create(device->context, true, &ring->stream) != XFER_OK) {
        destroy(ring);
        return false;
    }
    if (!ring->track.feed.run)
        xf_track_init(&ring->track);
    char *data = ring->slab->memory.host;
    ring->capacity = ring->bytes - XF_PAGE;
    xf_track_reset(&ring->track, data, (xf_flags *)(data + ring->capacity));
    try_gates(ring);
    return true;
}

static bool build(xf_ring *ring)
{
    size_t bytes = ring->bytes;
    xf_call call;
    xf_setup_begin(&call, XFER_SETUP_RING, ring->device);
    return xf_setup_end(&call, bytes, equip(ring) ? XFER_OK : XFER_ERROR_OUT_OF_MEMORY) == XFER_OK;
}

/* Makes room by releasing a ring that the device has left idle, if that will not wait. */
static bool evict_from(xfer_device *owner)
{
    EACH_RING (ring) {
        pthread_mutex_lock(&lock);
        bool taken = is_idle(ring) && ring->device == owner;
        ring->held |= taken;
        pthread_mutex_unlock(&lock);
        if (!taken)
            continue;
        bool idle = xf_device_is_idle(owner);
        if (idle)
            destroy(ring);
        else
            xf_ring_let_go(ring);
        return idle;
    }
    return false;
}

static bool evict_for(const xfer_device *device)
{
    bool evicted = false;
    XF_EACH_DEVICE (owner)
        evicted = evicted || (owner != device && evict_from(owner));
    return evicted;
}

xf_ring *xf_ring_hold(xfer_device *device, uint64_t tenant, size_t bytes)
{
    size_t size = size_for(device, bytes);
    if (!size)
        return NULL;
    do {
        pthread_mutex_lock(&lock);
        xf_ring *ring = find(device, tenant, size);
        ring = ring ? ring : reserve(device, size);
        ring = ring ? ring : find(device, tenant, 0);
        ring = ring ? ring : reserve(device, xf_min(size, SMALL_RING));
        if (ring) {
            habit = ring;
            ring->held = true;
            atomic_store(&ring->tenant, tenant);
        }
        pthread_mutex_unlock(&lock);
        if (ring)
            return ring->slab || build(ring) ? ring : NULL;
    } while (evict_for(device));
    return NULL;
}

void xf_ring_let_go(xf_ring *ring)
{
    pthread_mutex_lock(&lock);
    ring->held = false;
    pthread_mutex_unlock(&lock);
}

void xf_ring_cancel(xf_ring *ring, uint64_t tenant)
{
    pthread_mutex_lock(&lock);
    if (atomic_load(&ring->tenant) == tenant && atomic_load(&ring->track.pending)) {
        ring->spoiled = true;
        xf_track_cancel(&ring->track);
    }
    pthread_mutex_unlock(&lock);
}

void xf_ring_vacate(xf_ring *ring, uint64_t tenant, bool drained)
{
    for (unsigned turns = 0;
         atomic_load(&ring->tenant) == tenant && atomic_load(&ring->track.pending);
         xf_os_spin(&turns))
        (void)xf_track_help(&ring->track);
    pthread_mutex_lock(&lock);
    if (atomic_load(&ring->tenant) == tenant && ring->spoiled && drained) {
        xf_track_reset(&ring->track, ring->track.data, ring->track.flags);
        ring->spoiled = false;
    }
    pthread_mutex_unlock(&lock);
}

xfer_status xf_ring_fail(xf_ring *ring, xf_stream *stream, xfer_status status)
{
    const xfer_device *device = ring->device;
    xf_error failure;
    xf_error_save(&failure, status);
    pthread_mutex_lock(&lock);
    ring->spoiled = true;
    pthread_mutex_unlock(&lock);
    xf_ring_cancel(ring, 0);
    xf_ring_vacate(ring, 0, device->ops->stream_wait(device->context, stream) == XFER_OK);
    return xf_error_restore(&failure);
}

void xf_rings_prepare(xfer_device *device)
{
    xf_ring *held[] = {NULL, NULL, NULL};
    for (size_t i = 0; i < XF_COUNT(held); i++)
        held[i] = xf_ring_hold(device, 0, i ? SIZE_MAX : SMALL_COPY);
    for (size_t i = 0; i < XF_COUNT(held); i++)
        if (held[i])
            xf_ring_let_go(held[i]);
}

void xf_rings_trim(xfer_device *device)
{
    bool closing = !atomic_load(&device->refs);
    EACH_RING (ring) {
        if (atomic_load(&ring->track.pending))
            xf_track_advance(&ring->track);
        pthread_mutex_lock(&lock);
        bool taken = ring->device == device && (closing || is_idle(ring));
        ring->held |= taken;
        pthread_mutex_unlock(&lock);
        if (taken)
            destroy(ring);
    }
}

#include "core/device/roster.h"

#include "core/staging/workers.h"

/* The open devices, earliest first. The lock is never held across a driver call. */
static struct {
    pthread_mutex_t lock;
    xf_config config; /* Read afresh whenever no device is running. */
    size_t running;   /* Counts devices that are starting or stopping too. */
    uint64_t serial;
    atomic_size_t count, wrapped;
    /* So that finding the default device takes no lock: what the configuration names, while any
     * device is open, and the earliest open device of all, then of each backend. */
    _Atomic xf_choice named;
    _Atomic(xfer_device *) earliest[1 + XF_BACKENDS];
    struct {
        xfer_device *device;
        uint64_t serial;
    } open[XF_MAX_DEVICES];
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static xfer_status get_config(bool join, xf_config *out)
{
    pthread_mutex_lock(&process.lock);
    xfer_status status = process.running ? XFER_OK : xf_config_read(&process.config);
    *out = process.config;
    process.running += join && status == XFER_OK;
    pthread_mutex_unlock(&process.lock);
    return status;
}

xfer_status xf_roster_join(xf_config *out)
{
    return get_config(true, out);
}

xfer_status xf_roster_named(xf_choice *out)
{
    if (xf_devices_open()) {
        *out = process.named;
        return XFER_OK;
    }
    xf_config config;
    XF_TRY(get_config(false, &config));
    *out = config.default_device;
    return XFER_OK;
}

void xf_roster_leave(void)
{
    pthread_mutex_lock(&process.lock);
    if (--process.running == 0)
        xf_workers_stop();
    pthread_mutex_unlock(&process.lock);
}

/* Under the process's lock. */
static void note_earliest(void)
{
    xfer_device *earliest[1 + XF_BACKENDS] = {0};
    for (size_t i = process.count; i--;)
        earliest[0] = earliest[1 + process.open[i].device->caps.info.backend] =
            process.open[i].device;
    for (size_t i = 0; i < XF_COUNT(earliest); i++)
        process.earliest[i] = earliest[i];
}

xfer_device *xf_roster_earliest(int backend)
{
    return process.earliest[backend == XF_ANY ? 0 : 1 + backend];
}

void xf_roster_add(xfer_device *device)
{
    pthread_mutex_lock(&process.lock);
    process.named = process.config.default_device;
    process.open[process.count].device = device;
    process.open[process.count++].serial = ++process.serial;
    process.wrapped += device->wrapped != NULL;
    note_earliest();
    pthread_mutex_unlock(&process.lock);
}

void xf_roster_remove(const xfer_device *device)
{
    pthread_mutex_lock(&process.lock);
    size_t kept = 0;
    for (size_t i = 0; i < process.count; i++)
        if (process.open[i].device != device)
            process.open[kept++] = process.open[i];
    process.count = kept;
    process.wrapped -= device->wrapped != NULL;
    note_earliest();
    pthread_mutex_unlock(&process.lock);
}

size_t xf_devices_open(void)
{
    return atomic_load(&process.count);
}

bool xf_any_wrapped_device(void)
{
    return atomic_load(&process.wrapped) != 0;
}

xfer_device *xf_device_find(xf_choice choice, const void *context)
{
    xfer_device *found = NULL;
    pthread_mutex_lock(&process.lock);
    for (size_t i = 0; i < process.count && !found; i++) {
        xfer_device *device = process.open[i].device;
        if (device->native == context && choice.backend == (int)device->caps.info.backend &&
            (choice.ordinal == XF_ANY || choice.ordinal == device->caps.info.ordinal))
            found = device;
    }
    pthread_mutex_unlock(&process.lock);
    return found;
}

static _Thread_local size_t own_visits;

/* Under the process's lock. */
static bool visit(xfer_device *device)
{
    atomic_fetch_add(&device->visits, 1);
    bool open = xf_try_ref(&device->refs);
    if (!open)
        atomic_fetch_sub(&device->visits, 1);
    own_visits += open;
    return open;
}

static void end_visit(xfer_device *device)
{
    xf_device_unref(device);
    atomic_fetch_sub(&device->visits, 1);
    own_visits--;
}

xfer_device *xf_device_next(xfer_device *previous, uint64_t *cursor)
{
    xfer_device *next = NULL;
    pthread_mutex_lock(&process.lock);
    for (size_t i = 0; i < process.count && !next; i++) {
        if (process.open[i].serial > *cursor && visit(process.open[i].device)) {
            next = process.open[i].device;
            *cursor = process.open[i].serial;
        }
    }
    pthread_mutex_unlock(&process.lock);
    if (previous)
        end_visit(previous);
    return next;
}

/* A visit is counted from before its reference until after it. */
static bool only_visited(xfer_device *device)
{
    /* Neither count is of use alone, so no visit may begin between the two readings. */
    pthread_mutex_lock(&process.lock);
    size_t visits = atomic_load(&device->visits);
    bool only = visits && atomic_load(&device->refs) <= visits;
    pthread_mutex_unlock(&process.lock);
    return only;
}

void xf_roster_outlast_visits(xfer_device *device)
{
    while (atomic_load(&device->visits) && !own_visits && only_visited(device))
        xf_os_sleep(10 * XF_US);
}

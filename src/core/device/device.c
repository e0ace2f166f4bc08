#include "core/device/device.h"

#include "core/copy/slots.h"
#include "core/device/discovery.h"
#include "core/device/reset.h"
#include "core/memory/numa.h"
#include "core/memory/returns.h"
#include "core/os/os.h"
#include "core/queue/graphs.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/staging/workers.h"
#include "core/trace/call.h"
#include "core/trace/sink.h"

#include <stdio.h>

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

xfer_status xf_check_process(void)
{
    if (xf_os_forked())
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "this process was forked from one that had already used libxfer; fork "
                       "before the first call, or exec");
    return XFER_OK;
}

/* With `join`, the caller counts as a running device until leave(). */
static xfer_status get_config(bool join, xf_config *out)
{
    pthread_mutex_lock(&process.lock);
    xfer_status status = process.running ? XFER_OK : xf_config_read(&process.config);
    *out = process.config;
    process.running += join && status == XFER_OK;
    pthread_mutex_unlock(&process.lock);
    return status;
}

static void leave(void)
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

static void publish(xfer_device *device)
{
    pthread_mutex_lock(&process.lock);
    process.named = process.config.default_device;
    process.open[process.count].device = device;
    process.open[process.count++].serial = ++process.serial;
    process.wrapped += device->wrapped != NULL;
    note_earliest();
    pthread_mutex_unlock(&process.lock);
}

static void withdraw(const xfer_device *device)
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

static xfer_status start(xfer_device *device)
{
    XF_TRY(get_config(true, &device->config));
    xf_origin origin = {device->caps.info.ordinal, device->wrapped};
    xf_call opening;
    xf_ledger_open(&device->ledger);
    xf_setup_begin(&opening, XFER_SETUP_CONTEXT, device);
    xfer_status status = xf_setup_end(
        &opening, 0, device->ops->open(origin, &device->context, &device->default_stream));
    if (status != XFER_OK) {
        leave();
        return xf_within(device->caps.info.name, status);
    }
    device->native =
        device->ops->native ? device->ops->native(device->context, XF_NATIVE_CONTEXT) : NULL;
    xf_tuning_open(device);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_init(&device->pools[kind], device, kind);
    xf_horizon_init(&device->own_work);
    xf_horizon_init(&device->all_work);
    xf_list_init(&device->queues);
    xf_timeline_open(device);
    xf_kernels_open(device);
    publish(device);
    return XFER_OK;
}

static void stop(xfer_device *device)
{
    withdraw(device);
    xf_kernels_close(device);
    xf_events_close_device(device);
    xf_slots_trim(device);
    xf_rings_trim(device);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_finish(&device->pools[kind]);
    xf_horizon_finish(&device->own_work, device);
    xf_horizon_finish(&device->all_work, device);
    xf_tuning_close(device);
    device->ops->close(device->context);
    leave();
}

xfer_status xf_device_open(xfer_device *device, bool counted)
{
    xfer_status status = XFER_OK;
    if (!device->wrapped)
        (void)xf_device_let_go_if_reset(device);
    pthread_mutex_lock(&device->lifecycle);
    bool running = xf_try_ref(&device->refs);
    if (running) {
        status = xf_device_check(device);
    } else {
        status = start(device);
        device->lasting = status == XFER_OK && !counted && !device->wrapped;
        if (status == XFER_OK)
            atomic_store(&device->refs, 1 + device->lasting);
    }
    device->opens += counted && status == XFER_OK;
    atomic_store(&device->spare.kept, device->opens || device->lasting);
    pthread_mutex_unlock(&device->lifecycle);
    if (running && status != XFER_OK)
        xf_device_unref(device);
    return status;
}

static void unref_last(xfer_device *device)
{
    /* Freed host memory may be in use on other devices. Waiting for those takes references on
     * them, so it has to come before the lock. */
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    xf_scope_enter(); /* So that no call within it passes events on under the lock. */
    xf_returns_collect(device, true);
    for (bool again = true; again;) {
        bool drained = xf_pools_drain(device) == XFER_OK;
        pthread_mutex_lock(&device->lifecycle);
        /* Another thread may have come, freed more and gone during the wait. */
        again = drained && atomic_load(&device->refs) == 1 && xf_pools_waiting(device);
        if (!again && atomic_fetch_sub(&device->refs, 1) == 1)
            stop(device);
        pthread_mutex_unlock(&device->lifecycle);
    }
    xf_error_restore(&pending);
    xf_scope_leave(false);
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

void xf_device_unref(xfer_device *device)
{
    if (xf_spare_keep(&device->spare))
        return;
    bool wrapped = device->wrapped;
    if (!xf_unref_unless_last(&device->refs))
        unref_last(device);
    /* The application may destroy its context next, so a visitor must not be left to stop it. */
    while (wrapped && atomic_load(&device->visits) && !own_visits && only_visited(device))
        xf_os_sleep(10 * XF_US);
}

static xfer_status find_home(xf_choice home, const void *context, xfer_device **out)
{
    *out = context && xf_any_wrapped_device() ? xf_device_find(home, context) : NULL;
    return *out ? XFER_OK : xf_discover(home, out);
}

/* Narrows a choice by the thread's current device, then by the devices that are open. */
static xfer_status resolve(xf_choice choice, xfer_device **out)
{
    void *context = NULL;
    if (choice.ordinal == XF_ANY && !xf_discover_current(choice.backend, &choice, &context)) {
        *out = process.earliest[choice.backend == XF_ANY ? 0 : 1 + choice.backend];
        if (*out)
            return XFER_OK;
    }
    return find_home(choice, context, out);
}

/* `backend` may be XF_ANY. */
static xfer_status resolve_default(int backend, xfer_device **out)
{
    xf_choice named;
    if (xf_devices_open()) {
        named = process.named;
    } else {
        xf_config config;
        XF_TRY(get_config(false, &config));
        named = config.default_device;
    }
    if (backend != XF_ANY && backend != named.backend)
        return resolve((xf_choice){backend, XF_ANY}, out);
    xfer_status status = resolve(named, out);
    return named.backend == XF_ANY ? status : xf_within("XFER_DEFAULT_DEVICE", status);
}

static bool try_use(xfer_device *device)
{
    return xf_spare_take(&device->spare) || xf_try_ref(&device->refs);
}

static xfer_status use_if_open(xfer_device *device)
{
    if (!try_use(device))
        return XF_FAIL(XFER_ERROR_INVALID, "device %s has been closed", device->caps.info.name);
    xfer_status status = xf_device_check(device);
    if (status != XFER_OK)
        xf_device_unref(device);
    return status;
}

/* A wrapped context may be gone once its device has closed. */
static xfer_status use_or_open(xfer_device *device)
{
    if (try_use(device)) {
        if (!xf_device_was_reset(device))
            return XFER_OK;
        xf_device_unref(device);
    }
    return device->wrapped ? use_if_open(device) : xf_device_open(device, false);
}

xfer_status xf_device_use(xfer_device *device, xfer_device **out)
{
    XF_TRY(xf_check_process());
    if (!device) {
        XF_TRY(resolve_default(XF_ANY, out));
        return use_or_open(*out);
    }
    XF_TRY(use_if_open(device));
    *out = device;
    return XFER_OK;
}

xfer_status xf_device_use_default(xfer_backend backend, xfer_device **out)
{
    XF_TRY(resolve_default((int)backend, out));
    return use_or_open(*out);
}

xfer_status xf_device_use_home(xf_choice home, const void *context, xfer_device **out)
{
    XF_TRY(find_home(home, context, out));
    return use_or_open(*out);
}

static xfer_status open_named(const char *name, xfer_device **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(xf_check_process());
    xfer_device *device = NULL;
    xf_choice choice;
    if (name) {
        XF_TRY(xf_choice_parse(name, &choice));
        XF_TRY(resolve(choice, &device));
    } else {
        XF_TRY(resolve_default(XF_ANY, &device));
    }
    XF_TRY(device->wrapped ? use_if_open(device) : XFER_OK);
    xfer_status status = xf_device_open(device, true);
    if (device->wrapped)
        xf_device_unref(device);
    *out = status == XFER_OK ? device : NULL;
    return status;
}

xfer_status xfer_device_open(const char *name, xfer_device **out)
{
    return XF_PUBLIC(open_named(name, out));
}

void xfer_device_close(xfer_device *device)
{
    if (!device || xf_os_forked())
        return;
    pthread_mutex_lock(&device->lifecycle);
    size_t opens = device->opens;
    device->opens -= opens > 0;
    if (opens == 1 && !device->lasting)
        xf_spare_end(&device->spare, &device->refs);
    pthread_mutex_unlock(&device->lifecycle);
    xf_scope_enter();
    if (opens == 1) {
        (void)xf_queues_wait(device, true);
        xf_graphs_settle(device);
        xf_returns_collect(device, true);
        (void)xf_device_trim(device);
    }
    if (opens)
        xf_device_unref(device);
    xf_scope_leave(false);
}

static xfer_status get_info(xfer_device *device, xfer_device_info *out)
{
    if (!out)
        return XF_NULL(out);
    XF_TRY(xf_device_use(device, &device));
    *out = device->caps.info;
    xf_kernels_describe(device, out);
    xf_numa_report numa = xf_numa_describe(device);
    out->numa_node = numa.node;
    out->numa_memory = numa.memory;
    out->numa_workers = numa.workers;
    (void)snprintf(out->numa_detail, sizeof out->numa_detail, "%s", numa.detail);
    if (atomic_load(&device->gates_refused))
        out->features &= ~(uint64_t)XFER_FEATURE_QUEUED_STAGING;
    xf_device_unref(device);
    return XFER_OK;
}

xfer_status xfer_device_get_info(xfer_device *device, xfer_device_info *out)
{
    return XF_PUBLIC(get_info(device, out));
}

#include "core/device/discovery.h"

#include "core/device/device.h"
#include "core/os/os.h"
#include "core/trace/call.h"

#include <stdio.h>

/* What probing one backend found. */
typedef struct {
    atomic_bool probed;
    xfer_backend_info info;
    size_t count;
    xfer_device devices[XF_MAX_ORDINALS];
} survey;

static survey surveys[XF_BACKENDS];
static pthread_mutex_t probing = PTHREAD_MUTEX_INITIALIZER;

static void probe(survey *found, int backend)
{
    const xf_backend_entry *entry = &xf_backends[backend];
    xf_caps caps[XF_MAX_ORDINALS] = {0};

    (void)snprintf(found->info.name, sizeof found->info.name, "%s", entry->name);
    if (!entry->ops) {
        found->info.state = XFER_BACKEND_NOT_BUILT;
        (void)snprintf(found->info.detail, sizeof found->info.detail,
                       "this libxfer was built without the %s backend", entry->name);
        return;
    }
    xf_call loading;
    xf_setup_begin_driver(&loading, (xfer_backend)backend);
    found->count = entry->ops->probe(&found->info, caps);
    (void)xf_setup_end(&loading, 0, XFER_OK);
    for (size_t i = 0; i < found->count; i++) {
        xfer_device *device = &found->devices[i];
        xfer_device_info *info = &device->caps.info;
        device->caps = caps[i];
        device->ops = entry->ops;
        info->backend = (xfer_backend)backend;
        info->ordinal = (int)i;
        info->numa_node = -1;
        if (caps[i].source[XFER_PINNED] != XF_SOURCE_DRIVER)
            info->features |= XFER_FEATURE_PIN;
        (void)snprintf(info->name, sizeof info->name, entry->numbered ? "%s:%d" : "%s", entry->name,
                       info->ordinal);
        pthread_mutex_init(&device->lifecycle, NULL);
        pthread_mutex_init(&device->lock, NULL);
    }
}

static survey *survey_of(int backend)
{
    survey *found = &surveys[backend];
    if (!atomic_load(&found->probed)) {
        xf_os_watch_forks();
        pthread_mutex_lock(&probing);
        if (!atomic_load(&found->probed))
            probe(found, backend);
        atomic_store(&found->probed, true);
        pthread_mutex_unlock(&probing);
    }
    return found;
}

/* A GPU with its own memory, then one that shares the host's, then a CPU. */
static int rank(const xfer_device *device)
{
    uint64_t features = device->caps.info.features;
    if (!(features & XFER_FEATURE_GPU))
        return 0;
    return features & XFER_FEATURE_SHARED_MEMORY ? 1 : 2;
}

static xfer_device *best_of(survey *found)
{
    xfer_device *best = NULL;
    for (size_t i = 0; i < found->count; i++)
        if (!best || rank(&found->devices[i]) > rank(best))
            best = &found->devices[i];
    return best;
}

static xfer_status report_broken(const survey *found)
{
    return XF_FAIL(XFER_ERROR_DRIVER,
                   "the %s driver is installed but broken (%s); repair it, or name another device, "
                   "for instance in XFER_DEFAULT_DEVICE",
                   found->info.name, found->info.detail);
}

static xfer_status find_best(int only, xfer_device **out)
{
    xfer_device *fallback = NULL;
    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        if (only != XF_ANY && only != backend)
            continue;
        survey *found = survey_of(backend);
        xfer_device *best = best_of(found);
        if (best && rank(best) > 0) {
            *out = best;
            return XFER_OK;
        }
        if (found->info.state == XFER_BACKEND_BROKEN)
            return report_broken(found);
        if (!fallback)
            fallback = best;
    }
    *out = fallback;
    if (fallback)
        return XFER_OK;
    const xfer_backend_info *info = &surveys[only == XF_ANY ? XF_BACKENDS - 1 : only].info;
    return XF_FAIL(XFER_ERROR_NO_DEVICE, "there is no %s device: %s", info->name, info->detail);
}

xfer_status xf_discover(xf_choice choice, xfer_device **out)
{
    if (choice.ordinal == XF_ANY)
        return find_best(choice.backend, out);
    survey *found = survey_of(choice.backend);
    if ((size_t)choice.ordinal < found->count) {
        *out = &found->devices[choice.ordinal];
        return XFER_OK;
    }
    if (found->info.state == XFER_BACKEND_BROKEN)
        return report_broken(found);
    return XF_FAIL(XFER_ERROR_NO_DEVICE, "there is no device %s:%d: the backend has %zu (%s)",
                   found->info.name, choice.ordinal, found->count, found->info.detail);
}

bool xf_discover_current(int backend, xf_choice *out, void **context)
{
    for (int i = 0; i < XF_BACKENDS; i++) {
        const xf_backend *ops = xf_backends[i].ops;
        if ((backend != XF_ANY && backend != i) || !ops || !ops->current)
            continue;
        int ordinal = ops->current(context);
        if (ordinal >= 0) {
            *out = (xf_choice){i, ordinal};
            return true;
        }
    }
    return false;
}

static xfer_status get_backend_info(xfer_backend backend, xfer_backend_info *out)
{
    if (!out)
        return XF_NULL(out);
    if ((unsigned)backend >= XF_BACKENDS)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown backend %d", (int)backend);
    XF_TRY(xf_check_process());
    *out = survey_of((int)backend)->info;
    return XFER_OK;
}

xfer_status xfer_backend_get_info(xfer_backend backend, xfer_backend_info *out)
{
    return XF_PUBLIC(get_backend_info(backend, out));
}

static xfer_status list(xfer_device_info *out, size_t capacity, size_t *count)
{
    if (!count)
        return XF_NULL(count);
    if (!out && capacity)
        return XF_NULL(out);
    XF_TRY(xf_check_process());
    *count = 0;
    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        const survey *found = survey_of(backend);
        for (size_t i = 0; i < found->count; i++, ++*count)
            if (*count < capacity)
                out[*count] = found->devices[i].caps.info;
    }
    return XFER_OK;
}

xfer_status xfer_device_list(xfer_device_info *out, size_t capacity, size_t *count)
{
    return XF_PUBLIC(list(out, capacity, count));
}

#include "core/memory/numa.h"

#include "core/device/device.h"
#include "core/os/topology.h"
#include "core/staging/workers.h"

#include <string.h>

typedef struct xf_site {
    const xfer_device *device;
    char bus_id[sizeof((xf_caps){0}.bus_id)];
    xf_locality near;
    const char *unknown; /* Why it has no node. */
    size_t slabs, strays;
    const char *failure; /* The latest stray's. */
} site;

/* Held while hwloc reads the topology, but never across a driver call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static site sites[XF_MAX_DEVICES];
static size_t site_count;

static bool is_gpu(const xfer_device *device)
{
    return device->caps.info.features & XFER_FEATURE_GPU;
}

/* The next three run under the lock. */

static site *site_of(const xfer_device *device)
{
    site *s = sites;
    while (s < sites + site_count && s->device != device)
        s++;
    /* The device of a wrapped context is used again once it has closed, perhaps for another GPU. */
    if (!s->device || strcmp(s->bus_id, device->caps.bus_id) != 0) {
        site_count += !s->device;
        s->device = device;
        memcpy(s->bus_id, device->caps.bus_id, sizeof s->bus_id);
        s->unknown = xf_os_locate(device->caps.bus_id, &s->near);
    }
    return s;
}

/* Any worker serves any GPU, so they get the CPUs of all that are in use. */
static void move_workers(const xfer_device *device)
{
    xf_cpus cpus;
    CPU_ZERO(&cpus);
    for (const site *s = sites; s < sites + site_count; s++) {
        if (s->slabs && s->unknown) {
            CPU_ZERO(&cpus);
            break;
        }
        if (s->slabs)
            CPU_OR(&cpus, &cpus, &s->near.cpus);
    }
    xf_workers_confine(&cpus, device->config.threads - 1);
}

static const char *why_workers_stray(const site *s)
{
    xf_cpus used, near;
    if (!xf_workers_cpus(&used))
        return "no worker has started";
    CPU_AND(&near, &used, &s->near.cpus);
    if (CPU_EQUAL(&near, &used))
        return NULL;
    for (const site *other = sites; other < sites + site_count; other++)
        if (other->slabs && other->near.node != s->near.node)
            return "the workers also serve a GPU on another node";
    if (!xf_os_narrow_cpus(&s->near.cpus, s->device->config.threads - 1, &near))
        return "the process has too few CPUs on that node for the workers";
    return "the system forbids setting a thread's CPUs";
}

void xf_numa_aim(xfer_device *device, const xf_memory *memory, xf_numa_claim *claim)
{
    *claim = (xf_numa_claim){0};
    if (!is_gpu(device) || (memory->kind != XFER_PINNED && memory->kind != XFER_ZERO_COPY))
        return;
    pthread_mutex_lock(&lock);
    site *s = claim->site = site_of(device);
    if (s->slabs++ == 0)
        move_workers(device);
    pthread_mutex_unlock(&lock);
    if (s->unknown)
        return;
    claim->failure = memory->host ? xf_os_prefer_node(memory->host, memory->bytes, s->near.node)
                                  : xf_os_thread_prefer_node(s->near.node);
    claim->by_thread = !memory->host && !claim->failure;
}

void xf_numa_settle(xf_numa_claim *claim, const xf_memory *memory)
{
    site *s = claim->site;
    if (claim->by_thread)
        xf_os_thread_prefer_nothing();
    if (!memory) {
        claim->failure = NULL;
        xf_numa_release(claim);
        return;
    }
    if (s && !s->unknown && !claim->failure && memory->host) {
        /* If the node ran out, it was by the last page. */
        int node = xf_os_node_of(memory->host + memory->bytes - 1);
        if (node != XF_NO_NODE && node != s->near.node)
            claim->failure = "the node was full, or the driver chose another";
    }
    if (s && claim->failure) {
        pthread_mutex_lock(&lock);
        s->strays++;
        s->failure = claim->failure;
        pthread_mutex_unlock(&lock);
    }
}

void xf_numa_release(xf_numa_claim *claim)
{
    site *s = claim->site;
    if (!s)
        return;
    pthread_mutex_lock(&lock);
    s->strays -= claim->failure != NULL;
    if (--s->slabs == 0)
        move_workers(s->device);
    pthread_mutex_unlock(&lock);
    *claim = (xf_numa_claim){0};
}

xf_numa_report xf_numa_describe(xfer_device *device)
{
    xf_numa_report report = {.node = XF_NO_NODE, .detail = "the device is not a GPU"};
    if (!is_gpu(device))
        return report;
    pthread_mutex_lock(&lock);
    const site *s = site_of(device);
    report.node = s->near.node;
    if (s->unknown || !s->slabs) {
        report.detail = s->unknown ? s->unknown : "the device has no pinned memory yet";
    } else {
        const char *workers = why_workers_stray(s);
        report.memory = !s->strays;
        report.workers = !workers;
        report.detail = s->strays ? s->failure : workers ? workers : "";
    }
    pthread_mutex_unlock(&lock);
    return report;
}

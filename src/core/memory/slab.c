#include "core/memory/slab.h"

#include "core/device/device.h"
#include "core/os/os.h"
#include "core/staging/host_job.h"

#include <stdlib.h>

static xfer_status map_failed(const xf_slab *slab)
{
    return XF_FAIL(XFER_ERROR_OUT_OF_MEMORY, "the system refused to map %zu bytes",
                   slab->memory.bytes);
}

static xfer_status map_pages(xf_slab *slab, bool for_dma)
{
    slab->memory.host = slab->mapping = xf_os_pages(slab->memory.bytes, for_dma);
    return slab->mapping ? XFER_OK : map_failed(slab);
}

static void unmap(xf_slab *slab)
{
    if (slab->mapping)
        xf_os_release(slab->mapping, slab->memory.bytes);
    slab->mapping = NULL;
}

static xfer_status ask_driver(xf_slab *slab)
{
    xfer_device *device = slab->device;
    xf_numa_aim(device, &slab->memory, &slab->place);
    /* Drivers fault pages in one at a time, on one thread. Huge pages that are already there lock
     * several times faster. */
    if (slab->memory.adopted)
        xf_host_touch(slab->mapping, slab->memory.bytes, device->profile.threads);
    xfer_status status = device->ops->memory_create(device->context, &slab->memory);
    xf_numa_settle(&slab->place, status == XFER_OK ? &slab->memory : NULL);
    return status;
}

static xfer_status adopt_pages(xf_slab *slab)
{
    XF_TRY(map_pages(slab, slab->device->caps.info.features & XFER_FEATURE_GPU));
    slab->memory.adopted = true;
    xfer_status status = ask_driver(slab);
    if (status != XFER_OK) {
        unmap(slab);
        slab->memory = (xf_memory){.kind = slab->memory.kind, .bytes = slab->memory.bytes};
    }
    return status;
}

static xfer_status obtain(xf_slab *slab)
{
    xf_source source = slab->device->caps.source[slab->memory.kind];
    if (source == XF_SOURCE_PAGES)
        return map_pages(slab, false);
    if (source == XF_SOURCE_ADOPTED) {
        xfer_status status = adopt_pages(slab);
        if (status != XFER_ERROR_UNSUPPORTED)
            return status;
    }
    return ask_driver(slab);
}

xfer_status xf_slab_create(xfer_device *device, xfer_kind kind, size_t bytes, xf_slab **out)
{
    xf_slab *slab = malloc(sizeof *slab);
    if (!slab)
        return XF_NO_MEMORY();
    *slab = (xf_slab){.device = device, .memory = {.kind = kind, .bytes = bytes}};
    xfer_status status = obtain(slab);
    if (status != XFER_OK) {
        free(slab);
        return status;
    }

    uintptr_t start =
        slab->memory.host ? (uintptr_t)slab->memory.host : slab->memory.device_address;
    if (!start) {
        slab->mapping = xf_os_addresses(bytes);
        start = (uintptr_t)slab->mapping;
    }
    if (!start) {
        status = map_failed(slab);
        xf_slab_destroy(slab);
        return status;
    }
    slab->range = (xf_range){start, bytes};
    *out = slab;
    return XFER_OK;
}

void xf_slab_destroy(xf_slab *slab)
{
    xfer_device *device = slab->device;
    if (device->caps.source[slab->memory.kind] != XF_SOURCE_PAGES)
        device->ops->memory_destroy(device->context, &slab->memory);
    xf_numa_release(&slab->place);
    unmap(slab);
    free(slab);
}

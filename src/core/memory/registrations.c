/* A driver cannot register a byte twice, and cannot unregister a part. Another thread or a captured
 * graph may be using a pin at any moment, so a registration never changes: a claim registers those
 * of its bytes that are still free, and a registration ends with the last claim that meets it. */
#include "core/memory/registrations.h"

#include "core/os/protection.h"

#include <stdlib.h>

static xf_link registrations = {&registrations, &registrations};

static uintptr_t end_of(xf_range range)
{
    return range.start + range.bytes;
}

xfer_status xf_claim_new(xf_claim item, xf_claim **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return XF_NO_MEMORY();
    **out = item;
    xf_device_ref(item.device);
    return XFER_OK;
}

void xf_claim_free(xf_claim *item)
{
    xf_device_unref(item->device);
    free(item);
}

/* The lowest of those that meet the range, on a device that locks. */
static const xf_claim *first_in(const xf_link *list, xf_range range)
{
    const xf_claim *first = NULL;
    XF_EACH_CLAIM (item, *list) {
        if (xf_range_meets(item->range, range) && xf_device_locks(item->device) &&
            (!first || item->range.start < first->range.start))
            first = item;
    }
    return first;
}

/* How many bytes from `at` on are in one piece of page-locked memory that is none of these
 * registrations. It may be the application's, or a pool's. */
static xfer_status locked_by_another(const xfer_device *device, uintptr_t at, size_t *bytes)
{
    xf_foreign found;
    *bytes = 0;
    if (!device->ops->locate((void *)at, &found))
        return XFER_OK;
    if (found.device_memory)
        return xf_not_host_memory(at);
    xf_range piece = {at - found.bytes_before, found.bytes_before + found.bytes_left};
    *bytes = first_in(&registrations, piece) ? 0 : found.bytes_left;
    return XFER_OK;
}

static bool driver_knows_some_of(const xfer_device *device, uintptr_t page)
{
    xf_foreign found;
    for (size_t offset = 0; offset < XF_PAGE; offset++)
        if (device->ops->locate((void *)(page * XF_PAGE + offset), &found))
            return true;
    return false;
}

static xfer_status lock(xfer_device *device, xf_range range, bool read_only)
{
    xf_claim *made = NULL;
    XF_TRY(xf_claim_new((xf_claim){{0}, device, range, .read_only = read_only}, &made));
    xfer_status status = device->ops->foreign->lock(device->context, range, !read_only);
    if (status == XFER_OK)
        xf_list_append(&registrations, &made->link);
    else
        xf_claim_free(made);
    return status;
}

/* A driver tells only what one address is, and its refusal of a range does not tell why. Halving
 * finds either someone else's memory, to go round, or a page that cannot be locked. The rest of a
 * page that is partly someone else's may stay unlocked. */
static xfer_status lock_free_parts(xfer_device *device, xf_range range, bool read_only)
{
    for (size_t theirs = 1; theirs;) {
        XF_TRY(locked_by_another(device, range.start, &theirs));
        if (theirs >= range.bytes)
            return XFER_OK;
        range = (xf_range){range.start + theirs, range.bytes - theirs};
    }
    xfer_status status = lock(device, range, read_only);
    if (status != XFER_ERROR_UNSUPPORTED)
        return status;
    uintptr_t first_page = range.start / XF_PAGE;
    uintptr_t last_page = (end_of(range) - 1) / XF_PAGE;
    if (first_page == last_page)
        return driver_knows_some_of(device, first_page) ? XFER_OK : status;
    uintptr_t middle = (first_page + last_page + 1) / 2 * XF_PAGE;
    XF_TRY(lock_free_parts(device, (xf_range){range.start, middle - range.start}, read_only));
    return lock_free_parts(device, (xf_range){middle, end_of(range) - middle}, read_only);
}

static xfer_status check_in_one_registration(const xf_claim *claim)
{
    xf_range range = claim->range;
    const xf_claim *own = first_in(&registrations, (xf_range){range.start, 1});
    size_t locked = own ? end_of(own->range) - range.start : 0;
    XF_TRY(own ? XFER_OK : locked_by_another(claim->device, range.start, &locked));
    if (locked >= range.bytes)
        return XFER_OK;
    return XF_FAIL(XFER_ERROR_BUSY,
                   "%zu bytes at %p are only partly in an existing registration, and kernels need "
                   "them in one",
                   range.bytes, (void *)range.start);
}

xfer_status xf_registrations_cover(const xf_claim *claim)
{
    for (uintptr_t at = claim->range.start, end = end_of(claim->range); at < end;) {
        const xf_claim *next = first_in(&registrations, (xf_range){at, end - at});
        if (next && next->read_only && !claim->read_only)
            return XF_FAIL(XFER_ERROR_BUSY, "%zu bytes at %p are still registered read-only",
                           next->range.bytes, (void *)next->range.start);
        if (next && next->range.start <= at) {
            at = end_of(next->range);
            continue;
        }
        size_t bytes = (next ? next->range.start : end) - at;
        /* Pages that can be written are registered so, since a writable claim may come later. */
        bool read_only = claim->read_only && xf_os_protection(at, &bytes) != XF_WRITABLE;
        XF_TRY(lock_free_parts(claim->device, (xf_range){at, bytes}, read_only));
        at += bytes;
    }
    return claim->wrapped ? check_in_one_registration(claim) : XFER_OK;
}

void xf_registrations_prune(const xf_link *claims, xf_range range, xf_link *ended)
{
    XF_EACH_CLAIM (registration, registrations) {
        if (!xf_range_meets(registration->range, range) || first_in(claims, registration->range))
            continue;
        xfer_device *device = registration->device;
        device->ops->foreign->unlock(device->context, registration->range.start);
        xf_list_remove(&registration->link);
        xf_list_append(ended, &registration->link);
    }
}

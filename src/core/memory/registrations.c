/* A driver takes a copy only within one registration, cannot register a byte twice, and cannot
 * unregister a part. So claims that overlap share one registration of exactly their bytes, which is
 * made anew when they grow or shrink. That also keeps a registration from outliving its pages. */
#include "core/memory/registrations.h"

#include "core/os/protection.h"

#include <stdlib.h>

static xf_link registrations = {&registrations, &registrations};

static uintptr_t end_of(xf_range range)
{
    return range.start + range.bytes;
}

static bool contains(xf_range outer, xf_range inner)
{
    return outer.start <= inner.start && end_of(inner) <= end_of(outer);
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

/* The claim to be locked that has the byte, and reaches furthest. */
static const xf_claim *claim_at(const xf_link *claims, uintptr_t at)
{
    const xf_claim *best = NULL;
    XF_EACH_CLAIM (claim, *claims) {
        if (xf_device_locks(claim->device) && xf_range_meets(claim->range, (xf_range){at, 1}) &&
            (!best || end_of(claim->range) > end_of(best->range)))
            best = claim;
    }
    return best;
}

static uintptr_t claimed_until(const xf_link *claims, uintptr_t at, uintptr_t limit)
{
    for (const xf_claim *claim; at < limit && (claim = claim_at(claims, at));)
        at = end_of(claim->range);
    return xf_min(at, limit);
}

static uintptr_t next_start(const xf_link *list, uintptr_t after, uintptr_t limit)
{
    XF_EACH_CLAIM (item, *list) {
        if (item->range.start > after)
            limit = xf_min(limit, item->range.start);
    }
    return limit;
}

static const xf_claim *registration_in(xf_range range)
{
    XF_EACH_CLAIM (registration, registrations) {
        if (xf_range_meets(registration->range, range))
            return registration;
    }
    return NULL;
}

/* Whether the driver has all of the range in one registration that is not one of these. */
static bool locked_by_another(const xfer_device *device, xf_range range)
{
    xf_foreign found;
    return device->ops->locate((void *)range.start, &found) && found.bytes_left >= range.bytes &&
           !registration_in(
               (xf_range){range.start - found.bytes_before, found.bytes_before + found.bytes_left});
}

/* Halving works round other people's registrations. The rest of a page that they share with the
 * range stays as it is. */
static xfer_status lock_free_parts(xfer_device *device, xf_range range, bool writable)
{
    xf_claim *made = NULL;
    XF_TRY(xf_claim_new((xf_claim){.device = device, .range = range}, &made));
    xfer_status status = device->ops->foreign->lock(device->context, range, writable);
    if (status == XFER_OK) {
        xf_list_append(&registrations, &made->link);
        return XFER_OK;
    }
    xf_claim_free(made);
    if (status != XFER_ERROR_BUSY)
        return status;
    uintptr_t first_page = range.start / XF_PAGE;
    uintptr_t last_page = (end_of(range) - 1) / XF_PAGE;
    if (first_page == last_page || locked_by_another(device, range))
        return XFER_OK;
    uintptr_t middle = (first_page + last_page + 1) / 2 * XF_PAGE;
    XF_TRY(lock_free_parts(device, (xf_range){range.start, middle - range.start}, writable));
    return lock_free_parts(device, (xf_range){middle, end_of(range) - middle}, writable);
}

/* Registers what is claimed within the area, and is not registered yet. */
static xfer_status cover(const xf_link *claims, xf_range area)
{
    for (uintptr_t at = area.start, end = end_of(area); at < end;) {
        const xf_claim *claim = claim_at(claims, at);
        const xf_claim *registered = registration_in((xf_range){at, 1});
        if (!claim || registered) {
            at = registered ? end_of(registered->range) : next_start(claims, at, end);
            continue;
        }
        size_t bytes = claimed_until(claims, at, next_start(&registrations, at, end)) - at;
        xf_protection protection = xf_os_protection(at, &bytes);
        /* The pages of a pin that was left behind may be gone. */
        if (protection != XF_UNREADABLE)
            XF_TRY(
                lock_free_parts(claim->device, (xf_range){at, bytes}, protection == XF_WRITABLE));
        at += bytes;
    }
    return XFER_OK;
}

/* Whether a claim on `range`, which has gone unless it is `come`, means making the registration
 * anew. Kernels may have the addresses of one that a wrapped buffer is in, so that one stays. */
static bool is_outdated(const xf_link *claims, const xf_claim *registration, xf_range range,
                        const xf_claim *come)
{
    xf_range has = registration->range;
    if (!xf_range_meets(has, range) ||
        (come ? contains(has, range)
              : claimed_until(claims, has.start, end_of(has)) == end_of(has)))
        return false;
    XF_EACH_CLAIM (claim, *claims) {
        if (claim->wrapped && claim != come && xf_device_locks(claim->device) &&
            xf_range_meets(claim->range, has))
            return false;
    }
    return true;
}

/* Moves the outdated registrations to `ended`, and gives the range widened to include them. */
static xf_range unlock_outdated(const xf_link *claims, xf_range range, const xf_claim *come,
                                xf_link *ended)
{
    uintptr_t low = range.start;
    uintptr_t high = end_of(range);
    XF_EACH_CLAIM (registration, registrations) {
        if (!is_outdated(claims, registration, range, come))
            continue;
        xfer_device *device = registration->device;
        device->ops->foreign->unlock(device->context, registration->range.start);
        low = xf_min(low, registration->range.start);
        high = xf_max(high, end_of(registration->range));
        xf_list_remove(&registration->link);
        xf_list_append(ended, &registration->link);
    }
    return (xf_range){low, high - low};
}

bool xf_registrations_outdated(const xf_link *claims, xf_range range, const xf_claim *come)
{
    XF_EACH_CLAIM (registration, registrations) {
        if (is_outdated(claims, registration, range, come))
            return true;
    }
    return false;
}

static xfer_status check_in_one_registration(const xf_claim *claim)
{
    const xf_claim *own = registration_in(claim->range);
    if (own ? contains(own->range, claim->range) : locked_by_another(claim->device, claim->range))
        return XFER_OK;
    return XF_FAIL(XFER_ERROR_BUSY,
                   "%zu bytes at %p are only partly in an existing registration, and kernels need "
                   "them in one",
                   claim->range.bytes, (void *)claim->range.start);
}

xfer_status xf_registrations_grow(const xf_link *claims, const xf_claim *come, xf_range *area,
                                  xf_link *ended)
{
    *area = unlock_outdated(claims, come->range, come, ended);
    XF_TRY(cover(claims, *area));
    return come->wrapped ? check_in_one_registration(come) : XFER_OK;
}

void xf_registrations_shrink(const xf_link *claims, xf_range area, xf_link *ended)
{
    xf_error message;
    xf_error_save(&message, XFER_OK);
    /* If the other claims cannot be locked again, their copies are still right. */
    (void)cover(claims, unlock_outdated(claims, area, NULL, ended));
    xf_error_restore(&message);
}

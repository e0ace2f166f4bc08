/* A driver takes a copy only within one registration, cannot register a byte twice, and cannot
 * unregister a part. So claims that overlap share one registration of exactly their bytes, which is
 * made anew when they grow or shrink. That also keeps a registration from outliving its pages. */
#include "core/memory/pins.h"

#include "core/device/device.h"
#include "core/memory/foreign.h"
#include "core/memory/returns.h"
#include "core/os/protection.h"

#include <stdlib.h>

/* A claim, or a registration. Each holds a reference on its device. */
struct xf_claim {
    xf_link link;
    xfer_device *device;
    xf_range range;
    bool read_only, wrapped;
};

/* For the lists. It is held across driver calls, so copies never take it. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static xf_link claims = {&claims, &claims};
static xf_link registrations = {&registrations, &registrations};

/* Taken as well, and briefly, to change `claims`. */
static pthread_rwlock_t listing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

atomic_size_t xf_read_only_pin_count;

#define EACH(item, list)                                                                           \
    for (xf_claim *item = (xf_claim *)(list).next, *xf_next;                                       \
         &(item)->link != &(list) && (xf_next = (xf_claim *)(item)->link.next, true);              \
         (item) = xf_next)

static uintptr_t end_of(xf_range range)
{
    return range.start + range.bytes;
}

static bool overlap(xf_range a, xf_range b)
{
    return xf_ranges_overlap(a.start, a.bytes, b.start, b.bytes);
}

static bool contains(xf_range outer, xf_range inner)
{
    return outer.start <= inner.start && end_of(inner) <= end_of(outer);
}

static bool locks(const xfer_device *device)
{
    return device->ops->foreign && device->ops->foreign->lock;
}

static xfer_status new_item(xf_claim item, xf_claim **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return XF_NO_MEMORY();
    **out = item;
    xf_device_ref(item.device);
    return XFER_OK;
}

static void free_item(xf_claim *item)
{
    xf_device_unref(item->device);
    free(item);
}

/* From here to end_change(), everything runs under `changing`. */

static void list_claim(xf_claim *claim, bool listed)
{
    pthread_rwlock_wrlock(&listing);
    if (listed)
        xf_list_append(&claims, &claim->link);
    else
        xf_list_remove(&claim->link);
    if (claim->read_only && !claim->wrapped)
        atomic_fetch_add(&xf_read_only_pin_count, listed ? 1 : SIZE_MAX);
    pthread_rwlock_unlock(&listing);
}

/* The claim to be locked that has the byte, and reaches furthest. */
static const xf_claim *claim_at(uintptr_t at)
{
    const xf_claim *best = NULL;
    EACH (claim, claims) {
        if (locks(claim->device) && overlap(claim->range, (xf_range){at, 1}) &&
            (!best || end_of(claim->range) > end_of(best->range)))
            best = claim;
    }
    return best;
}

static uintptr_t claimed_until(uintptr_t at, uintptr_t limit)
{
    for (const xf_claim *claim; at < limit && (claim = claim_at(at));)
        at = end_of(claim->range);
    return xf_min(at, limit);
}

static uintptr_t next_start(const xf_link *list, uintptr_t after, uintptr_t limit)
{
    EACH (item, *list) {
        if (item->range.start > after)
            limit = xf_min(limit, item->range.start);
    }
    return limit;
}

static const xf_claim *registration_in(xf_range range)
{
    EACH (registration, registrations) {
        if (overlap(registration->range, range))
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
    XF_TRY(new_item((xf_claim){.device = device, .range = range}, &made));
    xfer_status status = device->ops->foreign->lock(device->context, range, writable);
    if (status == XFER_OK) {
        xf_list_append(&registrations, &made->link);
        return XFER_OK;
    }
    free_item(made);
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
static xfer_status cover(xf_range area)
{
    for (uintptr_t at = area.start, end = end_of(area); at < end;) {
        const xf_claim *claim = claim_at(at);
        const xf_claim *registered = registration_in((xf_range){at, 1});
        if (!claim || registered) {
            at = registered ? end_of(registered->range) : next_start(&claims, at, end);
            continue;
        }
        size_t bytes = claimed_until(at, next_start(&registrations, at, end)) - at;
        xf_protection protection = xf_os_protection(at, &bytes);
        /* The pages of a pin that was left behind may be gone. */
        if (protection != XF_UNREADABLE)
            XF_TRY(
                lock_free_parts(claim->device, (xf_range){at, bytes}, protection == XF_WRITABLE));
        at += bytes;
    }
    return XFER_OK;
}

/* Whether a claim on `range`, which has come or gone, means making the registration anew. Kernels
 * may have the addresses of one that a wrapped buffer is in, so that one stays. */
static bool is_outdated(const xf_claim *registration, xf_range range, bool come)
{
    xf_range has = registration->range;
    if (!overlap(has, range) ||
        (come ? contains(has, range) : claimed_until(has.start, end_of(has)) == end_of(has)))
        return false;
    EACH (claim, claims) {
        if (claim->wrapped && locks(claim->device) && overlap(claim->range, has))
            return false;
    }
    return true;
}

/* Moves the outdated registrations to `ended`, and gives the range widened to include them. */
static xf_range unlock_outdated(xf_range range, bool come, xf_link *ended)
{
    uintptr_t low = range.start;
    uintptr_t high = end_of(range);
    EACH (registration, registrations) {
        if (!is_outdated(registration, range, come))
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

/* The work may need another thread to pin something first, so the wait is outside the lock. */
static xfer_status wait_unlocked(xfer_device *device)
{
    pthread_mutex_unlock(&changing);
    xfer_status status = xf_wait_for_all_work(device);
    pthread_mutex_lock(&changing);
    return status;
}

static xfer_status wait_if_outdated(const xf_claim *claim, bool come)
{
    EACH (registration, registrations) {
        if (locks(claim->device) && is_outdated(registration, claim->range, come))
            return wait_unlocked(claim->device);
    }
    return XFER_OK;
}

/* For a claim that has left the list. If the others cannot be locked again, their copies are
 * still right. */
static void shrink(xf_range range, xf_link *ended)
{
    xf_error message;
    xf_error_save(&message, XFER_OK);
    (void)cover(unlock_outdated(range, false, ended));
    xf_error_restore(&message);
}

static xfer_status check_not_wrapped(const xf_claim *wanted)
{
    EACH (claim, claims) {
        if (claim->wrapped && claim->device == wanted->device &&
            overlap(claim->range, wanted->range))
            return XF_FAIL(XFER_ERROR_BUSY,
                           "%zu bytes at %p are already wrapped: take a view of that buffer",
                           claim->range.bytes, (void *)claim->range.start);
    }
    return XFER_OK;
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

static xfer_status add(xf_claim *claim, xf_link *ended)
{
    XF_TRY(wait_if_outdated(claim, true));
    XF_TRY(claim->wrapped ? check_not_wrapped(claim) : XFER_OK);
    if (!locks(claim->device)) {
        list_claim(claim, true);
        return XFER_OK;
    }
    xf_range area = unlock_outdated(claim->range, true, ended);
    list_claim(claim, true);
    xfer_status status = cover(area);
    if (status == XFER_OK && claim->wrapped)
        status = check_in_one_registration(claim);
    if (status != XFER_OK) {
        list_claim(claim, false);
        shrink(area, ended);
    }
    return status;
}

static xf_claim *find_pin(const xfer_memory_desc *desc, size_t *count)
{
    xf_claim *found = NULL;
    *count = 0;
    EACH (claim, claims) {
        if (claim->wrapped || claim->range.start != (uintptr_t)desc->ptr ||
            claim->range.bytes != desc->bytes || claim->read_only != desc->read_only ||
            (desc->device && desc->device != claim->device))
            continue;
        *count = found && found->device == claim->device ? *count + 1 : 1;
        found = claim;
    }
    return found;
}

static xfer_status not_pinned(const xfer_memory_desc *desc)
{
    EACH (claim, claims) {
        if (!claim->wrapped && overlap(claim->range, (xf_range){(uintptr_t)desc->ptr, desc->bytes}))
            return XF_FAIL(XFER_ERROR_INVALID,
                           "%zu bytes at %p are not pinned that way; there is a %s pin of %zu "
                           "bytes at %p on %s",
                           desc->bytes, desc->ptr, claim->read_only ? "read-only" : "writable",
                           claim->range.bytes, (void *)claim->range.start,
                           claim->device->caps.info.name);
    }
    return XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p are not pinned by xfer_pin", desc->bytes,
                   desc->ptr);
}

static void end_change(xf_link *ended)
{
    pthread_mutex_unlock(&changing);
    EACH (item, *ended)
        free_item(item);
}

static xfer_status check_memory(const xfer_device *device, const xfer_memory_desc *desc)
{
    xf_foreign found;
    if (device->ops->locate && device->ops->locate(desc->ptr, &found) && found.device_memory)
        return XF_FAIL(XFER_ERROR_INVALID, "%p is device or managed memory, not the host's",
                       desc->ptr);
    for (size_t done = 0, bytes; done < desc->bytes; done += bytes) {
        const char *at = (const char *)desc->ptr + done;
        bytes = desc->bytes - done;
        xf_protection protection = xf_os_protection((uintptr_t)at, &bytes);
        if (protection == XF_UNREADABLE)
            return XF_FAIL(XFER_ERROR_INVALID, "%p, at offset %zu, is not readable host memory",
                           (const void *)at, done);
        if (protection == XF_READABLE && !desc->read_only)
            return XF_FAIL(XFER_ERROR_INVALID,
                           "%p, at offset %zu, is mapped read-only: set read_only in the desc",
                           (const void *)at, done);
    }
    return XFER_OK;
}

static xfer_status take(xfer_device *device, const xfer_memory_desc *desc, bool wrapped,
                        xf_claim **out)
{
    if ((!wrapped || locks(device)) && device->caps.source[XFER_PINNED] == XF_SOURCE_DRIVER)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "%s cannot lock memory in place: copy it as it is, or allocate XFER_PINNED",
                       device->caps.info.name);
    XF_TRY(check_memory(device, desc));
    xf_claim *claim = NULL;
    xf_range range = {(uintptr_t)desc->ptr, desc->bytes};
    XF_TRY(new_item((xf_claim){{0}, device, range, desc->read_only, wrapped}, &claim));
    xf_link ended = {&ended, &ended};
    pthread_mutex_lock(&changing);
    xfer_status status = add(claim, &ended);
    if (status == XFER_OK)
        *out = claim;
    else
        xf_list_append(&ended, &claim->link);
    end_change(&ended);
    return status;
}

xfer_status xf_claim_take(xfer_device *device, const xfer_memory_desc *desc, xf_claim **out)
{
    return take(device, desc, true, out);
}

static void finish_removal(xf_claim *claim)
{
    xf_link ended = {&ended, &ended};
    shrink(claim->range, &ended);
    xf_list_append(&ended, &claim->link);
    end_change(&ended);
}

void xf_claim_drop(xf_claim *claim)
{
    pthread_mutex_lock(&changing);
    list_claim(claim, false);
    (void)wait_if_outdated(claim, false);
    finish_removal(claim);
}

xfer_status xf_pins_allow_write(xf_range span)
{
    xfer_status status = XFER_OK;
    pthread_rwlock_rdlock(&listing);
    EACH (claim, claims) {
        if (claim->read_only && !claim->wrapped && overlap(claim->range, span))
            status = XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p are pinned read-only",
                             claim->range.bytes, (void *)claim->range.start);
    }
    pthread_rwlock_unlock(&listing);
    return status;
}

static xfer_status check_desc(const xfer_memory_desc *desc)
{
    if (!desc)
        return XF_NULL(desc);
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    if (!desc->ptr && desc->bytes)
        return XF_FAIL(XFER_ERROR_INVALID, "the pointer is NULL, for %zu bytes", desc->bytes);
    if (desc->bytes > PTRDIFF_MAX || desc->bytes > UINTPTR_MAX - (uintptr_t)desc->ptr)
        return XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p overflow the address space",
                       desc->bytes, desc->ptr);
    return xf_check_process();
}

xfer_status xf_memory_desc_open(const xfer_memory_desc *desc, xfer_device **out)
{
    XF_TRY(check_desc(desc));
    return xf_device_use(desc->device, out);
}

xfer_status xfer_pin(const xfer_memory_desc *desc)
{
    xfer_device *device = NULL;
    xf_claim *claim = NULL;
    XF_TRY(XF_PUBLIC(xf_memory_desc_open(desc, &device)));
    xfer_status status = desc->bytes ? take(device, desc, false, &claim) : XFER_OK;
    xf_device_unref(device);
    return XF_PUBLIC(status);
}

/* Gives the device of a pin that is the last of its kind, with a reference, and else NULL. */
static xfer_status device_to_wait_for(const xfer_memory_desc *desc, xfer_device **out)
{
    size_t count = 0;
    const xf_claim *pin = find_pin(desc, &count);
    if (!pin)
        return not_pinned(desc);
    *out = count == 1 ? pin->device : NULL;
    if (*out)
        xf_device_ref(*out);
    return XFER_OK;
}

static xfer_status unpin(const xfer_memory_desc *desc)
{
    XF_TRY(check_desc(desc));
    if (!desc->bytes)
        return XFER_OK;
    xfer_device *device = NULL;
    size_t count = 0;
    pthread_mutex_lock(&changing);
    xfer_status status = device_to_wait_for(desc, &device);
    if (device)
        status = wait_unlocked(device);
    /* Another thread may have taken it during the wait. */
    xf_claim *pin = status == XFER_OK ? find_pin(desc, &count) : NULL;
    if (pin) {
        list_claim(pin, false);
        finish_removal(pin);
    } else {
        status = status == XFER_OK ? not_pinned(desc) : status;
        pthread_mutex_unlock(&changing);
    }
    if (device)
        xf_device_unref(device);
    return status;
}

xfer_status xfer_unpin(const xfer_memory_desc *desc)
{
    return XF_PUBLIC(unpin(desc));
}

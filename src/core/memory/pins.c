#include "core/memory/pins.h"

#include "core/memory/registrations.h"
#include "core/memory/returns.h"
#include "core/os/protection.h"

/* For the claims and the registrations. It is held across driver calls, so copies never take it. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static xf_link claims = {&claims, &claims};

/* Taken as well, and briefly, to change `claims`. */
static pthread_rwlock_t listing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

atomic_size_t xf_read_only_pin_count;

/* From here to end_change(), everything runs under `changing`. */

static void list_claim(xf_claim *claim, bool listed)
{
    pthread_rwlock_wrlock(&listing);
    if (listed)
        xf_list_append(&claims, &claim->link);
    else
        xf_list_remove(&claim->link);
    if (claim->read_only)
        atomic_fetch_add(&xf_read_only_pin_count, listed ? 1 : SIZE_MAX);
    pthread_rwlock_unlock(&listing);
}

/* The work may need another thread to pin something first, so the wait is outside the lock. */
static xfer_status wait_unlocked(xfer_device *device)
{
    pthread_mutex_unlock(&changing);
    xfer_status status = xf_wait_for_all_work(device);
    pthread_mutex_lock(&changing);
    return status;
}

static xfer_status wait_if_outdated(const xf_claim *claim, const xf_claim *come)
{
    bool outdated =
        xf_device_locks(claim->device) && xf_registrations_outdated(&claims, claim->range, come);
    return outdated ? wait_unlocked(claim->device) : XFER_OK;
}

static xfer_status check_not_wrapped(const xf_claim *wanted)
{
    XF_EACH_CLAIM (claim, claims) {
        if (claim->wrapped && claim->device == wanted->device &&
            xf_range_meets(claim->range, wanted->range))
            return XF_FAIL(XFER_ERROR_BUSY,
                           "%zu bytes at %p are already wrapped: take a view of that buffer",
                           claim->range.bytes, (void *)claim->range.start);
    }
    return XFER_OK;
}

static xfer_status add(xf_claim *claim, xf_link *ended)
{
    XF_TRY(wait_if_outdated(claim, claim));
    XF_TRY(claim->wrapped ? check_not_wrapped(claim) : XFER_OK);
    list_claim(claim, true);
    if (!xf_device_locks(claim->device))
        return XFER_OK;
    xf_range area = claim->range;
    xfer_status status = xf_registrations_grow(&claims, claim, &area, ended);
    if (status != XFER_OK) {
        list_claim(claim, false);
        xf_registrations_shrink(&claims, area, ended);
    }
    return status;
}

static xf_claim *find_pin(const xfer_memory_desc *desc, size_t *count)
{
    xf_claim *found = NULL;
    *count = 0;
    XF_EACH_CLAIM (claim, claims) {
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
    XF_EACH_CLAIM (claim, claims) {
        if (!claim->wrapped &&
            xf_range_meets(claim->range, (xf_range){(uintptr_t)desc->ptr, desc->bytes}))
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
    XF_EACH_CLAIM (item, *ended)
        xf_claim_free(item);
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
    if ((!wrapped || xf_device_locks(device)) &&
        device->caps.source[XFER_PINNED] == XF_SOURCE_DRIVER)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "%s cannot lock memory in place: copy it as it is, or allocate XFER_PINNED",
                       device->caps.info.name);
    XF_TRY(check_memory(device, desc));
    xf_claim *claim = NULL;
    xf_range range = {(uintptr_t)desc->ptr, desc->bytes};
    XF_TRY(xf_claim_new((xf_claim){{0}, device, range, desc->read_only, wrapped}, &claim));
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
    xf_registrations_shrink(&claims, claim->range, &ended);
    xf_list_append(&ended, &claim->link);
    end_change(&ended);
}

void xf_claim_drop(xf_claim *claim)
{
    pthread_mutex_lock(&changing);
    list_claim(claim, false);
    (void)wait_if_outdated(claim, NULL);
    finish_removal(claim);
}

xfer_status xf_pins_allow_write(xf_range span)
{
    xfer_status status = XFER_OK;
    pthread_rwlock_rdlock(&listing);
    XF_EACH_CLAIM (claim, claims) {
        if (claim->read_only && xf_range_meets(claim->range, span))
            status =
                XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p are %s read-only", claim->range.bytes,
                        (void *)claim->range.start, claim->wrapped ? "wrapped" : "pinned");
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

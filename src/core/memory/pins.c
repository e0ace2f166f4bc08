#include "core/memory/pins.h"

#include "core/copy/operand.h"
#include "core/memory/registrations.h"
#include "core/memory/returns.h"
#include "core/os/protection.h"

#include <stdlib.h>

/* For the claims and the registrations. It is held across driver calls, so copies never take it. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static xf_link claims = {&claims, &claims};

/* Taken as well, and briefly, to change `claims`. */
static pthread_rwlock_t listing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

atomic_size_t xf_read_only_pin_count;

/* From here to remove_and_unlock(), everything runs under `changing`. */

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

/* That is what realloc() without an unpin looks like, and the old pin's pages may have gone. */
static xfer_status check_not_grown(const xf_claim *wanted)
{
    size_t longest = 0;
    XF_EACH_CLAIM (claim, claims) {
        if (!claim->wrapped && !claim->leaving && claim->range.start == wanted->range.start)
            longest = xf_max(longest, claim->range.bytes);
    }
    if (longest && longest < wanted->range.bytes)
        return XF_FAIL(XFER_ERROR_BUSY,
                       "a shorter pin, of %zu bytes at %p, is still there: unpin it first", longest,
                       (void *)wanted->range.start);
    return XFER_OK;
}

static xfer_status make_room(const xf_claim *claim)
{
    XF_TRY(claim->wrapped ? check_not_wrapped(claim) : check_not_grown(claim));
    return xf_device_locks(claim->device) ? xf_registrations_cover(claim) : XFER_OK;
}

/* A NULL device matches any. */
static xf_claim *find_pin(const xfer_memory_desc *desc, const xfer_device *device)
{
    XF_EACH_CLAIM (claim, claims) {
        if (!claim->wrapped && !claim->leaving && claim->range.start == (uintptr_t)desc->ptr &&
            claim->range.bytes == desc->bytes && claim->read_only == desc->read_only &&
            (!device || device == claim->device))
            return claim;
    }
    return NULL;
}

static xfer_status not_pinned(const xfer_memory_desc *desc)
{
    XF_EACH_CLAIM (claim, claims) {
        if (!claim->wrapped && !claim->leaving &&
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

static void remove_and_unlock(xf_claim *claim, bool listed)
{
    xf_link ended = {&ended, &ended};
    if (listed)
        list_claim(claim, false);
    xf_registrations_prune(&claims, claim->range, &ended);
    pthread_mutex_unlock(&changing);
    XF_EACH_CLAIM (registration, ended)
        xf_claim_free(registration);
    xf_claim_free(claim);
}

static xfer_status check_memory(const xfer_memory_desc *desc)
{
    xfer_view view = xfer_view_bytes(desc->ptr, desc->bytes);
    xf_operand found;
    XF_TRY(xf_operand_of(&view, &found));
    if (found.on_device)
        return xf_not_host_memory((uintptr_t)desc->ptr);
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
    XF_TRY(check_memory(desc));
    xf_claim *claim = NULL;
    xf_range range = {(uintptr_t)desc->ptr, desc->bytes};
    XF_TRY(
        xf_claim_new((xf_claim){{0}, device, range, desc->read_only, .wrapped = wrapped}, &claim));
    pthread_mutex_lock(&changing);
    xfer_status status = make_room(claim);
    if (status != XFER_OK) {
        remove_and_unlock(claim, false);
        return status;
    }
    list_claim(claim, true);
    pthread_mutex_unlock(&changing);
    *out = claim;
    return XFER_OK;
}

xfer_status xf_claim_take(xfer_device *device, const xfer_memory_desc *desc, xf_claim **out)
{
    return take(device, desc, true, out);
}

static void drop_later(void *claim)
{
    xf_claim_drop(claim);
}

void xf_claim_drop(xf_claim *claim)
{
    xfer_device *device = claim->device;
    bool capturing = xf_device_locks(device) && xf_wait_for_all_work(device) != XFER_OK;
    /* Work that could not be waited for may still need the registration. */
    xf_return *due = capturing ? malloc(sizeof *due) : NULL;
    if (due) {
        *due = (xf_return){{0}, drop_later, claim, {xf_clock_tick(), .exposed = true}};
        xf_return_when_unused(device, due);
        return;
    }
    pthread_mutex_lock(&changing);
    remove_and_unlock(claim, true);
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

static xfer_status pin_range(const xfer_memory_desc *desc)
{
    xfer_device *device = NULL;
    xf_claim *claim = NULL;
    XF_TRY(xf_memory_desc_open(desc, &device));
    xfer_status status = desc->bytes ? take(device, desc, false, &claim) : XFER_OK;
    xf_device_unref(device);
    return status;
}

xfer_status xfer_pin(const xfer_memory_desc *desc)
{
    return XF_PUBLIC(pin_range(desc));
}

static xfer_status unpin(const xfer_memory_desc *desc)
{
    XF_TRY(check_desc(desc));
    if (!desc->bytes)
        return XFER_OK;
    pthread_mutex_lock(&changing);
    xf_claim *pin = find_pin(desc, desc->device);
    xfer_status status = pin ? XFER_OK : not_pinned(desc);
    if (pin) {
        pin->leaving = true;
        /* A twin that stays will wait in its turn. One that is leaving began its wait too early. */
        if (!find_pin(desc, pin->device)) {
            /* The work may need another thread to pin something first. */
            pthread_mutex_unlock(&changing);
            status = xf_wait_for_all_work(pin->device);
            pthread_mutex_lock(&changing);
            pin->leaving = status == XFER_OK;
        }
    }
    if (status == XFER_OK)
        remove_and_unlock(pin, true);
    else
        pthread_mutex_unlock(&changing);
    return status;
}

xfer_status xfer_unpin(const xfer_memory_desc *desc)
{
    return XF_PUBLIC(unpin(desc));
}

#include "core/error.h"

#include "core/util.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local xf_error last, before_the_call;

static void replace(const xf_error *fresh)
{
    if (xf_me.depth && !xf_me.replaced) {
        before_the_call = last;
        xf_me.replaced = true;
    }
    last = *fresh;
}

void xf_error_take_back(void)
{
    last = before_the_call;
}

void xf_error_set(const char *format, ...)
{
    xf_error fresh = {0}; /* An argument may be the present message. */
    va_list args;
    va_start(args, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start is just above. */
    (void)vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    replace(&fresh);
}

void xf_error_prefix(const char *context)
{
    xf_error_set("%s: %s", context, last.text);
}

void xf_error_save(xf_error *out, xfer_status status)
{
    *out = last;
    out->status = status;
}

xfer_status xf_error_restore(const xf_error *saved)
{
    replace(saved);
    return saved->status;
}

xfer_status xf_check_reserved(const uint64_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fields[i])
            return XF_FAIL(XFER_ERROR_INVALID,
                           "desc.reserved[%zu] is not zero: zero the desc before filling it in", i);
    return XFER_OK;
}

const char *xfer_last_error(void)
{
    return last.text;
}

const char *xfer_status_name(xfer_status status)
{
#define NAME(value) [value] = #value
    static const char *const names[] = {
        NAME(XFER_OK),
        NAME(XFER_ERROR_INVALID),
        NAME(XFER_ERROR_TOO_LARGE),
        NAME(XFER_ERROR_OUT_OF_MEMORY),
        NAME(XFER_ERROR_NO_DEVICE),
        NAME(XFER_ERROR_UNSUPPORTED),
        NAME(XFER_ERROR_BUSY),
        NAME(XFER_ERROR_DRIVER),
    };
#undef NAME
    return (size_t)status < XF_COUNT(names) ? names[status] : "unknown";
}

const char *xfer_kind_name(xfer_kind kind)
{
    static const char *const names[] = {"auto", "pageable", "pinned", "zero-copy", "device"};
    return (size_t)kind < XF_COUNT(names) ? names[kind] : "unknown";
}

/* The thread's error message. Inner code states the cause; the public function adds its name. */
#ifndef XF_ERROR_H
#define XF_ERROR_H

#include "core/trace/scope.h"

#include <xfer/base.h>

typedef struct {
    xfer_status status;
    char text[512];
} xf_error;

/* Replaces the message. */
void xf_error_set(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Puts "context: " before the message. */
void xf_error_prefix(const char *context);

/* Keeps a failure across clean-up that may fail too, or for another thread to report. */
void xf_error_save(xf_error *out, xfer_status status);
xfer_status xf_error_restore(const xf_error *saved);

/* Undoes what the outermost call did to the message, if `xf_me.replaced`. */
void xf_error_take_back(void);

/* Refuses a desc whose reserved fields are not zero: it was made for a later libxfer. */
xfer_status xf_check_reserved(const uint64_t *fields, size_t count);

static inline xfer_status xf_within(const char *context, xfer_status status)
{
    if (status != XFER_OK)
        xf_error_prefix(context);
    return status;
}

static inline xfer_status xf_leave_public(const char *function, xfer_status status)
{
    (void)xf_within(function, status);
    xf_scope_leave(status != XFER_OK);
    return status;
}

static inline xfer_status xf_first_failure(xfer_status first, xfer_status second)
{
    return first != XFER_OK ? first : second;
}

#define XF_FAIL(status, ...) (xf_error_set(__VA_ARGS__), (xfer_status)(status))
#define XF_NO_MEMORY() XF_FAIL(XFER_ERROR_OUT_OF_MEMORY, "out of host memory for bookkeeping")
#define XF_NULL(argument) XF_FAIL(XFER_ERROR_INVALID, "%s is NULL", #argument)

/* What a public function returns. Working it out must end with no lock held. */
#define XF_PUBLIC(status) (xf_scope_enter(), xf_leave_public(__func__, (status)))

#define XF_TRY(call)                                                                               \
    do {                                                                                           \
        xfer_status xf_tried = (call);                                                             \
        if (xf_tried != XFER_OK)                                                                   \
            return xf_tried;                                                                       \
    } while (0)

#endif

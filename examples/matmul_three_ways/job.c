#include "job.h"

#include "leases.h"
#include "report.h"

#include <string.h>

static unsigned order(const job *j)
{
    return j->trial->begun % 2;
}

void make_input(const job *j, int which, float *out)
{
    phase timed = enter_phase(j->trial, UNTIMED);
    memcpy(out, j->matrices->factors[which == A ? order(j) : !order(j)], j->bytes);
    enter_phase(j->trial, timed);
}

/* In a trace, the span has the name of the way. */
static bool launch(const job *j, const xfer_lease leases[MATRICES])
{
    xfer_span *span;
    bool ok = xfer_ok(xfer_span_begin(j->queue, j->trial->name, &span)) &&
              j->backend->launch(j->queue, leases, j->matrices->size);
    xfer_span_destroy(span);
    return ok;
}

/* An application would acquire, launch and release. The waits time the kernel apart. */
bool multiply(const job *j, xfer_buffer *const buffers[MATRICES])
{
    xfer_lease leases[MATRICES];
    if (!acquire_arguments(j->queue, buffers, leases, MATRICES))
        return false;
    bool ok = enter_phase_after(j->trial, j->queue, IN_KERNEL) && launch(j, leases) &&
              enter_phase_after(j->trial, j->queue, COPY_OUT);
    return release_arguments(leases, MATRICES) && ok;
}

bool use_product(const job *j, const float *product)
{
    phase timed = enter_phase(j->trial, UNTIMED);
    bool ok = matrices_check(j->matrices, order(j), product, j->trial->name);
    enter_phase(j->trial, timed);
    return ok;
}

#include "session.h"

#include "machine.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>

static const baseline *const baselines[] = {
#if XFER_HAVE_CUDA
    [XFER_BACKEND_CUDA] = &baseline_cuda,
#endif
#if XFER_HAVE_OPENCL
    [XFER_BACKEND_OPENCL] = &baseline_opencl,
#endif
    [XFER_BACKEND_HOST] = &baseline_host,
};

const baseline *session_baseline_of(const xfer_device_info *device)
{
    if (!baselines[device->backend])
        problem_set(BENCH_FAILED, "this command was built without the driver of %s", device->name);
    return baselines[device->backend];
}

static bool start(bench_session *session)
{
    xfer_device_info *info = &session->machine.device;
    if (!succeeded(xfer_device_open(session->options.device, &session->device)) ||
        !succeeded(xfer_device_get_info(session->device, info)) ||
        !succeeded(xfer_device_warm_up(session->device, NULL)) ||
        !succeeded(xfer_queue_create(session->device, &session->queue)) ||
        !succeeded(xfer_queue_create(session->device, &session->private_queue)))
        return false;

    session->driver = session_baseline_of(info);
    return session->driver && session->driver->open(session->device, session->queue);
}

bench_session *bench_open(const bench_options *options)
{
    problem_clear();
    bench_session *session = checked_calloc(1, sizeof *session);
    if (!session)
        return NULL;
    session->options = *options;
    session->pinned_rate = (bench_pinned_rate){.up = NAN, .down = NAN};
    machine_describe(&session->machine);
    if (start(session))
        return session;
    bench_close(session);
    return NULL;
}

void bench_close(bench_session *session)
{
    arena_release_all(session);
    if (session->driver)
        session->driver->close();
    xfer_queue_destroy(session->private_queue);
    xfer_queue_destroy(session->queue);
    xfer_device_close(session->device);
    free(session->shapes);
    free(session->choices.shapes);
    free(session);
}

const bench_machine *bench_machine_of(const bench_session *session)
{
    return &session->machine;
}

bench_pinned_rate bench_pinned_rate_of(const bench_session *session)
{
    return session->pinned_rate;
}

bool session_can_hold(const bench_session *session, bool zero_copy, size_t bytes)
{
    const xfer_device_info *device = &session->machine.device;
    if (zero_copy && !(device->features & XFER_FEATURE_ZERO_COPY))
        problem_set(BENCH_NOT_RUN, "the device has no zero-copy memory");
    if (bytes > device->max_buffer_bytes)
        problem_set(BENCH_NOT_RUN, "larger than the device's largest buffer");
    return problem_none();
}

double session_used_bytes(const bench_session *session)
{
    return session->driver->used_bytes ? session->driver->used_bytes() : NAN;
}

raw_memory session_leased_memory(const bench_session *session, const xfer_lease *lease)
{
    if (session->machine.device.backend == XFER_BACKEND_HOST)
        return (raw_memory){.kind = XFER_DEVICE, .host = lease->ptr};
    if (lease->ptr)
        return (raw_memory){.kind = XFER_DEVICE, .handle = lease->ptr};
    return (raw_memory){.kind = XFER_DEVICE, .handle = lease->handle, .offset = lease->offset};
}

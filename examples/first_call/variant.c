#include "variant.h"

#include "clock.h"
#include "device.h"
#include "trial.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const backend *backend_of(const xfer_device_info *info)
{
    static const backend *const backends[] = BACKENDS(NULL);
    return backends[info->backend];
}

/* ---- In the fresh process ---- */

/* The memory is reserved too, so that the first allocation finds it in the pool. */
static bool warm_up(experiment *e, xfer_device **device)
{
    bool opened = e->info.name[0] ? xfer_ok(xfer_device_open(e->info.name, device))
                                  : open_device(e->device_name, device, &e->info);
    return opened && (backend_of(&e->info) || refuse_device(&e->info)) &&
           xfer_ok(xfer_device_warm_up(*device, &(xfer_warm_up_desc){.device_bytes = e->bytes}));
}

static bool allocate_and_free(const experiment *e, xfer_device *device)
{
    if (!device)
        return backend_of(&e->info)->allocate_and_free(e->bytes);
    xfer_buffer *buffer;
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .bytes = e->bytes, .device = device};
    bool ok = xfer_ok(xfer_buffer_create(&desc, &buffer));
    xfer_free(buffer);
    return ok;
}

static bool time_allocation(const experiment *e, xfer_device *device, double *by_events,
                            double *by_clock)
{
    const backend *driver = backend_of(&e->info);
    if (!driver->start_events())
        return false;
    double start = now();
    bool ok = allocate_and_free(e, device);
    *by_clock = now() - start;
    return ok && driver->stop_events(by_events);
}

static bool time_allocations(const experiment *e, xfer_device *device, figures *out)
{
    double later[WARM_UP_ROUNDS + DEFAULT_ROUNDS], by_events;
    if (!time_allocation(e, device, &out->first_by_events, &out->first_by_clock))
        return false;
    for (int i = 0; i < WARM_UP_ROUNDS + DEFAULT_ROUNDS; i++)
        if (!time_allocation(e, device, &by_events, &later[i]))
            return false;
    out->later_by_clock = median_of_rounds(later, DEFAULT_ROUNDS);
    return true;
}

static void idle(double seconds)
{
    long long ns = (long long)(1e9 * seconds), second = 1000000000;
    nanosleep(&(struct timespec){ns / second, ns % second}, NULL);
}

static bool measure(experiment *e, variant v, figures *out)
{
    xfer_device *device = NULL;
    double start = now();
    if (v.first == LIBXFER_WARM_UP && !warm_up(e, &device)) {
        xfer_device_close(device);
        return false;
    }
    const backend *driver = backend_of(&e->info);
    driver->choose(&e->info, device);
    bool ok = v.first != DRIVER_START || driver->start();
    out->preparing = now() - start;
    ok = ok && (!device || xfer_ok(xfer_get_stats(device, &out->stats)));

    if (ok && v.idles)
        idle(e->idle_seconds);
    start = now();
    ok = ok && driver->make_events();
    out->making_events = now() - start;

    ok = ok && time_allocations(e, device, out);
    driver->close();
    xfer_device_close(device);
    return ok;
}

/* ---- In the parent ---- */

static bool succeeds(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return FAIL("cannot run a fresh process: %s", strerror(errno));
    if (WIFSIGNALED(status))
        return FAIL("a fresh process died: %s", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == EXIT_SUCCESS;
}

bool run_variant(experiment *e, variant v, figures *out)
{
    struct {
        xfer_device_info info;
        figures found;
    } *reply = mmap(NULL, sizeof *reply, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (reply == MAP_FAILED)
        return FAIL("mmap: %s", strerror(errno));

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        *out = (figures){0};
        bool measured = measure(e, v, out);
        reply->info = e->info;
        reply->found = *out;
        exit(measured ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    bool ok = succeeds(child);
    e->info = reply->info;
    *out = reply->found;
    munmap(reply, sizeof *reply);
    return ok;
}

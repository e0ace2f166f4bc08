/* Pageable copies while other processes want every core. A worker that loses its core stalls a few
 * copies for a long time, which a median of single copies would hide. So a sample is the mean over
 * a stretch of many time slices. */
#include "families.h"
#include "machine.h"
#include "problem.h"
#include "transfer.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAMPLE_SECONDS 0.04
#define SETTLE_SECONDS 0.05 /* For the scheduler to spread the processes over the cores. */

typedef struct {
    bench_session *session;
    const bench_case *which;
    const arena *dst[OWNER_COUNT], *src[OWNER_COUNT];
} stretch;

static void copy_once(const stretch *s, side who)
{
    const baseline *driver = s->session->driver;
    size_t bytes = s->which->bytes;
    if (who == SIDE_DRIVER_ALT) {
        driver->copy(s->dst[OWNER_DRIVER]->raw, s->src[OWNER_DRIVER]->raw, bytes);
    } else if (who == SIDE_DRIVER) {
        driver->copy_async(s->dst[OWNER_DRIVER]->raw, s->src[OWNER_DRIVER]->raw, bytes);
        driver->wait();
    } else {
        xfer_view dst = arena_view(s->dst[OWNER_XFER], 0, bytes);
        xfer_view src = arena_view(s->src[OWNER_XFER], 0, bytes);
        if (s->which->style == BENCH_BLOCKING)
            succeeded(xfer_copy(dst, src));
        else if (succeeded(xfer_copy_async(s->session->queue, dst, src)))
            succeeded(xfer_queue_wait(s->session->queue));
    }
}

static void copy_for_a_while(void *context, side who, double *seconds)
{
    const stretch *s = context;
    arena_owner owner = who == SIDE_XFER ? OWNER_XFER : OWNER_DRIVER;
    pattern data = pattern_fresh();
    arena_write(s->session, s->src[owner], 0, s->which->bytes, data);
    double start = machine_now(), elapsed;
    unsigned copies = 0;
    do {
        copy_once(s, who);
        copies++;
    } while ((elapsed = machine_now() - start) < SAMPLE_SECONDS && problem_none());
    *seconds = elapsed / copies;
    arena_check(s->session, s->dst[owner], 0, s->which->bytes, data, owner);
}

/* Returns how many started. Each spins for as long as this process lives. */
static size_t start_hogs(pid_t *hogs, size_t count)
{
    char *arguments[] = {"sh", "-c", "exec 2>&-; while kill -0 $PPID; do :; done", NULL};
    for (size_t i = 0; i < count; i++) {
        int error = posix_spawn(&hogs[i], "/bin/sh", NULL, NULL, arguments, (char *[]){NULL});
        if (error) {
            problem_set(BENCH_NOT_RUN, "cannot start /bin/sh: %s", strerror(error));
            return i;
        }
    }
    machine_sleep(SETTLE_SECONDS);
    return count;
}

static void stop_hogs(const pid_t *hogs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        kill(hogs[i], SIGKILL);
    for (size_t i = 0; i < count; i++)
        waitpid(hogs[i], NULL, 0);
}

void run_busy_cores(bench_session *session, const bench_case *which, bench_result *out)
{
    double link = transfer_link_rate(session, which);
    stretch s = {.session = session, .which = which};
    for (arena_owner owner = 0; owner < OWNER_COUNT; owner++) {
        s.src[owner] = arena_get(session, owner, which->src, false, which->bytes);
        s.dst[owner] = arena_get(session, owner, which->dst, false, which->bytes);
    }
    measure_plan plan = {.block = copy_for_a_while,
                         .context = &s,
                         .first = SIDE_XFER,
                         .last = which->style == BENCH_BLOCKING ? SIDE_DRIVER_ALT : SIDE_DRIVER,
                         .repeats = 1,
                         .min_rounds = 5,
                         .one_driver_way = which->style == BENCH_BLOCKING};
    pid_t *hogs = checked_calloc(session->machine.cores, sizeof *hogs);
    size_t started = problem_none() ? start_hogs(hogs, session->machine.cores) : 0;
    measurement found;
    xfer_stats before, after;
    if (problem_none() && succeeded(xfer_get_stats(session->device, &before)) &&
        measure(&plan, session->options.seconds, &found) &&
        succeeded(xfer_get_stats(session->device, &after))) {
        transfer_record(which, &found, link, out);
        transfer_name_route(transfer_routes(&before, &after), out->route);
    }
    stop_hogs(hogs, started);
    free(hogs);
}

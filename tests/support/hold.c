#include "hold.h"

#include "fixture.h"
#include "process.h"

#include <stdatomic.h>

/* Long enough for a call that does not wait to show it. */
enum { MOMENT_MS = 10 };

/* Relaxed, so that ThreadSanitizer does not take a release for an ordering that libxfer made. */
static _Atomic uint64_t deadline;
static atomic_uintptr_t serial;
static bool watched;

static void set_deadline(uint64_t time)
{
    atomic_store_explicit(&deadline, time, memory_order_relaxed);
}

bool hold_is_over(void)
{
    return now_ms() >= atomic_load_explicit(&deadline, memory_order_relaxed);
}

static void wait_for_release(void *mine)
{
    while (!hold_is_over() &&
           (uintptr_t)mine == atomic_load_explicit(&serial, memory_order_relaxed))
        sleep_us(200);
}

void hold_stream(void *stream)
{
    uintptr_t mine = atomic_fetch_add_explicit(&serial, 1, memory_order_relaxed) + 1;
    set_deadline(now_ms() + PATIENCE_MS);
    watched = true;
    fixture.app->call_on_host(stream, wait_for_release, (void *)mine);
}

void hold_queue(xfer_queue *queue)
{
    hold_stream(fixture.app->stream_of(queue));
}

static void release_at(uint64_t time)
{
    bool expired = watched && hold_is_over();
    watched = false;
    if (!hold_is_over())
        set_deadline(time);
    if (expired)
        fail_test("a call waited for the held stream until the watchdog ended the hold");
}

void hold_release_in(unsigned milliseconds)
{
    release_at(now_ms() + milliseconds);
}

void hold_release_soon(void)
{
    hold_release_in(MOMENT_MS);
}

void hold_release(void)
{
    release_at(0);
}

void hold_abandon(void)
{
    watched = false;
    set_deadline(0);
}

#include "core/staging/workers.h"

#include "core/os/os.h"
#include "core/staging/contention.h"
#include "core/trace/call.h"

/* A device cannot wake a thread, so worker 0 keeps looking at feeds that wait for a stream. Its
 * naps grow with the wait, which keeps both the delay and the CPU's share to a few percent. */
#define NAP_FRACTION 32
#define MAX_NAP (500 * XF_US)

#define SHORT_LINGER (50 * XF_US)
#define LONG_GAPS 3        /* In a row, after which lingering is taken to be in vain. */
#define PIECES_PER_LOOK 64 /* At the clock, by a worker that is never idle. */

typedef struct {
    _Alignas(XF_CACHE_LINE) _Atomic uint32_t alarm;
    pthread_t thread;
} worker;

static worker workers[XF_MAX_WORKERS];
static xf_feed *feeds[XF_MAX_FEEDS];
static atomic_uint feed_count;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static xf_cpus home; /* These two are under `starting`. */
static size_t least_home_cpus;
static atomic_bool insisting;

static struct {
    _Alignas(XF_CACHE_LINE) _Atomic uint64_t wanted; /* Feeds, as a mask. */
    atomic_size_t demand;      /* The sum of their helpers: workers below this serve. */
    _Atomic uint64_t requests; /* Counts calls for help. */
    _Atomic uint64_t asleep;   /* Workers, as a mask. */
    atomic_size_t started;
    atomic_bool stopping;
    _Atomic uint64_t withdrawn_at; /* When a feed last was. */
    atomic_size_t long_gaps;       /* The latest calls for help that came too late for a linger. */
} crew;

static void ring_alarm(size_t index)
{
    atomic_fetch_add(&workers[index].alarm, 1);
    xf_os_wake(&workers[index].alarm);
}

/* Wakes those that are wanted. A thread takes far longer to wake than the system call does, so
 * having the woken pass it on would be slower. */
static void recruit(void)
{
    size_t demand = atomic_load(&crew.demand);
    uint64_t wanted = demand >= XF_MAX_WORKERS ? UINT64_MAX : xf_bit(demand) - 1;
    for (uint64_t sleepers; (sleepers = atomic_load(&crew.asleep) & wanted);) {
        unsigned index = xf_lowest_bit(sleepers);
        if (atomic_fetch_and(&crew.asleep, ~xf_bit(index)) & xf_bit(index))
            ring_alarm(index);
        wanted &= ~xf_bit(index);
    }
}

/* Two additions, not a compare-and-swap loop: a dozen threads arrive here at the same moment. */
static bool serve(xf_feed *feed, bool recruits)
{
    if (atomic_load(&feed->available) <= 0)
        return false;
    if (recruits)
        recruit(); /* Before taking a piece, which would otherwise wait for the system calls. */
    if (atomic_fetch_sub(&feed->available, 1) <= 0) {
        atomic_fetch_add(&feed->available, 1);
        return false;
    }
    feed->run(feed, atomic_fetch_add(&feed->next, 1));
    return true;
}

bool xf_feed_help(xf_feed *feed)
{
    return serve(feed, false);
}

void xf_feed_offer(xf_feed *feed, uint64_t limit)
{
    if (limit > feed->offered) {
        int64_t more = (int64_t)(limit - feed->offered);
        feed->offered = limit;
        atomic_fetch_add(&feed->available, more);
    }
}

static bool serve_all(size_t index)
{
    bool worked = false;
    uint64_t left = index < atomic_load(&crew.demand) ? atomic_load(&crew.wanted) : 0;
    for (; left; left &= left - 1) {
        xf_feed *feed = feeds[xf_lowest_bit(left)];
        if (index == 0 && atomic_load(&feed->watched))
            feed->poll(feed);
        worked |= serve(feed, true);
    }
    return worked;
}

/* A request is counted before its maker looks for sleepers, and a sleeper is marked before it
 * looks at the count, so one of them sees the other. */
static void rest(size_t index, uint64_t requests, uint64_t idle)
{
    worker *self = &workers[index];
    uint32_t alarm = atomic_load(&self->alarm);
    atomic_fetch_or(&crew.asleep, xf_bit(index));
    bool watching = index == 0 && atomic_load(&crew.wanted);
    if (atomic_load(&crew.requests) == requests && !atomic_load(&crew.stopping))
        xf_os_wait(&self->alarm, alarm, watching ? xf_min(idle / NAP_FRACTION, MAX_NAP) : 0);
    atomic_fetch_and(&crew.asleep, ~xf_bit(index));
}

/* A worker that is preempted with a piece in hand holds up the whole copy, so on a contended core
 * it does better to stay away. It is not marked asleep, so only a stop wakes it. */
static void give_way(size_t index, xf_contention *contention, uint64_t now)
{
    if (atomic_load(&insisting)) {
        contention->start = now;
        return;
    }
    uint64_t retreat = xf_contention_judge(contention, index, now, xf_os_thread_usage());
    uint32_t alarm = atomic_load(&workers[index].alarm);
    if (retreat && !atomic_load(&crew.stopping)) {
        xf_os_wait(&workers[index].alarm, alarm, retreat);
        contention->start = xf_os_now();
    }
}

static uint64_t linger(void)
{
    return atomic_load(&crew.long_gaps) >= LONG_GAPS && !xf_workers_wanted() ? SHORT_LINGER
                                                                             : XF_LINGER;
}

static void *work(void *argument)
{
    size_t index = (size_t)((worker *)argument - workers);
    uint64_t seen = 0;
    uint64_t idle_since = 0;
    unsigned turns = 0;
    unsigned pieces = 0;
    xf_contention contention = {.start = xf_os_now()};
    xf_stint stint = {0};
    xf_os_thread_settle();
    while (!atomic_load(&crew.stopping)) {
        uint64_t requests = atomic_load(&crew.requests);
        if (requests != seen && index < atomic_load(&crew.demand))
            idle_since = 0;
        seen = requests;
        uint64_t since = xf_tracing(XF_FOR_FILE) ? xf_os_now() : 0;
        bool worked = serve_all(index);
        if (since)
            xf_stint_note(&stint, since, worked);
        if (worked) {
            idle_since = 0;
            if (++pieces % PIECES_PER_LOOK)
                continue;
        }
        uint64_t now = xf_os_now();
        if (xf_contention_due(&contention, now)) {
            give_way(index, &contention, now);
            continue;
        }
        if (worked) {
            /* Better here than by preemption, with a piece in hand. */
            xf_os_yield();
            continue;
        }
        idle_since = idle_since ? idle_since : now;
        if (now - idle_since < (now < contention.wary_until ? SHORT_LINGER : linger())) {
            xf_os_spin(&turns);
            continue;
        }
        uint32_t alarm = atomic_load(&workers[index].alarm);
        xf_stint_finish(&stint);
        rest(index, requests, now - idle_since);
        contention.start += xf_os_now() - now;
        if (alarm != atomic_load(&workers[index].alarm))
            idle_since = 0;
    }
    xf_stint_finish(&stint);
    return NULL;
}

void xf_feed_init(xf_feed *feed, void (*run)(xf_feed *, uint64_t), void (*poll)(xf_feed *))
{
    feed->run = run;
    feed->poll = poll;
    feed->slot = atomic_fetch_add(&feed_count, 1);
    feeds[feed->slot] = feed;
}

void xf_feed_want(xf_feed *feed, size_t helpers)
{
    if (!helpers && !feed->helpers)
        return;
    atomic_fetch_add(&crew.demand, helpers - feed->helpers);
    feed->helpers = helpers;
    if (!helpers) {
        atomic_store(&crew.withdrawn_at, xf_os_now());
        atomic_fetch_and(&crew.wanted, ~xf_bit(feed->slot));
        return;
    }
    bool long_gap = !atomic_fetch_or(&crew.wanted, xf_bit(feed->slot)) &&
                    xf_os_now() > atomic_load(&crew.withdrawn_at) + XF_LINGER;
    atomic_store(&crew.long_gaps, long_gap ? atomic_load(&crew.long_gaps) + 1 : 0);
    atomic_fetch_add(&crew.requests, 1);
    recruit();
}

bool xf_workers_wanted(void)
{
    return atomic_load(&crew.wanted) != 0;
}

/* Under `starting`. */
static void send_home(size_t index)
{
    xf_cpus cpus;
    (void)xf_os_narrow_cpus(&home, least_home_cpus, &cpus);
    xf_os_thread_set_cpus(workers[index].thread, &cpus);
}

void xf_workers_confine(const xf_cpus *cpus, size_t least)
{
    pthread_mutex_lock(&starting);
    bool moved = !CPU_EQUAL(cpus, &home) || least != least_home_cpus;
    home = *cpus;
    least_home_cpus = least;
    for (size_t i = 0; moved && i < atomic_load(&crew.started); i++)
        send_home(i);
    pthread_mutex_unlock(&starting);
}

bool xf_workers_cpus(xf_cpus *out)
{
    CPU_ZERO(out);
    pthread_mutex_lock(&starting);
    for (size_t i = 0; i < atomic_load(&crew.started); i++)
        xf_os_thread_add_cpus(workers[i].thread, out);
    pthread_mutex_unlock(&starting);
    return CPU_COUNT(out) > 0;
}

void xf_workers_insist(bool insist)
{
    atomic_store(&insisting, insist);
}

size_t xf_workers_start(size_t count)
{
    size_t started = atomic_load(&crew.started);
    if (started >= count)
        return started;
    pthread_mutex_lock(&starting);
    started = atomic_load(&crew.started);
    while (started < count &&
           xf_os_thread_start(&workers[started].thread, work, &workers[started])) {
        send_home(started);
        atomic_store(&crew.started, ++started);
    }
    pthread_mutex_unlock(&starting);
    return started;
}

void xf_workers_stop(void)
{
    pthread_mutex_lock(&starting);
    atomic_store(&crew.stopping, true);
    for (size_t i = 0; i < atomic_load(&crew.started); i++)
        ring_alarm(i);
    for (size_t i = atomic_exchange(&crew.started, 0); i--;)
        pthread_join(workers[i].thread, NULL);
    atomic_store(&crew.stopping, false);
    pthread_mutex_unlock(&starting);
}

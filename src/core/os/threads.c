/* Time, sleeping, threads and forks on Linux. */
#include "core/os/os.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND (1000 * XF_MS)
#define KEEN_WAIT (250 * XF_US) /* Longer than the link takes over a chunk. */

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t xf_os_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

xf_usage xf_os_thread_usage(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (xf_usage){read_clock(CLOCK_THREAD_CPUTIME_ID), (uint64_t)usage.ru_nivcsw};
}

void xf_os_sleep(uint64_t ns)
{
    struct timespec span = timespec_of(ns);
    nanosleep(&span, NULL);
}

void xf_os_yield(void)
{
    sched_yield();
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* "yield" takes no time on a core with one thread. */
#endif
}

void xf_os_spin(unsigned *turns)
{
    if (++*turns % 64 == 0)
        xf_os_yield();
    relax();
}

void xf_os_spin_keenly(uint64_t *since)
{
    uint64_t now = xf_os_now();
    *since = *since ? *since : now;
    if (now - *since > KEEN_WAIT)
        xf_os_yield();
    relax();
}

void xf_os_wait(_Atomic uint32_t *word, uint32_t value, uint64_t ns)
{
    struct timespec span = timespec_of(ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, ns ? &span : NULL, NULL, 0);
}

void xf_os_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

bool xf_os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* Faults stay deliverable: blocked, they would kill the process past its own handlers. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool xf_os_narrow_cpus(const xf_cpus *wanted, size_t least, xf_cpus *out)
{
    /* The main thread's, since the caller may be bound to one core. */
    CPU_ZERO(out);
    sched_getaffinity(getpid(), sizeof *out, out);
    xf_cpus both;
    CPU_AND(&both, out, wanted);
    if ((size_t)CPU_COUNT(&both) < xf_max(least, 1))
        return false;
    *out = both;
    return true;
}

void xf_os_thread_set_cpus(pthread_t thread, const xf_cpus *cpus)
{
    pthread_setaffinity_np(thread, sizeof *cpus, cpus);
}

void xf_os_thread_add_cpus(pthread_t thread, xf_cpus *sum)
{
    xf_cpus cpus;
    if (pthread_getaffinity_np(thread, sizeof cpus, &cpus) == 0)
        CPU_OR(sum, sum, &cpus);
}

void xf_os_thread_settle(void)
{
    prctl(PR_SET_NAME, "xfer-worker");
    prctl(PR_SET_TIMERSLACK, 1000UL); /* The default adds 50 us to every short sleep. */
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI's hook for thread_local destructors. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static void call(void *function)
{
    ((void (*)(void))function)();
}

bool xf_os_before_exit(void (*function)(void))
{
    static atomic_bool arranged;
    if (!atomic_load(&arranged) && syscall(SYS_gettid) == getpid()) {
        __cxa_thread_atexit_impl(call, (void *)function, &__dso_handle);
        (void)atexit(function); /* For an exit() on another thread. */
        atomic_store(&arranged, true);
    }
    return atomic_load(&arranged);
}

static atomic_bool forked;

static void note_fork(void)
{
    atomic_store(&forked, true);
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

void xf_os_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}

bool xf_os_forked(void)
{
    return atomic_load_explicit(&forked, memory_order_relaxed);
}

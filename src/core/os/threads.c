/* Time, sleeping, threads and forks on Linux. */
#include "core/os/os.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND (1000 * XF_MS)

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

uint64_t xf_os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void xf_os_sleep(uint64_t ns)
{
    struct timespec span = timespec_of(ns);
    nanosleep(&span, NULL);
}

void xf_os_spin(unsigned *turns)
{
    if (++*turns % 64 == 0)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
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

    /* The creator may be bound to one core, which its helpers should not inherit. */
    cpu_set_t cpus;
    if (started && sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0)
        pthread_setaffinity_np(*thread, sizeof cpus, &cpus);
    return started;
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

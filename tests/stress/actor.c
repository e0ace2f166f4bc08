#include "actor.h"

#include "process.h"

#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_EVERY_US = 20000, PROGRESS_EVERY_MS = 2000, LAST_WORDS = 400 };

typedef struct {
    _Alignas(64) _Atomic(const char *) role;
    _Atomic(const char *) doing;
    _Atomic uint64_t calls;
    uint64_t calls_seen, seen_at_ms; /* The watchdog's. */
    unsigned dice;
    size_t noted;
    char journal[32 * KIB];
} actor;

tally verified;

static actor actors[MAX_WORKERS + 2];
static _Thread_local actor *self;
static size_t run_seed;
static uint64_t patience_ms;
static pthread_t watchdog;
static atomic_bool watching;

void actor_begin(size_t number, const char *role, size_t phase)
{
    self = &actors[number];
    self->role = role;
    self->dice = (unsigned)((run_seed * 1000003 + phase * COUNT(actors) + number) * 2654435761);
}

/* Relaxed, so that the watchdog orders no threads and hides no race from ThreadSanitizer. */
void doing(const char *what)
{
    atomic_store_explicit(&self->doing, what, memory_order_relaxed);
    atomic_fetch_add_explicit(&self->calls, 1, memory_order_relaxed);
}

void note(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start is just above. */
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (self->noted + sizeof line + 8 > sizeof self->journal)
        forget_notes();
    self->noted += (size_t)snprintf(self->journal + self->noted, sizeof line + 8, "    %s\n", line);
}

void forget_notes(void)
{
    self->noted = 0;
}

static void print_steps(const actor *a, size_t most)
{
    size_t end = a->noted, start = end > most ? end - most : 0;
    printf("the latest steps of %s %td:\n%.*s", a->role, a - actors, (int)(end - start),
           a->journal + start);
}

static void print_calls(void)
{
    for (size_t i = 0; i < COUNT(actors); i++) {
        const char *what = actors[i].doing;
        if (what)
            printf("%s %zu, call %ju: %s\n", actors[i].role, i, (uintmax_t)actors[i].calls, what);
    }
}

/* The backtrace comes first, since printf() may not work any more. The alarm ends a deadlock. */
static void report_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        pause();
    alarm(2);
    void *frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, COUNT(frames)), STDOUT_FILENO);
    printf("CRASHED with signal %d at address %p, in %s %td\n", number, info->si_addr,
           self ? self->role : "a thread of libxfer's or the driver's", self ? self - actors : 0);
    print_calls();
    for (const actor *a = actors; a < actors + COUNT(actors); a++)
        if (a->noted)
            print_steps(a, a == self ? 4 * LAST_WORDS : LAST_WORDS);
    fflush(stdout);
    _exit(128 + number);
}

void watch_for_crashes(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT};
    const struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO};
    void *frame;
    backtrace(&frame, 1); /* Its first call loads a library. */
    for (size_t i = 0; i < COUNT(fatal) && !TEST_SANITIZED; i++)
        require(sigaction(fatal[i], &action, NULL) == 0);
}

void give_up(const char *format, ...)
{
    static pthread_mutex_t first_only = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_only);
    if (self)
        print_steps(self, SIZE_MAX);
    print_calls();
    printf("FAILED with XFER_TEST_SEED=%zu after %ju operations: ", run_seed,
           (uintmax_t)verified.operations);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start is just above. */
    vprintf(format, arguments);
    va_end(arguments);
    puts("");
    fflush(stdout);
    /* Exit handlers could wait for whatever hangs. */
    _exit(EXIT_FAILURE);
}

void check_raw(int result, const char *call)
{
    if (result)
        give_up("%s gave %d", call, result);
}

void *must_malloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        give_up("no memory for %zu bytes", bytes);
    return memory;
}

size_t roll(size_t limit)
{
    size_t high = (size_t)rand_r(&self->dice);
    return (high << 31 | (size_t)rand_r(&self->dice)) % limit;
}

bool chance(size_t one_in)
{
    return roll(one_in) == 0;
}

size_t roll_size(size_t most)
{
    size_t high = most >> roll(64 - (size_t)__builtin_clzll(most));
    return chance(4) ? high : high - roll(high - high / 2);
}

static void look_at(actor *a, uint64_t now)
{
    uint64_t calls = atomic_load_explicit(&a->calls, memory_order_relaxed);
    if (calls != a->calls_seen || !atomic_load_explicit(&a->doing, memory_order_relaxed)) {
        a->calls_seen = calls;
        a->seen_at_ms = now;
    } else if (now - a->seen_at_ms > patience_ms) {
        give_up("%s %td hangs", a->role, a - actors);
    }
}

/* It calls neither libxfer nor a driver, which may be what hangs. */
static void *watch(void *unused)
{
    uint64_t started = now_ms();
    for (uint64_t printed = started; watching; sleep_us(LOOK_EVERY_US)) {
        uint64_t now = now_ms();
        for (size_t i = 0; i < COUNT(actors); i++)
            look_at(&actors[i], now);
        if (now - printed < PROGRESS_EVERY_MS)
            continue;
        printed = now;
        printf("%5.1f s: %ju operations and %.1f GB verified; %zu MiB resident\n",
               (double)(now - started) / 1e3, (uintmax_t)verified.operations,
               (double)verified.bytes / 1e9, resident_bytes() / MIB);
    }
    return unused;
}

void watch_start(size_t seed, unsigned patience_seconds)
{
    run_seed = seed;
    patience_ms = (uint64_t)patience_seconds * 1000;
    watching = true;
    require(pthread_create(&watchdog, NULL, watch, NULL) == 0);
}

void watch_stop(void)
{
    watching = false;
    pthread_join(watchdog, NULL);
}

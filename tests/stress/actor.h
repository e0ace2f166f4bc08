/* A thread of the stress test: its dice, what it is doing, and how it fails. */
#ifndef STRESS_ACTOR_H
#define STRESS_ACTOR_H

#include "checks.h"

#include <stdatomic.h>

enum { MAX_WORKERS = 64 };

/* What has been compared with the model and found right. */
typedef struct {
    _Atomic uint64_t operations, bytes;
} tally;

extern tally verified;

/* Starts the watchdog, which prints progress, and fails the run if a call never returns. */
void watch_start(size_t seed, unsigned patience_seconds);
void watch_stop(void);

/* Has a fatal signal print a backtrace and every actor's latest steps, unless a sanitizer would
 * report it. Call it once the driver has set its own handlers. */
void watch_for_crashes(void);

/* Makes this thread actor `number`, from 0 to MAX_WORKERS + 1. Its choices depend only on that, the
 * seed and the phase. */
void actor_begin(size_t number, const char *role, size_t phase);

/* Tells the watchdog. The text is static; NULL while the actor only waits for other actors. */
void doing(const char *what);

/* Adds a line to the journal that a failure of this actor prints, or empties it. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void forget_notes(void);

/* Ends the process, from any thread, with the seed and what every actor was doing. */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define MUST(call) (doing(#call), (call) == XFER_OK ? (void)0 : give_up("%s", xfer_last_error()))

/* For a driver's call, where 0 is success. */
#define MUST_RAW(call) (doing(#call), check_raw((int)(call), #call))
void check_raw(int result, const char *call);

void *must_malloc(size_t bytes);

size_t roll(size_t limit);
bool chance(size_t one_in);

/* From 1 to `most`, with small and large about equally likely in their number of digits. */
size_t roll_size(size_t most);

#endif

/* Keeps the device busy for a known, bounded time. */
#ifndef BENCH_SPIN_H
#define BENCH_SPIN_H

#include "session.h"

/* Loads and times the kernel, once a session. Where that cannot be done, the case is not run.
 * `out` is device memory that the kernel may write to. */
bool spin_prepare(bench_session *session, raw_memory out);

/* What the kernel must be given to take that long. */
uint32_t spin_rounds(const bench_session *session, double seconds);

/* Returns once the kernel has had time to start. */
void spin_start(bench_session *session, bool on_xfer_queue, raw_memory out, double seconds);

#endif

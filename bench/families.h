/* One function for each bench_family. Each fills in its own figures; problems go to problem.h. */
#ifndef BENCH_FAMILIES_H
#define BENCH_FAMILIES_H

#include "session.h"

typedef void family_runner(bench_session *session, const bench_case *which, bench_result *out);

family_runner run_transfer; /* Copies and fills. */
family_runner run_staging, run_idle;
family_runner run_first_alloc, run_reuse, run_busy_free, run_excess;

#endif

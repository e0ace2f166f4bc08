/* One function for each bench_family. Each fills in its own figures; problems go to problem.h. */
#ifndef BENCH_FAMILIES_H
#define BENCH_FAMILIES_H

#include "session.h"

typedef void family_runner(bench_session *session, const bench_case *which, bench_result *out);

family_runner run_transfer; /* Copies and fills. */
family_runner run_staging, run_idle;
family_runner run_first_alloc, run_reuse, run_busy_free, run_excess;
family_runner run_box; /* Beside the driver's 2D or 3D copy. */
family_runner run_volume, run_box_fill, run_layout, run_batch, run_scratch, run_random;
family_runner run_choice, run_planning, run_placement, run_edits;
family_runner run_wrapped, run_drop_in, run_behind_kernel, run_across;
family_runner run_many_buffers, run_many_threads, run_busy_cores, run_refusal;
family_runner run_overhead, run_span, run_cold_start, run_after_warm_up;

/* One repeat of a BENCH_REUSE case, by libxfer or by the driver. */
void alloc_and_free_once(bench_session *session, const bench_case *which, bool with_xfer);

/* A result before any figure is in, and after its case has run. */
void result_begin(bench_result *out);
void result_end(bench_result *out);

/* Sets the reference, once libxfer's own time is in. */
void result_refer(bench_result *out, const char *reference, double seconds);

#endif

/* The figures that copies and fills of every shape report. */
#ifndef BENCH_TRANSFER_H
#define BENCH_TRANSFER_H

#include "measure.h"
#include "session.h"

/* Enough to outgrow most caches, where the options and the device allow. */
size_t transfer_working_set(const bench_session *session);

/* The driver's rate for large pinned copies, measured once a session for each direction. It may
 * grow the driver's arenas. */
double transfer_pinned_rate(bench_session *session, bool up);

/* That rate in the case's direction. NAN where the case does not cross the link, or is so small
 * that latency bounds it. */
double transfer_link_rate(bench_session *session, const bench_case *which);

void transfer_record(const bench_case *which, const measurement *found, double link_rate,
                     bench_result *out);

/* All that libxfer has moved on the device so far. */
double transfer_copied_bytes(const bench_session *session);

/* One bit for each route that was taken between two readings. */
unsigned transfer_routes(const xfer_stats *before, const xfer_stats *after);
void transfer_name_route(unsigned routes, char name[BENCH_ROUTE_BYTES]);

#endif

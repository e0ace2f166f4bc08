/* Shared by the subjects on tracing. */
#ifndef CONFORMANCE_SPANNING_H
#define CONFORMANCE_SPANNING_H

#include "wrapping.h"

/* Long enough to stand out from anything else that a test does. */
#define PAUSE_SECONDS 0.03

/* These two last until the test ends. */
xfer_queue *new_timed_queue(void);
xfer_span *new_span(xfer_queue *queue, const char *name);

xfer_times times_of(xfer_span *span);
double now_seconds(void);
void pause_here(void);

void assert_host_time_only(xfer_times times);

#endif

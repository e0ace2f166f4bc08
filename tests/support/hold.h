/* Keeps one stream busy, as a long kernel of the application's would.
 *
 * A watchdog ends a hold that lasts too long, so a call that wrongly waits for the stream fails
 * the test and does not hang it. */
#ifndef TEST_HOLD_H
#define TEST_HOLD_H

#include "checks.h"

void hold_stream(void *stream);
void hold_queue(xfer_queue *queue);

/* Ends the hold after a moment, for testing a call that must wait for it. */
void hold_release_soon(void);

void hold_release_in(unsigned milliseconds);
void hold_release(void);

bool hold_is_over(void);

/* Ends any hold, and asserts nothing. */
void hold_abandon(void);

#endif

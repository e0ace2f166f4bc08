/* Times one way of holding a kernel's data, over rounds of copy in, kernel and copy out, and prints
 * the medians as a row of a table. */
#ifndef EXAMPLES_TRIAL_H
#define EXAMPLES_TRIAL_H

#include <xfer/xfer.h>

enum { WARM_UP_ROUNDS = 2, DEFAULT_ROUNDS = 11, MAX_ROUNDS = 1000 };

/* The host's own work on the data is UNTIMED, and no part of TOTAL. */
typedef enum { COPY_IN, IN_KERNEL, COPY_OUT, TOTAL, UNTIMED } phase;

/* Set `name` and `rounds`, and zero the rest. */
typedef struct {
    const char *name;
    unsigned rounds; /* That count; the warm-up comes before them. */

    unsigned begun;
    phase current;
    double since;
    double seconds[UNTIMED][WARM_UP_ROUNDS + MAX_ROUNDS];
    bool unsupported;
    char remarks[1024];
} trial;

/* Ends the round, if one has begun. Begins the next with COPY_IN, or is false after the last. */
bool next_round(trial *t);

/* Time counts towards `next` from here. Gives the phase that ends. */
phase enter_phase(trial *t, phase next);

/* The same, once the queue's work is done. */
bool enter_phase_after(trial *t, xfer_queue *queue, phase next);

/* xfer_ok(), except that what the device cannot do is no error: it is kept for the row. */
bool supported(trial *t, xfer_status status);

/* Each adds a line below the row. The second says where the buffer was put, and why. */
__attribute__((format(printf, 2, 3))) void remark(trial *t, const char *format, ...);
bool remark_on_placement(trial *t, const char *name, xfer_buffer *buffer);

/* Of the `rounds` values that follow those of the warm-up. */
double median_of_rounds(const double *values, unsigned rounds);

/* Of a trial that ran all its rounds. */
double median_ms(const trial *t, phase which);

void print_trial_heading(const char *title);

/* Says so if the device has no bus for the trials to show. */
void print_trial_footing(const xfer_device_info *info);

/* Prints the row of a trial that `finished` or was unsupported, and is false for any other. */
bool print_trial(const trial *t, bool finished);

#endif

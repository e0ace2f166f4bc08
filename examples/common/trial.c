#include "trial.h"

#include "clock.h"
#include "report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

phase enter_phase(trial *t, phase next)
{
    double time = now();
    phase ended = t->current;
    if (t->begun > 0 && ended != UNTIMED) {
        t->seconds[ended][t->begun - 1] += time - t->since;
        t->seconds[TOTAL][t->begun - 1] += time - t->since;
    }
    t->current = next;
    t->since = time;
    return ended;
}

bool enter_phase_after(trial *t, xfer_queue *queue, phase next)
{
    bool ok = xfer_ok(xfer_queue_wait(queue));
    enter_phase(t, next);
    return ok;
}

bool next_round(trial *t)
{
    bool more = t->begun < WARM_UP_ROUNDS + t->rounds;
    enter_phase(t, more ? COPY_IN : UNTIMED);
    t->begun += more;
    return more;
}

bool supported(trial *t, xfer_status status)
{
    if (status != XFER_ERROR_UNSUPPORTED)
        return xfer_ok(status);
    t->unsupported = true;
    remark(t, "%s", xfer_last_error());
    return false;
}

void remark(trial *t, const char *format, ...)
{
    char line[sizeof t->remarks / 3];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    size_t used = strlen(t->remarks);
    snprintf(t->remarks + used, sizeof t->remarks - used, "      %s\n", line);
}

bool remark_on_placement(trial *t, const char *name, xfer_buffer *buffer)
{
    xfer_placement where;
    if (!xfer_ok(xfer_buffer_get_placement(buffer, &where)))
        return false;
    if (where.host == where.device)
        remark(t, "%s: %s memory. %s", name, xfer_kind_name(where.host), where.reason);
    else
        remark(t, "%s: %s and %s memory. %s", name, xfer_kind_name(where.host),
               xfer_kind_name(where.device), where.reason);
    return true;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median_of_rounds(const double *values, unsigned rounds)
{
    double sorted[MAX_ROUNDS];
    memcpy(sorted, values + WARM_UP_ROUNDS, rounds * sizeof *sorted);
    qsort(sorted, rounds, sizeof *sorted, ascending);
    return (sorted[(rounds - 1) / 2] + sorted[rounds / 2]) / 2;
}

double median_ms(const trial *t, phase which)
{
    return 1e3 * median_of_rounds(t->seconds[which], t->rounds);
}

void print_trial_heading(const char *title)
{
    printf("\n%-22s %10s %10s %10s %10s\n", title, "copy in", "kernel", "copy out", "total");
}

void print_trial_footing(const xfer_device_info *info)
{
    printf("\n");
    if (info->features & XFER_FEATURE_SHARED_MEMORY)
        printf("This device works in the host's memory, so no read has a bus to cross.\n");
}

bool print_trial(const trial *t, bool finished)
{
    if (!finished && !t->unsupported)
        return false;
    printf("  %-20s", t->name);
    if (finished)
        for (phase which = COPY_IN; which <= TOTAL; which++)
            printf(" %10.3f", median_ms(t, which));
    else
        printf(" not on this device");
    printf("\n%s", t->remarks);
    return true;
}

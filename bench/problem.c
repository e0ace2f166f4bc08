#include "problem.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic bench_outcome current = BENCH_MEASURED;
static char text[512];

void problem_clear(void)
{
    current = BENCH_MEASURED;
    text[0] = '\0';
}

bool problem_none(void)
{
    return current == BENCH_MEASURED;
}

bench_outcome problem_outcome(void)
{
    return current;
}

const char *bench_problem(void)
{
    return text;
}

void problem_set(bench_outcome outcome, const char *format, ...)
{
    bench_outcome none = BENCH_MEASURED;
    if (!atomic_compare_exchange_strong(&current, &none, outcome))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
}

bool succeeded(xfer_status status)
{
    if (status != XFER_OK)
        problem_set(BENCH_FAILED, "%s", xfer_last_error());
    return status == XFER_OK;
}

void *checked_calloc(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    if (!memory)
        problem_set(BENCH_FAILED, "out of memory");
    return memory;
}

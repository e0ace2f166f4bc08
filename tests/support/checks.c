#include "checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char description[1024];

void describe_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start is just above. */
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void describe_more(const char *format, ...)
{
    size_t used = strlen(description);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start is just above. */
    vsnprintf(description + used, sizeof description - used, format, arguments);
    va_end(arguments);
}

void print_case(void)
{
    if (*description)
        print_error("\n  in: %s\n", description);
    *description = '\0';
}

void fail_test_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_case();
    _fail(file, line);
    abort();
}

void check_refusal(const char *file, int line, const char *call, xfer_status got,
                   xfer_status wanted, const char *cause)
{
    const char *message = xfer_last_error();
    if (got != wanted)
        fail_test_at(file, line, "%s gave %s, not %s; last message: %s", call,
                     xfer_status_name(got), xfer_status_name(wanted), message);
    size_t name_length = strcspn(call, "(");
    if (strncmp(message, call, name_length) != 0 || !strstr(message + name_length, cause))
        fail_test_at(file, line, "%s should name itself and \"%s\", but says: %s", call, cause,
                     message);
}

#include "compiler_log.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "Function properties for "

/* The number in front of `unit`, within the section. */
static double number_before(const char *section, const char *end, const char *unit)
{
    const char *after = strstr(section, unit), *first = after;
    if (!after || (end && after > end))
        return NAN;
    while (first > section && isdigit((unsigned char)first[-1]))
        first--;
    return first < after ? strtod(first, NULL) : NAN;
}

/* The stack frame is what CUDA reports as local memory. The log's "spill stores" and "spill loads"
 * count a slot once for each instruction that uses it. */
kernel_facts read_compiler_log(const char *log, const char *kernel)
{
    char heading[96];
    snprintf(heading, sizeof heading, HEADING "%s\n", kernel);
    const char *section = strstr(log, heading);
    if (!section)
        return (kernel_facts){NAN, NAN, NAN};
    const char *end = strstr(section + 1, HEADING);
    return (kernel_facts){.registers = number_before(section, end, " registers"),
                          .spilled_bytes = number_before(section, end, " bytes stack frame"),
                          .occupancy = NAN};
}

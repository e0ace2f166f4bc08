#include "arguments.h"

#include "report.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

_Noreturn void refuse_arguments(void)
{
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    exit(EXIT_USAGE);
}

int next_option(const command_line *line)
{
    int letter;
    while ((letter = getopt_long(line->argc, line->argv, "h", line->known, NULL)) == 'd')
        *line->device = optarg;
    if (letter == '?')
        refuse_arguments();
    if (letter == 'h') {
        line->print_help();
        exit(EXIT_SUCCESS);
    }
    return letter == -1 ? 0 : letter;
}

void refuse_operands(const command_line *line)
{
    if (optind < line->argc) {
        (void)FAIL("'%s' is not an option", line->argv[optind]);
        refuse_arguments();
    }
}

double number_argument(const char *name, double low, double high)
{
    char *end;
    double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= low && value <= high)) {
        (void)FAIL("--%s takes a number from %g to %g, not '%s'", name, low, high, optarg);
        refuse_arguments();
    }
    return value;
}

bool scan_count(const char **text, char terminator, long low, long high, unsigned *out)
{
    char *end;
    long value = strtol(*text, &end, 10);
    if (end == *text || *end != terminator || value < low || value > high)
        return false;
    *out = (unsigned)value;
    *text = end + 1;
    return true;
}

unsigned count_argument(const char *name, long low, long high)
{
    const char *text = optarg;
    unsigned value;
    if (!scan_count(&text, '\0', low, high, &value)) {
        (void)FAIL("--%s takes a whole number from %ld to %ld, not '%s'", name, low, high, optarg);
        refuse_arguments();
    }
    return value;
}

#include "parse.h"

#include "commands.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Gives what follows the digits, or NULL. */
static const char *parse_digits(const char *text, unsigned long long *out)
{
    char *rest;
    errno = 0;
    *out = strtoull(text, &rest, 10);
    return isdigit((unsigned char)text[0]) && errno == 0 ? rest : NULL;
}

bool parse_count(const char *text, uint32_t least, uint32_t most, uint32_t *out)
{
    unsigned long long count;
    const char *rest = parse_digits(text, &count);
    *out = (uint32_t)count;
    return rest && *rest == '\0' && count >= least && count <= most;
}

bool parse_size(const char *text, size_t *out)
{
    static const char *const suffixes[][2] = {{"", "B"}, {"K", "KiB"}, {"M", "MiB"}, {"G", "GiB"}};
    unsigned long long count;
    const char *suffix = parse_digits(text, &count);
    if (!suffix || count == 0)
        return false;
    for (size_t unit = 0; unit < sizeof suffixes / sizeof *suffixes; unit++) {
        if (strcasecmp(suffix, suffixes[unit][0]) == 0 ||
            strcasecmp(suffix, suffixes[unit][1]) == 0)
            return !__builtin_mul_overflow(count, (size_t)1 << (10 * unit), out);
    }
    return false;
}

size_t parse_sizes(const char *text, char joint, size_t most, size_t *out)
{
    for (size_t count = 0; count < most; count++) {
        char part[32];
        size_t length = strcspn(text, (const char[]){joint, '\0'});
        if (length >= sizeof part)
            return 0;
        snprintf(part, sizeof part, "%.*s", (int)length, text);
        if (!parse_size(part, &out[count]))
            return 0;
        if (text[length] == '\0')
            return count + 1;
        text += length + 1;
    }
    return 0;
}

bool refuse(const char *command, const char *problem, const char *text)
{
    complain(STATUS_USAGE, "%s '%s'; try xfer %s --help", problem, text, command);
    return false;
}

int next_option(int argc, char **argv, const struct option *known)
{
    const char *argument = argv[optind];
    int option = getopt_long(argc, argv, "-:h", known, NULL);
    if (option == OPTIONS_END && optind < argc)
        refuse(argv[0], "unexpected argument", argv[optind]);
    else if (option == ':')
        refuse(argv[0], "a value is missing after", argument);
    else if (option == OPTION_REFUSED)
        refuse(argv[0], "unknown option", argument);
    else
        return option;
    return OPTION_REFUSED;
}

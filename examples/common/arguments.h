/* getopt's options and their values. A mistake ends the program with status 2. */
#ifndef EXAMPLES_ARGUMENTS_H
#define EXAMPLES_ARGUMENTS_H

#include <getopt.h>
#include <stdbool.h>

/* For every table of options; next_option() deals with them. */
#define DEVICE_OPTION "device", required_argument, NULL, 'd'
#define HELP_OPTION "help", no_argument, NULL, 'h'

typedef struct {
    int argc;
    char **argv;
    const struct option *known;
    void (*print_help)(void);
    const char **device; /* Receives the value of --device. */
} command_line;

/* The letter of the next option that is the example's own, or 0 after the last. Exits after
 * --help. */
int next_option(const command_line *line);

/* For an example that takes options alone. */
void refuse_operands(const command_line *line);

/* Points to --help and exits. Print the cause first. */
_Noreturn void refuse_arguments(void);

/* These read `optarg`, the value of the option --`name`. */
double number_argument(const char *name, double low, double high);
unsigned count_argument(const char *name, long low, long high);

/* Reads a whole number that `terminator` follows, and steps past both. */
bool scan_count(const char **text, char terminator, long low, long high, unsigned *out);

#endif

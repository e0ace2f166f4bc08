/* The values of getopt's options. A mistake ends the program with status 2. */
#ifndef EXAMPLES_ARGUMENTS_H
#define EXAMPLES_ARGUMENTS_H

#include <stdbool.h>

/* Points to --help and exits. Print the cause first. */
_Noreturn void refuse_arguments(void);

/* These read `optarg`, the value of the option --`name`. */
double number_argument(const char *name, double low, double high);
unsigned count_argument(const char *name, long low, long high);

/* Reads a whole number that `terminator` follows, and steps past both. */
bool scan_count(const char **text, char terminator, long low, long high, unsigned *out);

#endif

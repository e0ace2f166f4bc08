/* Values on a command line. Each function returns false for text that is not wholly such a value.
 */
#ifndef TOOLS_PARSE_H
#define TOOLS_PARSE_H

#include <getopt.h>
#include <xfer/xfer.h>

bool parse_count(const char *text, uint32_t least, uint32_t most, uint32_t *out);

/* Above zero, such as 4096, 64K or 16MiB. */
bool parse_size(const char *text, size_t *out);

/* One to `most` sizes with `joint` between them. Returns how many, or 0. */
size_t parse_sizes(const char *text, char joint, size_t most, size_t *out);

/* Complains of bad usage, and returns false. */
bool refuse(const char *command, const char *problem, const char *text);

enum { OPTIONS_END = -1, OPTION_REFUSED = '?', OPERAND = 1 };

/* getopt_long(), which complains of an unknown option or a missing value. Operands come in their
 * turn, in `optarg`. */
int next_option(int argc, char **argv, const struct option *known);

#endif

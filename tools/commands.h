/* The commands of `xfer`. Each gets its own name as argv[0] and returns the exit status. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

enum { STATUS_OK, STATUS_FAILED, STATUS_USAGE, STATUS_MISSED };

int info_command(int argc, char **argv);
int bench_command(int argc, char **argv);
int explain_command(int argc, char **argv);

/* Prints "xfer: " and the message on stderr, and returns `status`. */
__attribute__((format(printf, 2, 3))) int complain(int status, const char *format, ...);

#endif

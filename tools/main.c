#include "bench.h"
#include "commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xfer/xfer.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"info", "show the devices, what each can do, and the state of each driver", info_command},
    {"bench", "time libxfer beside the raw driver", bench_command},
    {"explain", "tell how a copy would go, or where a buffer would be put, and why",
     explain_command},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

int complain(int status, const char *format, ...)
{
    fflush(stdout);
    fputs("xfer: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return status;
}

static void print_usage(FILE *out)
{
    fputs("Usage: xfer COMMAND [OPTION]...\n       xfer --help | --version\n\n", out);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nEach command takes --help.\n", out);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return STATUS_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("xfer %d.%d.%d\n", XFER_VERSION_MAJOR, XFER_VERSION_MINOR, XFER_VERSION_PATCH);
        return STATUS_OK;
    }
    if (strcmp(argv[1], BENCH_FRESH_COMMAND) == 0)
        bench_serve_fresh();
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    return complain(STATUS_USAGE, "unknown command '%s'; try xfer --help", argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(STATUS_FAILED, "could not write to standard output");
    return status;
}

#include "bench_options.h"

#include "parse.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define DEFAULT_SECONDS 0.05
#define DEFAULT_BUDGET 32
enum { MAX_SHAPES = 100000 };

const char bench_usage[] =
    "Usage: xfer bench [OPTION]...\n\n"
    "Times libxfer beside the raw driver, in alternating blocks, and checks the bytes.\n\n"
    "  --device NAME  cuda, cuda:1, opencl:0, host and so on; else the default device\n"
    "  --filter TEXT  only cases whose name contains TEXT, or matches it as a glob such as\n"
    "                 'copy/*/up/*/16MiB'; may be repeated\n"
    "  --max-size N   only cases that span at most N bytes, such as 4096, 64K or 16MiB\n"
    "  --seconds S    time to spend on a case, beyond its fewest repeats (default 0.05)\n"
    "  --shapes N     how many shapes strided/random and policy/choice draw (500 and 300)\n"
    "  --seed N       draw the shapes of an earlier run with the same --max-size; else fresh ones\n"
    "  --sweep        in place of the fixed cases, draw some from every way of moving and "
    "allocating\n"
    "                 memory, and time each beside every peer; --shapes is how many (213)\n"
    "  --budget S     start no case of a sweep after S seconds (default 32)\n"
    "  --list         print the names of the cases and stop\n"
    "  --json         print JSON, and the table on standard error\n"
    "  --check        let a missed target decide the exit status\n\n"
    "Times are medians. A ratio above 1 means that libxfer is the faster. \"pinned\" is libxfer's\n"
    "rate as a share of the driver's for large pinned copies; at 90% a copy has met its ratio.\n"
    "\"plain\" is the time of a contiguous copy of the same payload, and then libxfer's rate as a\n"
    "share of that copy's. It is libxfer's own copy for a change of layout, else the driver's.\n"
    "\"no slower\" allows 5% or 1 us, and \"none slower\" 10% or 2 us for each random shape.\n"
    "For policy/choice, \"plain\" is the best forced strategy, and \"near\" is within 10% or 2 "
    "us.\n"
    "For auto/, it is the best fixed kind, and the route is the host's memory for input>output.\n"
    "For interop/, it is libxfer's own queue, or a download and an upload at the same time.\n"
    "For startup/warm, it is the same call later on; startup/ cases run in fresh processes.\n"
    "For scale/, it is the same work among 1,000 live buffers, or on one thread.\n"
    "trace/off times whole calls, so it is an upper bound on what tracing costs when it is off.\n"
    "The targets of policy/ and auto/ apply to every device, the others to discrete GPUs.\n\n"
    "In a sweep, \"limit\" is the share of the pinned rate, and \"driver\" and \"peer\" are "
    "ratios.\n"
    "To run one of its cases again, give the seed and the index: --seed N --filter '057/*'.\n\n"
    "Exit status: 0 success, 1 a failure or a wrong byte, 2 bad usage, 3 a missed target.\n";

static bool parse_seconds(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*out) && *out >= 0;
}

bool bench_request_parse(int argc, char **argv, bench_request *request)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"filter", required_argument, NULL, 'f'},
        {"max-size", required_argument, NULL, 'm'},
        {"seconds", required_argument, NULL, 's'},
        {"shapes", required_argument, NULL, 'n'},
        {"seed", required_argument, NULL, 'r'},
        {"sweep", no_argument, NULL, 'w'},
        {"budget", required_argument, NULL, 'b'},
        {"list", no_argument, NULL, 'l'},
        {"json", no_argument, NULL, 'j'},
        {"check", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    request->run = (bench_options){.max_bytes = SIZE_MAX, .seconds = DEFAULT_SECONDS};
    request->budget = DEFAULT_BUDGET;
    /* Should this fail, the seed is 0, and is reported like any other. */
    (void)!getentropy(&request->run.seed, sizeof request->run.seed);
    for (;;) {
        switch (next_option(argc, argv, known)) {
        case OPTIONS_END:
            return true;
        case OPERAND:
            return refuse(argv[0], "unexpected argument", optarg);
        case 'd':
            request->run.device = optarg;
            break;
        case 'f':
            request->filters[request->filter_count++] = optarg;
            break;
        case 'm':
            if (!parse_size(optarg, &request->run.max_bytes))
                return refuse(argv[0], "--max-size takes a size such as 16MiB, not", optarg);
            break;
        case 's':
            if (!parse_seconds(optarg, &request->run.seconds))
                return refuse(argv[0], "--seconds takes a number from 0 up, not", optarg);
            break;
        case 'n':
            if (!parse_count(optarg, 1, MAX_SHAPES, &request->run.shapes))
                return refuse(argv[0], "--shapes takes a count from 1 to 100000, not", optarg);
            break;
        case 'r':
            if (!parse_count(optarg, 0, UINT32_MAX, &request->run.seed))
                return refuse(argv[0], "--seed takes a whole number below 2^32, not", optarg);
            break;
        case 'w':
            request->sweep = true;
            break;
        case 'b':
            if (!parse_seconds(optarg, &request->budget))
                return refuse(argv[0], "--budget takes a number from 0 up, not", optarg);
            break;
        case 'l':
            request->list = true;
            break;
        case 'j':
            request->json = true;
            break;
        case 'c':
            request->check = true;
            break;
        case 'h':
            request->help = true;
            break;
        default:
            return false;
        }
    }
}

bool bench_request_selects(const bench_request *request, const char *name, size_t span)
{
    if (span > request->run.max_bytes)
        return false;
    for (size_t i = 0; i < request->filter_count; i++)
        if (strstr(name, request->filters[i]) || fnmatch(request->filters[i], name, 0) == 0)
            return true;
    return request->filter_count == 0;
}

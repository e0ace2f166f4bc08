#include "explain_options.h"

#include "commands.h"
#include "parse.h"
#include "sizes.h"

#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 64 };

const char explain_usage[] =
    "Usage: xfer explain [OPTION]... SHAPE FROM TO\n"
    "       xfer explain [OPTION]... SHAPE auto\n\n"
    "Tells how libxfer would make a copy, or where it would put an XFER_AUTO buffer, and why.\n"
    "It measures the device and allocates the buffers, but does not make the copy.\n\n"
    "SHAPE is a size such as 64MiB, or an extent in elements such as 1920x1080 or 256x256x64.\n"
    "FROM and TO are pageable, pinned, zero-copy, device or auto.\n\n"
    "  --device NAME      cuda, cuda:1, opencl:0, host and so on; else the default device\n"
    "  --elem-size N      the bytes in an element (default 1)\n"
    "  --from-pitch R[,S] the bytes from row to row, and from slice to slice, of the source;\n"
    "                     else as xfer_alloc_3d() lays out that kind\n"
    "  --to-pitch R[,S]   the same for the destination\n"
    "  --strategy NAME    force direct, staged, kernel, relayed or cpu\n"
    "  --threads N        force the number of threads that copy\n"
    "  --queued           a queued copy instead of a blocking one\n\n"
    "The declared use of an auto buffer:\n"
    "  --host USE         never, writes, reads or both (default)\n"
    "  --kernels USE      reads-once, reads-often, writes-once or both (default)\n"
    "  --once             it serves one pass and is freed\n\n"
    "Examples:\n"
    "  xfer explain 64MiB pageable device\n"
    "  xfer explain 1920x1080 --elem-size 3 --from-pitch 8192 pinned device\n"
    "  xfer explain 256MiB auto --host writes --kernels reads-often\n\n"
    "Exit status: 0 success, 1 libxfer refuses or fails, 2 bad usage.\n";

static const char *const host_uses[] = {[XFER_HOST_READS_AND_WRITES] = "both",
                                        [XFER_HOST_NEVER] = "never",
                                        [XFER_HOST_WRITES] = "writes",
                                        [XFER_HOST_READS] = "reads"};
static const char *const device_uses[] = {[XFER_DEVICE_READS_AND_WRITES] = "both",
                                          [XFER_DEVICE_READS_ONCE] = "reads-once",
                                          [XFER_DEVICE_READS_OFTEN] = "reads-often",
                                          [XFER_DEVICE_WRITES_ONCE] = "writes-once"};

static bool refuse_text(const char *problem, const char *text)
{
    return refuse("explain", problem, text);
}

static bool refuse_request(const char *problem)
{
    complain(STATUS_USAGE, "%s; try xfer explain --help", problem);
    return false;
}

/* The place of `text` among `names`. A refusal lists them. */
static bool choose(const char *what, const char *const *names, size_t count, const char *text,
                   unsigned *out)
{
    char problem[128];
    int length = snprintf(problem, sizeof problem, "%s is one of", what);
    for (*out = 0; *out < count; ++*out) {
        if (strcmp(text, names[*out]) == 0)
            return true;
        length += snprintf(problem + length, sizeof problem - (size_t)length, " %s,", names[*out]);
    }
    snprintf(problem + length, sizeof problem - (size_t)length, " not");
    return refuse_text(problem, text);
}

static bool take_operand(const char *text, explain_request *request)
{
    if (request->axes == 0) {
        request->axes = parse_sizes(text, 'x', COUNT(request->extent), request->extent);
        return request->axes > 0 ||
               refuse_text("a shape is like 64MiB, 1920x1080 or 256x256x64, with no zero; not",
                           text);
    }
    if (request->end_count == COUNT(request->ends))
        return refuse_text("unexpected argument", text);
    const char *names[XFER_DEVICE + 1];
    for (unsigned i = 0; i < COUNT(names); i++)
        names[i] = xfer_kind_name((xfer_kind)i);
    unsigned kind;
    bool known = choose("a kind", names, COUNT(names), text, &kind);
    request->ends[request->end_count++].kind = (xfer_kind)kind;
    return known;
}

static bool take_strategy(const char *text, xfer_strategy *out)
{
    const char *names[XFER_STRATEGY_CPU + 1];
    for (unsigned i = 0; i < COUNT(names); i++)
        names[i] = xfer_strategy_name((xfer_strategy)i);
    unsigned strategy;
    bool known = choose("--strategy", names, COUNT(names), text, &strategy);
    *out = (xfer_strategy)strategy;
    return known;
}

static bool take_pitches(const char *text, explain_end *end)
{
    end->pitches[1] = 0;
    return parse_sizes(text, ',', COUNT(end->pitches), end->pitches) > 0 ||
           refuse_text("pitches are like 8192 or 1024,1MiB, not", text);
}

static bool take_option(int option, const char *text, explain_request *request)
{
    bool taken = true;
    unsigned number = 0;
    switch (option) {
    case OPERAND:
        return take_operand(text, request);
    case 'd':
        request->device = text;
        return true;
    case 'e':
        return parse_size(text, &request->elem_size) ||
               refuse_text("--elem-size takes a size from 1 up, not", text);
    case 'f':
        return take_pitches(text, &request->ends[EXPLAIN_FROM]);
    case 't':
        return take_pitches(text, &request->ends[EXPLAIN_TO]);
    case 's':
        return take_strategy(text, &request->copy.strategy);
    case 'n':
        taken = parse_count(text, 1, MAX_THREADS, &number);
        request->copy.threads = number;
        return taken || refuse_text("--threads takes a count from 1 to 64, not", text);
    case 'q':
        request->queued = true;
        return true;
    case 'H':
        taken = choose("--host", host_uses, COUNT(host_uses), text, &number);
        request->use.host = (xfer_host_use)number;
        return taken;
    case 'K':
        taken = choose("--kernels", device_uses, COUNT(device_uses), text, &number);
        request->use.device = (xfer_device_use)number;
        return taken;
    case 'O':
        request->use.once = true;
        return true;
    case 'h':
        request->help = true;
        return true;
    default:
        return false;
    }
}

/* An option that could have no effect is a mistake. */
static bool is_consistent(const explain_request *request)
{
    const explain_end *from = &request->ends[EXPLAIN_FROM], *to = &request->ends[EXPLAIN_TO];
    bool copies = request->end_count == 2;
    bool has_auto = from->kind == XFER_AUTO || (copies && to->kind == XFER_AUTO);
    if (request->end_count == 0 || (!copies && !has_auto))
        return refuse_request("give a shape and two kinds, or a shape and auto");
    if (!has_auto && (request->use.host || request->use.device || request->use.once))
        return refuse_request("--host, --kernels and --once describe an auto buffer");
    if (!copies && (request->copy.strategy || request->copy.threads || request->queued ||
                    from->pitches[0] || to->pitches[0]))
        return refuse_request("pitches, --strategy, --threads and --queued need two kinds");
    if (request->axes < 2 && (from->pitches[0] || to->pitches[0]))
        return refuse_request("a pitch needs a shape with rows, such as 1920x1080");
    if (request->axes < 3 && (from->pitches[1] || to->pitches[1]))
        return refuse_request("a slice pitch needs a shape with slices, such as 256x256x64");
    return true;
}

static bool count_bytes(explain_request *request)
{
    bool overflows = false;
    request->bytes = request->elem_size;
    for (size_t axis = 0; axis < request->axes; axis++)
        overflows |= __builtin_mul_overflow(request->bytes, request->extent[axis], &request->bytes);
    for (size_t i = 0; i < request->end_count; i++)
        overflows |= request->ends[i].pitches[1] > PTRDIFF_MAX / request->extent[2];
    return !overflows || refuse_request("the shape spans more bytes than can be addressed");
}

bool explain_request_parse(int argc, char **argv, explain_request *request)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"elem-size", required_argument, NULL, 'e'},
        {"from-pitch", required_argument, NULL, 'f'},
        {"to-pitch", required_argument, NULL, 't'},
        {"strategy", required_argument, NULL, 's'},
        {"threads", required_argument, NULL, 'n'},
        {"queued", no_argument, NULL, 'q'},
        {"host", required_argument, NULL, 'H'},
        {"kernels", required_argument, NULL, 'K'},
        {"once", no_argument, NULL, 'O'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    *request = (explain_request){.elem_size = 1, .extent = {1, 1, 1}};
    for (int option; (option = next_option(argc, argv, known)) != OPTIONS_END;)
        if (!take_option(option, optarg, request))
            return false;
    return request->help || (is_consistent(request) && count_bytes(request));
}

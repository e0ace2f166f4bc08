#include "core/trace/file.h"

#include "core/os/os.h"
#include "core/os/process.h"
#include "core/trace/chrome.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MAX_PATH 4096
#define WRITE_BYTES (32 * XF_KIB)
#define WRITE_EVERY (1000 * XF_MS)

static struct {
    char pattern[MAX_PATH], path[2 * MAX_PATH];
    uint32_t process; /* That opened it; 0 before that. */
    int file;
    uint64_t length; /* Without the ending. */
    uint64_t written_at;
    xf_json held;
} trace;

xfer_status xf_file_check_name(const char *pattern)
{
    if (strcmp(pattern, "0") == 0 || strcmp(pattern, "1") == 0 || strlen(pattern) >= MAX_PATH)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "XFER_TRACE is \"%.64s\", not a file's name such as trace.json", pattern);
    for (const char *mark = pattern; (mark = strchr(mark, '%')); mark += 2)
        if (mark[1] != 'p' && mark[1] != '%')
            return XF_FAIL(XFER_ERROR_INVALID,
                           "XFER_TRACE has \"%.2s\", not %%p (the process id) or %%%%", mark);
    return XFER_OK;
}

void xf_file_name(const char *pattern)
{
    (void)snprintf(trace.pattern, sizeof trace.pattern, "%s", pattern);
}

/* With `apart`, the name gets the process id ahead of its extension. */
static void make_path(bool apart)
{
    const char *extension = strrchr(trace.pattern, '.');
    if (!extension || strchr(extension, '/'))
        extension = strchr(trace.pattern, '\0');
    char *out = trace.path;
    const char *last = trace.path + sizeof trace.path - 32; /* The system refuses far less. */
    for (const char *in = trace.pattern; out < last; in++) {
        if (apart && in == extension)
            out += snprintf(out, 16, ".%u", trace.process);
        if (!*in)
            break;
        if (*in == '%' && *++in == 'p')
            out += snprintf(out, 16, "%u", trace.process);
        else
            *out++ = *in;
    }
    *out = '\0';
}

static xfer_status failure(int error)
{
    char room[128];
    return XF_FAIL(XFER_ERROR_INVALID, "XFER_TRACE: cannot write \"%.300s\": %s; the trace stops",
                   trace.path, xf_os_error_text(error, room, sizeof room));
}

static xfer_status open_file(void)
{
    trace.process = xf_os_process_id();
    make_path(false);
    int error = xf_os_file_claim(trace.path, &trace.file);
    if (error == EWOULDBLOCK) {
        make_path(true);
        error = xf_os_file_claim(trace.path, &trace.file);
    }
    xf_chrome_begin(&trace.held, trace.process, xf_os_program_name());
    return error ? failure(error) : XFER_OK;
}

xfer_status xf_file_write_out(void)
{
    static const char ending[] = XF_CHROME_ENDING;
    xf_json *held = &trace.held;
    if (!trace.process)
        XF_TRY(open_file());
    size_t fresh = held->length;
    if (!fresh && !held->failed)
        return XFER_OK;
    xf_json_raw(held, ending);
    int error = held->failed ? ENOMEM : 0;
    /* The file of a forked child's parent is not the child's to write. */
    if (!error && trace.process == xf_os_process_id())
        error = xf_os_file_write(trace.file, held->text, held->length, trace.length);
    held->length = 0;
    if (!error) {
        trace.length += fresh;
        trace.written_at = xf_os_now();
        return XFER_OK;
    }
    /* The old ending's place is already the file's, even on a full disk. */
    if (trace.length && xf_os_file_cut(trace.file, trace.length + strlen(ending)) == 0)
        (void)xf_os_file_write(trace.file, ending, strlen(ending), trace.length);
    return failure(error);
}

xfer_status xf_file_add(const xf_trace_event *event)
{
    if (!trace.process)
        XF_TRY(xf_file_write_out());
    xf_chrome_add(&trace.held, event);
    bool due = trace.held.length >= WRITE_BYTES || trace.held.failed ||
               event->start > trace.written_at + WRITE_EVERY;
    return due ? xf_file_write_out() : XFER_OK;
}

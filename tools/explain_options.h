/* The command line of `xfer explain`. */
#ifndef TOOLS_EXPLAIN_OPTIONS_H
#define TOOLS_EXPLAIN_OPTIONS_H

#include <xfer/xfer.h>

typedef struct {
    xfer_kind kind;
    size_t pitches[2]; /* Of rows and of slices; 0 where none was given. */
} explain_end;

enum { EXPLAIN_FROM, EXPLAIN_TO };

typedef struct {
    const char *device; /* NULL: the default device. */
    size_t elem_size;
    size_t extent[3], axes; /* Axes that were not given have extent 1. */
    size_t bytes;           /* Of all elements. */
    explain_end ends[2];
    size_t end_count; /* 1: no copy is asked about, only an XFER_AUTO buffer. */
    xfer_copy_desc copy;
    xfer_use use;
    bool queued, help;
} explain_request;

extern const char explain_usage[];

/* Fills in `request`, or complains and returns false. */
bool explain_request_parse(int argc, char **argv, explain_request *request);

#endif

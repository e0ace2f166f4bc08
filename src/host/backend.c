/* The device for machines with no accelerator. All of its memory is the host's, so core does every
 * copy on the CPU as it is submitted, and its streams never have anything on them. */
#include "core/backend.h"
#include "core/os/os.h"

#include <stdio.h>

static size_t probe(xfer_backend_info *info, xf_caps *devices)
{
    xf_caps *caps = &devices[0];
    size_t cpus = xf_os_cpus();
    info->state = XFER_BACKEND_READY;
    (void)snprintf(info->detail, sizeof info->detail, "needs no driver");
    (void)snprintf(caps->info.model, sizeof caps->info.model, "%zu CPU core%s", cpus,
                   cpus == 1 ? "" : "s");
    caps->info.features =
        XFER_FEATURE_SHARED_MEMORY | XFER_FEATURE_ZERO_COPY | XFER_FEATURE_ZERO_COPY_POINTER;
    caps->info.memory_bytes = caps->info.max_buffer_bytes = xf_os_memory();
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        caps->source[kind] = XF_SOURCE_PAGES;
    return 1;
}

static xfer_status open_host(xf_origin origin, xf_context **context, xf_stream **default_stream)
{
    (void)origin;
    *context = NULL;
    *default_stream = NULL;
    return XFER_OK;
}

static void close_host(xf_context *context)
{
    (void)context;
}

static xfer_status stream_create(xf_context *context, bool independent, xf_stream **out)
{
    (void)context, (void)independent;
    *out = NULL;
    return XFER_OK;
}

static void stream_destroy(xf_context *context, xf_stream *stream)
{
    (void)context, (void)stream;
}

static xfer_status stream_wait(xf_context *context, xf_stream *stream)
{
    (void)context, (void)stream;
    return XFER_OK;
}

static xfer_status event_record(xf_context *context, xf_stream *stream, xf_event **event)
{
    (void)context, (void)stream;
    *event = NULL;
    return XFER_OK;
}

static xfer_status event_poll(xf_context *context, xf_event *event, bool *done)
{
    (void)context, (void)event;
    *done = true;
    return XFER_OK;
}

static void event_destroy(xf_context *context, xf_event *event)
{
    (void)context, (void)event;
}

/* With no work and no events to wait for, core asks for nothing more. */
const xf_backend xf_host_backend = {
    .probe = probe,
    .open = open_host,
    .close = close_host,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_destroy = event_destroy,
};

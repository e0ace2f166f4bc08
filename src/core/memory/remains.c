#include "core/memory/remains.h"

#include <stdio.h>
#include <stdlib.h>
#include <xfer/trace.h>

#define KEPT 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    size_t next;
    struct {
        xfer_buffer *buffer;
        char name[sizeof((xfer_named_buffer){0}.name)];
    } latest[KEPT];
} remains;

void xf_remains_keep(xfer_buffer *buffer, const char *name)
{
    atomic_store(&buffer->refs, 0);
    pthread_mutex_lock(&lock);
    size_t slot = remains.next++ % KEPT;
    free(remains.latest[slot].buffer);
    remains.latest[slot].buffer = buffer;
    (void)snprintf(remains.latest[slot].name, sizeof remains.latest[slot].name, "%s", name);
    pthread_mutex_unlock(&lock);
}

xfer_status xf_remains_report(const xfer_buffer *buffer)
{
    const char *name = "";
    pthread_mutex_lock(&lock);
    for (size_t slot = 0; slot < KEPT; slot++)
        name = remains.latest[slot].buffer == buffer ? remains.latest[slot].name : name;
    xf_error_set("double free of the %s buffer \"%s\" of %zu bytes", xfer_kind_name(buffer->kind),
                 *name ? name : "(no name)", buffer->bytes);
    pthread_mutex_unlock(&lock);
    (void)fprintf(stderr, "libxfer: %s\n", xfer_last_error());
    return XFER_ERROR_INVALID;
}

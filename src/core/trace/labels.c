#include "core/trace/labels.h"

#include "core/access/mirror.h"
#include "core/memory/buffer.h"

#include <stdlib.h>
#include <string.h>

static void describe(xf_trace_event *event, const xfer_buffer *buffer)
{
    event->device = buffer->device;
    memcpy(event->device_name, buffer->device->caps.info.name, sizeof event->device_name);
    memcpy(event->name, buffer->label->facts.name, sizeof event->name);
    event->kind = buffer->kind;
    event->bytes = buffer->bytes;
    event->buffer = (uintptr_t)buffer;
}

static void attach(xf_label *label, xfer_buffer *buffer, const char *name)
{
    xfer_device *device = buffer->device;
    xf_name_copy(label->facts.name, name);
    label->facts.kind = buffer->kind;
    label->facts.bytes = buffer->bytes;
    label->listed = label->facts.name[0];
    buffer->label = label;
    for (size_t i = 0; buffer->mirror && i < XF_COUNT(buffer->mirror->memory); i++)
        xf_label_share(atomic_load(&buffer->mirror->memory[i]), buffer);
    if (label->listed) {
        pthread_mutex_lock(&device->lock);
        xf_list_append(&device->ledger.labels, &label->link);
        pthread_mutex_unlock(&device->lock);
    }
}

xfer_status xf_label_create(xf_buffer_maker *make, const xfer_buffer_desc *desc, xfer_buffer **out)
{
    /* Deeper down, the buffer is libxfer's own, or the log callback's. */
    bool recorded = xf_scope_is_outermost() && xf_tracing(XF_FOR_CALLS);
    if (!recorded && !desc->name)
        return make(desc, out);
    *out = NULL;
    xf_label *label = calloc(1, sizeof *label);
    if (!label)
        return XF_NO_MEMORY();
    xf_call call = {.open = false};
    label->reported = recorded && xf_call_begin(&call, XFER_EVENT_ALLOC, NULL, NULL);
    xfer_status status = make(desc, out);
    if (status == XFER_OK) {
        attach(label, *out, desc->name);
        describe(&call.event, *out);
    } else {
        free(label);
    }
    return xf_call_end(&call, status);
}

void xf_label_begin_free(xfer_buffer *buffer, xf_call *call)
{
    xf_label *label = buffer->label;
    if (label->reported && xf_call_begin(call, XFER_EVENT_FREE, NULL, NULL))
        describe(&call->event, buffer);
    if (label->listed) {
        pthread_mutex_lock(&buffer->device->lock);
        xf_list_remove(&label->link);
        pthread_mutex_unlock(&buffer->device->lock);
    }
}

const char *xf_label_name(const xfer_buffer *buffer)
{
    return buffer && buffer->label ? buffer->label->facts.name : "";
}

void xf_label_share(xfer_buffer *part, const xfer_buffer *whole)
{
    if (part && !part->label && *xf_label_name(whole) &&
        (part->label = calloc(1, sizeof *part->label)))
        xf_name_copy(part->label->facts.name, xf_label_name(whole));
}

static xfer_status list(xfer_device *device, xfer_named_buffer *out, size_t capacity, size_t *count)
{
    if (!count || (capacity && !out))
        return count ? XF_NULL(out) : XF_NULL(count);
    *count = 0;
    XF_TRY(xf_device_use(device, &device));
    const xf_link *labels = &device->ledger.labels;
    pthread_mutex_lock(&device->lock);
    for (xf_link *link = labels->next; link != labels; link = link->next, ++*count)
        if (*count < capacity)
            out[*count] = XF_CONTAINER(link, xf_label, link)->facts;
    pthread_mutex_unlock(&device->lock);
    xf_device_unref(device);
    return XFER_OK;
}

xfer_status xfer_list_named_buffers(xfer_device *device, xfer_named_buffer *out, size_t capacity,
                                    size_t *count)
{
    return XF_PUBLIC(list(device, out, capacity, count));
}

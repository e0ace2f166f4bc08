/* The statistics as JSON; docs/tracing.md has the format. */
#include "core/device/device.h"
#include "core/trace/json.h"

#include <stdlib.h>
#include <xfer/pool.h>

static void add_seconds(xf_json *out, const char *before, double seconds)
{
    xf_json_fixed(out, before, seconds < 0 ? XF_NO_TIME : (uint64_t)(seconds * 1e9 + 0.5), 9);
}

/* Ends an object. */
static void add_tally(xf_json *out, const xfer_tally *tally)
{
    xf_json_count(out, "\"calls\": ", tally->calls);
    xf_json_count(out, ", \"bytes\": ", tally->bytes);
    xf_json_count(out, ", \"timed_calls\": ", tally->timed_calls);
    add_seconds(out, ", \"host_seconds\": ", tally->times.host_seconds);
    add_seconds(out, ", \"queued_seconds\": ", tally->times.queued_seconds);
    add_seconds(out, ", \"device_seconds\": ", tally->times.device_seconds);
    xf_json_raw(out, "}");
}

static void add_named_tally(xf_json *out, const char *before, const char *name,
                            const xfer_tally *tally)
{
    xf_json_string(out, before, name);
    xf_json_raw(out, ": {");
    add_tally(out, tally);
}

static void add_stats(xf_json *out, const xfer_stats *stats)
{
    const char *comma = "";
    xf_json_raw(out, ",\n \"copies\": [");
    for (xfer_direction direction = XFER_UPLOAD; direction <= XFER_ON_HOST; direction++) {
        for (xfer_strategy strategy = XF_DIRECT; strategy < XF_STRATEGIES; strategy++) {
            if (!stats->copies[direction][strategy].calls)
                continue;
            xf_json_raw(out, comma);
            xf_json_string(out, "\n  {\"direction\": ", xfer_direction_name(direction));
            xf_json_string(out, ", \"strategy\": ", xfer_strategy_name(strategy));
            xf_json_raw(out, ", ");
            add_tally(out, &stats->copies[direction][strategy]);
            comma = ",";
        }
    }
    add_named_tally(out, "],\n ", "spans", &stats->spans);
    add_named_tally(out, ",\n ", "fills", &stats->fills);
    add_named_tally(out, ",\n ", "allocations", &stats->allocations);
    for (xfer_setup setup = XFER_SETUP_DRIVER; setup < XF_SETUPS; setup++)
        add_named_tally(out, setup ? ",\n  " : ",\n \"setup\": {\n  ", xfer_setup_name(setup),
                        &stats->setup[setup]);
    xf_json_count(out, "},\n \"ring_bytes\": ", stats->ring_bytes);
}

static xfer_status add_pools(xf_json *out, xfer_device *device)
{
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++) {
        xfer_pool_stats pool;
        XF_TRY(xfer_pool_get_stats(device, kind, &pool));
        xf_json_string(out, kind == XFER_PAGEABLE ? ",\n \"pools\": {\n  " : "},\n  ",
                       xfer_kind_name(kind));
        xf_json_count(out, ": {\"buffers\": ", pool.buffers);
        xf_json_count(out, ", \"requested_bytes\": ", pool.requested_bytes);
        xf_json_count(out, ", \"reserved_bytes\": ", pool.reserved_bytes);
        xf_json_count(out, ", \"waste_bytes\": ", pool.reserved_bytes - pool.requested_bytes);
        xf_json_count(out, ", \"waiting_bytes\": ", pool.waiting_bytes);
        xf_json_count(out, ", \"peak_requested_bytes\": ", pool.peak_requested_bytes);
        xf_json_count(out, ", \"peak_reserved_bytes\": ", pool.peak_reserved_bytes);
        xf_json_count(out, ", \"limit_bytes\": ", pool.limit_bytes);
    }
    xf_json_raw(out, "}}");
    return XFER_OK;
}

static void add_buffers(xf_json *out, xfer_device *device)
{
    const xf_link *labels = &device->ledger.labels;
    xf_json_raw(out, ",\n \"named_buffers\": [");
    pthread_mutex_lock(&device->lock);
    for (xf_link *link = labels->next; link != labels; link = link->next) {
        const xfer_named_buffer *buffer = &XF_CONTAINER(link, xf_label, link)->facts;
        xf_json_string(out, "\n  {\"name\": ", buffer->name);
        xf_json_string(out, ", \"kind\": ", xfer_kind_name(buffer->kind));
        xf_json_count(out, ", \"bytes\": ", buffer->bytes);
        xf_json_raw(out, link->next == labels ? "}" : "},");
    }
    pthread_mutex_unlock(&device->lock);
    xf_json_raw(out, "]");
}

static xfer_status add_device(xf_json *out, xfer_device *device)
{
    xfer_stats stats;
    XF_TRY(xfer_get_stats(device, &stats));
    xf_json_string(out, "{\"format\": 1, \"device\": ", device->caps.info.name);
    xf_json_string(out, ", \"model\": ", device->caps.info.model);
    add_stats(out, &stats);
    XF_TRY(add_pools(out, device));
    add_buffers(out, device);
    xf_json_raw(out, "}\n");
    return out->failed ? XF_NO_MEMORY() : XFER_OK;
}

static xfer_status get_json(xfer_device *device, char **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(xf_device_use(device, &device));
    xf_json json = {0};
    xfer_status status = add_device(&json, device);
    xf_device_unref(device);
    if (status == XFER_OK)
        *out = json.text;
    else
        free(json.text);
    return status;
}

xfer_status xfer_get_stats_json(xfer_device *device, char **out)
{
    return XF_PUBLIC(get_json(device, out));
}

/* `xfer explain`: a copy's plan, or a buffer's placement, with the reason. */
#include "commands.h"
#include "explain_options.h"
#include "policy/choice.h"
#include "units.h"

#include <stdio.h>

/* What the library said, all of it before anything is printed. */
typedef struct {
    xfer_device *device;
    xfer_queue *queue;
    xfer_buffer *buffers[2];
    xfer_view views[2];
    xfer_placement placements[2];
    xfer_device_info info;
    xfer_plan plan;
    xfer_profile profile;
} answer;

static xfer_status create_end(const explain_request *request, size_t which, answer *out)
{
    const explain_end *end = &request->ends[which];
    xfer_dim3 extent = {request->extent[0], request->extent[1], request->extent[2]};
    size_t row_pitch = end->pitches[0], slice_pitch = end->pitches[1];
    xfer_buffer_desc desc = {.kind = end->kind, .device = out->device, .use = request->use};
    if (request->axes == 1) {
        desc.bytes = request->bytes;
    } else if (slice_pitch) { /* A buffer's own slices are never padded. */
        desc.bytes = slice_pitch * extent.z;
    } else {
        desc.elem_size = request->elem_size;
        desc.extent = extent;
        desc.row_pitch = row_pitch;
    }
    xfer_status status = xfer_buffer_create(&desc, &out->buffers[which]);
    if (status != XFER_OK)
        return status;
    out->views[which] = xfer_view_of(out->buffers[which]);
    if (slice_pitch)
        out->views[which] = xfer_view_as_3d(out->views[which], request->elem_size, extent,
                                            (ptrdiff_t)row_pitch, (ptrdiff_t)slice_pitch);
    return xfer_buffer_get_placement(out->buffers[which], &out->placements[which]);
}

static bool ask(const explain_request *request, answer *out)
{
    if (xfer_device_open(request->device, &out->device) != XFER_OK ||
        xfer_device_warm_up(out->device, NULL) != XFER_OK ||
        xfer_device_get_info(out->device, &out->info) != XFER_OK ||
        xfer_device_get_profile(out->device, &out->profile) != XFER_OK ||
        (request->queued && xfer_queue_create(out->device, &out->queue) != XFER_OK))
        return false;
    for (size_t i = 0; i < request->end_count; i++)
        if (create_end(request, i, out) != XFER_OK)
            return false;
    xfer_copy_desc desc = request->copy;
    desc.queue = out->queue;
    return request->end_count < 2 ||
           xfer_copy_plan(&desc, out->views[EXPLAIN_TO], out->views[EXPLAIN_FROM], &out->plan) ==
               XFER_OK;
}

static void print_shape(const explain_request *request)
{
    printf("%-11s%s", "shape", figure_of_bytes((double)request->bytes).text);
    for (size_t axis = 0; request->axes > 1 && axis < request->axes; axis++)
        printf("%s%zu", axis == 0 ? ": " : "x", request->extent[axis]);
    if (request->axes > 1)
        printf(" elements of %zu B", request->elem_size);
    putchar('\n');
}

static void print_end(const char *label, xfer_kind kind, const xfer_view *view,
                      const xfer_placement *placement)
{
    printf("%-11s%s", label, xfer_kind_name(kind));
    for (uint32_t axis = 1; axis < view->axes; axis++)
        printf(", %s %td B apart", axis == 1 ? "rows" : "slices", view->stride[axis]);
    putchar('\n');
    if (kind != XFER_AUTO)
        return;
    printf("%-11s%s memory", "placement", xfer_kind_name(placement->host));
    if (placement->host == placement->device)
        puts(" alone");
    else
        printf(" for the host, %s memory for kernels\n", xfer_kind_name(placement->device));
    printf("%-11s%s\n", "reason", placement->reason);
}

static void print_route(const char *label, const xfer_route *route, double bytes)
{
    printf("%-11s%-8s %9s %6s GB/s", label, xfer_strategy_name(route->strategy),
           figure_of_seconds(route->seconds).text,
           figure_of(bytes / route->seconds / 1e9, "").text);
    if (route->threads > 0)
        printf(", %zu thread%s", route->threads, route->threads == 1 ? "" : "s");
    if (route->chunk_bytes > 0)
        printf(", chunks of %s", figure_of_bytes((double)route->chunk_bytes).text);
    putchar('\n');
}

static void print_answer(const explain_request *request, const answer *found)
{
    static const char *const sources[] = {[XFER_PROFILE_ASSUMED] = "assumed from its attributes",
                                          [XFER_PROFILE_MEASURED] = "measured",
                                          [XFER_PROFILE_FIXED] = "fixed by XFER_PROFILE"};
    bool copies = request->end_count == 2;
    printf("%-11s%s: %s\n", "device", found->info.name, found->info.model);
    print_shape(request);
    for (size_t i = 0; i < request->end_count; i++)
        print_end(!copies             ? "kind"
                  : i == EXPLAIN_FROM ? "from"
                                      : "to",
                  request->ends[i].kind, &found->views[i], &found->placements[i]);
    if (copies) {
        const xfer_route *route;
        putchar('\n');
        for (size_t i = 0; (route = plan_route(&found->plan, i)); i++)
            print_route(i == 0 ? "strategy" : "runner-up", route, (double)request->bytes);
        printf("%-11s%s\n", "reason", found->plan.reason);
    }
    printf("\nTimes are predicted from the device's profile, which is %s.\n"
           "For the same answers in another run, set:\nXFER_PROFILE=%s\n",
           sources[found->profile.source], found->profile.text);
}

int explain_command(int argc, char **argv)
{
    explain_request request;
    if (!explain_request_parse(argc, argv, &request))
        return STATUS_USAGE;
    if (request.help) {
        fputs(explain_usage, stdout);
        return STATUS_OK;
    }
    answer found = {0};
    int status = STATUS_OK;
    if (ask(&request, &found))
        print_answer(&request, &found);
    else
        status = complain(STATUS_FAILED, "%s", xfer_last_error());
    xfer_free(found.buffers[EXPLAIN_TO]);
    xfer_free(found.buffers[EXPLAIN_FROM]);
    xfer_queue_destroy(found.queue);
    xfer_device_close(found.device);
    return status;
}

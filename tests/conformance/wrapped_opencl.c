/* The application's own OpenCL contexts, queues and events. */
#include "app_opencl.h"
#include "wrapping.h"

#include <xfer/opencl.h>

static cl_device_id fixture_id(void)
{
    cl_device_id id = NULL;
    assert_ok(xfer_opencl_device(fixture.device, &id));
    return id;
}

static cl_context fixture_context(void)
{
    cl_context context = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    return context;
}

static void release_context(void *context)
{
    assert_opencl(cl.clReleaseContext(context));
}

static void release_stream(void *stream)
{
    assert_opencl(cl.clReleaseCommandQueue(stream));
}

static cl_context new_context(void)
{
    cl_device_id id = fixture_id();
    cl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    require(context);
    defer(release_context, context);
    return context;
}

static cl_command_queue new_stream(cl_context context, cl_command_queue_properties properties)
{
    cl_command_queue stream = cl.clCreateCommandQueue(context, fixture_id(), properties, NULL);
    require(stream);
    defer(release_stream, stream);
    return stream;
}

static xfer_queue *wrap(cl_command_queue stream)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_opencl_wrap_queue(stream, &queue));
    return destroy_later(queue);
}

static void a_wrapped_queue_keeps_its_order_and_counts_for_blocking_copies(void)
{
    cl_command_queue stream = new_stream(fixture_context(), 0);
    xfer_queue *queue = wrap(stream);
    assert_ptr_equal(xfer_queue_device(queue), fixture.device);
    assert_ptr_equal(fixture.app->stream_of(queue), stream);
    check_round_trips(queue);
    check_order_on(queue, stream);
    check_blocking_copy_waits_for(stream, true);
}

static void copies_keep_their_place_on_an_out_of_order_queue(void)
{
    cl_command_queue stream = new_stream(fixture_context(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    xfer_queue *queue = wrap(stream);
    check_round_trips(queue);
    check_blocking_copy_waits_for(stream, true);

    /* The application's commands have no order of their own: the upload waits for a user event. */
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    test_memory *a = new_memory(MEMORY_DEVICE, MIB);
    test_memory *b = new_memory(MEMORY_DEVICE, MIB);
    cl_mem mem = NULL;
    assert_ok(xfer_opencl_mem(a->buffer, &mem));
    cl_event go = cl_extra.clCreateUserEvent(fixture_context(), NULL);
    assert_opencl(cl.clEnqueueWriteBuffer(stream, mem, CL_FALSE, 0, MIB, src->host, 1, &go, NULL));
    assert_ok(xfer_copy_async(queue, b->view, a->view));
    app_reads(stream, b, dst);
    assert_opencl(cl.clFlush(stream));
    sleep_us(20000);
    assert_opencl(cl_extra.clSetUserEventStatus(go, CL_COMPLETE));
    fixture.app->finish(stream);
    assert_opencl(cl.clReleaseEvent(go));
    assert_holds(dst, src->seed);
}

static void a_context_gives_one_device_which_holds_what_it_wraps(void)
{
    cl_device_id id = fixture_id();
    cl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue stream = cl.clCreateCommandQueue(context, id, 0, NULL);
    xfer_device *device = NULL;
    xfer_device *again = NULL;
    xfer_queue *queue = NULL;
    cl_context reported = NULL;
    xfer_device_info info;
    assert_ok(xfer_opencl_wrap_context(context, id, &device));
    assert_ok(xfer_opencl_wrap_context(context, NULL, &again));
    assert_ok(xfer_opencl_wrap_queue(stream, &queue));
    assert_ptr_not_equal(device, fixture.device);
    assert_ptr_equal(again, device);
    assert_ptr_equal(xfer_queue_device(queue), device);
    assert_ok(xfer_opencl_context(device, &reported));
    assert_ptr_equal(reported, context);

    release_stream(stream);
    release_context(context);
    xfer_device_close(device);
    xfer_device_close(again);
    check_round_trips(queue);
    xfer_queue_destroy(queue);
    assert_invalid(xfer_device_get_info(device, &info), "closed");
}

static void the_applications_objects_outlive_their_wrappers(void)
{
    cl_command_queue stream = new_stream(new_context(), 0);
    /* More often than there are devices for wrapped contexts. */
    for (int round = 0; round < 40; round++) {
        xfer_queue *queue = NULL;
        assert_ok(xfer_opencl_wrap_queue(stream, &queue));
        xfer_queue_destroy(queue);
    }
    assert_opencl(cl.clEnqueueMarkerWithWaitList(stream, 0, NULL, NULL));
    fixture.app->finish(stream);
}

static void fences_and_events_order_each_others_queues(void)
{
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    test_memory *a = new_memory(MEMORY_DEVICE, MIB);
    test_memory *b = new_memory(MEMORY_DEVICE, MIB);
    cl_command_queue before = fixture.app->own_stream();
    cl_command_queue after = new_stream(fixture_context(), 0);
    xfer_queue *queue = new_queue();
    xfer_fence *fence = NULL;
    cl_event mine = NULL;
    cl_event theirs = NULL;

    hold_stream(before);
    app_writes(before, a, src);
    assert_opencl(cl.clEnqueueMarkerWithWaitList(before, 0, NULL, &mine));
    assert_ok(xfer_opencl_wrap_event(NULL, mine, &fence));
    assert_false(fence_reached(fence));
    assert_ok(xfer_queue_after(queue, fence));
    assert_ok(xfer_copy_async(queue, b->view, a->view));
    assert_ok(xfer_opencl_event(new_fence(queue), &theirs));
    assert_opencl(cl.clEnqueueBarrierWithWaitList(after, 1, &theirs, NULL));
    app_reads(after, b, dst);
    assert_opencl(cl.clReleaseEvent(mine));
    hold_release_soon();
    assert_ok(xfer_fence_wait(fence));
    assert_true(hold_is_over());
    fixture.app->finish(after);
    assert_holds(dst, src->seed);
    xfer_fence_destroy(fence);
}

static void handles_of_another_context_are_refused_and_stay_usable(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, KIB);
    test_memory *host = new_memory(MEMORY_GUARDED, KIB);
    cl_context context = new_context();
    cl_command_queue stream = new_stream(context, 0);
    xfer_queue *queue = wrap(stream);
    xfer_device *none = NULL;
    xfer_fence *fence = NULL;
    cl_event event = NULL;
    assert_opencl(cl.clEnqueueMarkerWithWaitList(stream, 0, NULL, &event));

    assert_invalid(xfer_opencl_wrap_event(fixture.device, event, &fence), "another context");
    assert_refused(xfer_copy_async(queue, device->view, host->view), XFER_ERROR_UNSUPPORTED,
                   "context");
    assert_invalid(xfer_opencl_wrap_context(context, (cl_device_id)&event, &none), "not one of");
    assert_invalid(xfer_opencl_wrap_context(NULL, NULL, &none), "NULL");
    xfer_queue *no_queue = NULL;
    assert_invalid(xfer_opencl_wrap_queue(NULL, &no_queue), "NULL");

    assert_ok(xfer_opencl_wrap_event(xfer_queue_device(queue), event, &fence));
    assert_ok(xfer_queue_after(new_queue(), fence));
    xfer_fence_destroy(fence);
    assert_opencl(cl.clReleaseEvent(event));
    assert_ok(xfer_queue_wait(queue));
    assert_untouched(device);
}

static const test_case cases[] = {
    TEST_IF(on_opencl, a_wrapped_queue_keeps_its_order_and_counts_for_blocking_copies),
    TEST_IF(on_opencl, copies_keep_their_place_on_an_out_of_order_queue),
    TEST_IF(on_opencl, a_context_gives_one_device_which_holds_what_it_wraps),
    TEST_IF(on_opencl, the_applications_objects_outlive_their_wrappers),
    TEST_IF(on_opencl, fences_and_events_order_each_others_queues),
    TEST_IF(on_opencl, handles_of_another_context_are_refused_and_stay_usable),
};

const test_subject wrapped_opencl_subject = SUBJECT("wrapped_opencl", cases);

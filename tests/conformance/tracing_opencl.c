/* Spans on OpenCL queues with and without profiling. */
#include "app_opencl.h"
#include "spanning.h"

#include <xfer/opencl.h>

static xfer_queue *wrap_new_queue(cl_command_queue_properties properties)
{
    cl_context context = NULL;
    cl_device_id id = NULL;
    xfer_queue *queue = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    assert_ok(xfer_opencl_device(fixture.device, &id));
    cl_command_queue stream = cl.clCreateCommandQueue(context, id, properties, NULL);
    require(stream);
    assert_ok(xfer_opencl_wrap_queue(stream, &queue));
    assert_opencl(cl.clReleaseCommandQueue(stream));
    return destroy_later(queue);
}

static xfer_times time_nothing(xfer_queue *queue)
{
    xfer_span *span = new_span(queue, "nothing");
    assert_ok(xfer_span_end(span));
    return times_of(span);
}

static void device_time_is_unavailable_without_profiling_or_order(void)
{
    assert_host_time_only(time_nothing(new_queue()));
    assert_host_time_only(time_nothing(wrap_new_queue(0)));
    assert_host_time_only(time_nothing(
        wrap_new_queue(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)));
}

static double seconds_at(cl_event event, cl_profiling_info which, cl_ulong origin)
{
    cl_ulong ns = 0;
    assert_opencl(cl.clGetEventProfilingInfo(event, which, sizeof ns, &ns, NULL));
    return (double)(ns - origin) * 1e-9;
}

static void a_span_covers_the_command_within_it(void)
{
    xfer_queue *queue = wrap_new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_mem memory = NULL;
    cl_event fill = NULL;
    cl_ulong start = 0;
    assert_ok(xfer_opencl_mem(new_buffer(XFER_DEVICE, 16 * MIB), &memory));
    double began = now_seconds();
    xfer_span *span = new_span(queue, "fill");
    assert_opencl(cl.clEnqueueFillBuffer(fixture.app->stream_of(queue), memory, "x", 1, 0, 16 * MIB,
                                         0, NULL, &fill));
    assert_ok(xfer_span_end(span));
    xfer_times times = times_of(span);
    assert_opencl(
        cl.clGetEventProfilingInfo(fill, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    assert_true(times.device_seconds >= seconds_at(fill, CL_PROFILING_COMMAND_END, start));
    assert_true(times.device_seconds <= now_seconds() - began);
    assert_opencl(cl.clReleaseEvent(fill));
}

static const test_case cases[] = {
    TEST_IF(on_opencl, device_time_is_unavailable_without_profiling_or_order),
    TEST_IF(on_opencl, a_span_covers_the_command_within_it),
};

const test_subject tracing_opencl_subject = SUBJECT("tracing_opencl", cases);

/* The OpenCL objects that libxfer hands out. */
#include "app_opencl.h"
#include "subjects.h"

#include <xfer/opencl.h>

static void the_queue_is_in_order_and_in_the_devices_context(void)
{
    cl_command_queue queue = fixture.app->stream_of(new_queue());
    cl_context context = NULL;
    cl_device_id device = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    assert_ok(xfer_opencl_device(fixture.device, &device));

    void *handle = NULL;
    assert_opencl(cl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof handle, &handle, NULL));
    assert_ptr_equal(handle, context);
    assert_opencl(cl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof handle, &handle, NULL));
    assert_ptr_equal(handle, device);
    cl_command_queue_properties properties = 0;
    assert_opencl(
        cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    assert_false(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void a_cl_mem_is_its_buffer_alone(void)
{
    for (xfer_kind kind = XFER_PINNED; next_kind(&kind);) {
        test_memory *before = new_memory(memory_of_kind(kind), 1001);
        test_memory *memory = new_memory(memory_of_kind(kind), 1001);
        test_memory *after = new_memory(memory_of_kind(kind), 1001);
        test_memory *src = new_memory(MEMORY_PINNED, 1001);
        cl_mem mem = NULL;
        cl_mem again = NULL;
        size_t bytes = 0;
        assert_ok(xfer_opencl_mem(memory->buffer, &mem));
        assert_ok(xfer_opencl_mem(memory->buffer, &again));
        assert_ptr_equal(mem, again);
        assert_opencl(cl.clGetMemObjectInfo(mem, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
        assert_int_equal(bytes, 1001);

        assert_opencl(cl.clEnqueueWriteBuffer(fixture.app->own_stream(), mem, CL_TRUE, 0, bytes,
                                              src->host, 0, NULL, NULL));
        fixture.app->finish(fixture.app->own_stream());
        assert_holds(memory, src->seed);
        assert_untouched(before);
        assert_untouched(after);

        assert_ok(xfer_opencl_mem(new_buffer(kind, 0), &mem));
        assert_null(mem);
    }
}

static void host_kinds_have_no_cl_mem(void)
{
    cl_mem mem = NULL;
    assert_refused(xfer_opencl_mem(new_buffer(XFER_PINNED, 1), &mem), XFER_ERROR_INVALID, "pinned");
    assert_refused(xfer_opencl_mem(new_buffer(XFER_PAGEABLE, 1), &mem), XFER_ERROR_INVALID,
                   "pageable");
}

static const test_case cases[] = {
    TEST_IF(on_opencl, the_queue_is_in_order_and_in_the_devices_context),
    TEST_IF(on_opencl, a_cl_mem_is_its_buffer_alone),
    TEST_IF(on_opencl, host_kinds_have_no_cl_mem),
};

const test_subject opencl_subject = SUBJECT("opencl", cases);

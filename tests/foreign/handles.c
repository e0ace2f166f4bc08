/* Wrapped memory on a discrete OpenCL GPU, watched through the layer. */
#include "app_opencl.h"
#include "opencl_layer.h"
#include "testing.h"

#include <xfer/opencl.h>
#include <xfer/wrap.h>

static xfer_memory_desc start(void)
{
    fixture_open("opencl");
    return (xfer_memory_desc){fixture.device, new_memory(MEMORY_GUARDED, MIB)->host, .bytes = MIB};
}

/* The layer's device keeps no copy, so the mapping itself is what there is to see. */
static void a_free_fetches_the_drivers_copy(void)
{
    xfer_memory_desc desc = start();
    opencl_layer_state before = opencl_layer_get_state();
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_wrap_host(&desc, &buffer, NULL));
    assert_int_not_equal(opencl_layer_get_state().last_map_flags, CL_MAP_READ);
    xfer_free(buffer);
    opencl_layer_state after = opencl_layer_get_state();
    assert_int_equal(after.last_map_flags, CL_MAP_READ);
    assert_int_equal(after.maps, before.maps);
    assert_int_equal(after.mems, before.mems);
}

static void a_refused_wrap_leaves_the_memory_free_to_wrap(void)
{
    xfer_memory_desc desc = start();
    xfer_buffer *buffer = NULL;
    opencl_layer_refuse_buffers(true);
    assert_refused(xfer_wrap_host(&desc, &buffer, NULL), XFER_ERROR_OUT_OF_MEMORY,
                   "clCreateBuffer");
    opencl_layer_refuse_buffers(false);
    assert_ok(xfer_wrap_host(&desc, &buffer, NULL));
    xfer_free(buffer);
}

static void a_whole_cl_mem_is_filled_far_from_its_start(void)
{
    static const uint32_t pattern = 0x01020304;
    fixture_open("opencl");
    cl_context context = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    long before = opencl_layer_get_state().mems;
    cl_mem mem = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, GIB, NULL, NULL);
    require(mem);
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_opencl_wrap_mem(fixture.device, mem, &buffer));
    assert_opencl(cl.clReleaseMemObject(mem));
    xfer_view end = slice(xfer_view_of(buffer), GIB - sizeof pattern, sizeof pattern);
    uint32_t seen = 0;
    assert_ok(xfer_fill(end, &pattern, sizeof pattern));
    assert_ok(xfer_copy(xfer_view_bytes(&seen, sizeof seen), end));
    assert_int_equal(seen, pattern);
    xfer_free(buffer);
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(opencl_layer_get_state().mems, before);
}

#if XFER_HAVE_CUDA
static void a_free_waits_although_cuda_is_capturing(void)
{
    xfer_memory_desc desc = start();
    xfer_buffer *buffer = NULL;
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    xfer_queue *queue = new_independent_queue();
    new_device("cuda:0");
    assert_ok(xfer_wrap_host(&desc, &buffer, NULL));
    hold_queue(queue);
    hold_release_soon();
    fixture.app->upload(fixture.app->stream_of(queue), buffer, src->host, MIB);
    xfer_reclaim_suspend();
    xfer_free(buffer);
    xfer_reclaim_resume();
    assert_noise(desc.ptr, MIB, src->seed);
}
#endif

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        TEST(a_free_fetches_the_drivers_copy),
        TEST(a_refused_wrap_leaves_the_memory_free_to_wrap),
        TEST(a_whole_cl_mem_is_filled_far_from_its_start),
#if XFER_HAVE_CUDA
        TEST(a_free_waits_although_cuda_is_capturing),
#endif
    };
    static const test_subject subject = ISOLATED_SUBJECT("handles", cases);
    reset_xfer_environment();
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}

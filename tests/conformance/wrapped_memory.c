/* Buffers over the application's host memory and its cl_mem objects. */
#include "foreign_memory.h"

#if XFER_HAVE_OPENCL
#include "app_opencl.h"
#endif

#include <xfer/opencl.h>

static bool can_wrap(void)
{
    return !on_cuda() || can_pin();
}

static bool wraps_for_an_accelerator(void)
{
    return can_wrap() && on_accelerator();
}

static bool wraps_by_registering(void)
{
    return on_cuda() && can_pin();
}

static bool wraps_with_a_pointer(void)
{
    return can_wrap() && !(on_opencl() && has_feature(XFER_FEATURE_GPU));
}

static bool cannot_wrap(void)
{
    return !can_wrap();
}

static xfer_buffer *wrap(const xfer_memory_desc *desc)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_wrap_host(desc, &buffer, NULL));
    return buffer;
}

/* Seen through the driver alone, except on the host device. */
static test_memory *as_memory(xfer_buffer *buffer)
{
    xfer_view view = xfer_view_of(buffer);
    return new_memory_over(buffer, on_accelerator() ? XFER_DEVICE : XFER_ZERO_COPY, view.extent[0]);
}

static void it_tells_whether_the_memory_is_shared(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 128 * KIB);
    for (size_t offset = 0; offset <= 16; offset += 16) {
        bool integrated = on_opencl() && has_feature(XFER_FEATURE_GPU);
        bool expected =
            !on_opencl() || (has_feature(XFER_FEATURE_SHARED_MEMORY) && !(integrated && offset));
        bool shared = !expected;
        xfer_buffer *buffer = NULL;
        assert_ok(xfer_wrap_host(part_of(memory, offset, 64 * KIB), &buffer, &shared));
        assert_int_equal(shared, expected);
        assert_ptr_equal(xfer_host_ptr(buffer), integrated ? NULL : memory->host + offset);
        xfer_free(buffer);
    }
}

static void shared_memory_needs_no_copy(void)
{
    test_memory *memory = new_memory(MEMORY_MALLOC, 100001);
    test_memory *seen = as_memory(free_later(wrap(all_of(memory))));
    assert_holds(memory, seen->seed);
    memory_scramble(memory);
    assert_holds(seen, memory->seed);
}

static void the_contents_go_in_and_come_out(void)
{
    for (size_t offset = 0; offset < 4; offset += 3, fixture_clean_up()) {
        test_memory *memory = new_memory(MEMORY_GUARDED, MIB);
        test_memory *old = new_memory(MEMORY_DEVICE, 500001);
        test_memory *fresh = new_memory(MEMORY_DEVICE, old->bytes);
        xfer_buffer *buffer = wrap(part_of(memory, offset, old->bytes));
        assert_ok(xfer_copy(old->view, xfer_view_of(buffer)));
        assert_holds(old, memory->seed + offset);
        assert_ok(xfer_copy_async(new_queue(), xfer_view_of(buffer), fresh->view));
        xfer_free(buffer);
        assert_noise(read_changed_range(memory, offset, old->bytes), old->bytes, fresh->seed);
        assert_false(driver_has_locked(memory->host + offset));
    }
}

static void the_host_acquires_its_own_memory(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 64 * KIB);
    test_memory *seen = as_memory(free_later(wrap(all_of(memory))));
    xfer_lease lease;
    assert_ok(xfer_acquire(NULL, slice(seen->view, 0, memory->bytes), XFER_WRITE, &lease));
    assert_ptr_equal(lease.ptr, memory->host);
    assert_holds(memory, seen->seed);
    memory_scramble(memory);
    assert_ok(xfer_release(&lease));
    assert_holds(seen, memory->seed);
}

static void strided_work_is_right_at_any_alignment(void)
{
    for (size_t offset = 0; offset < 8; offset += 5, fixture_clean_up()) {
        test_memory *memory = new_memory(MEMORY_GUARDED, 128 * KIB);
        test_memory *seen = as_memory(free_later(wrap(part_of(memory, offset, 64 * KIB))));
        check_strided_work(seen, new_memory(MEMORY_DEVICE, 64 * KIB));
        check_strided_work(seen, new_memory(MEMORY_MALLOC, 64 * KIB));
    }
}

static void freeing_waits_for_the_applications_work(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, MIB);
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    xfer_queue *queue = new_independent_queue();
    xfer_buffer *buffer = wrap(all_of(memory));
    hold_queue(queue);
    hold_release_soon();
    fixture.app->upload(fixture.app->stream_of(queue), buffer, src->host, MIB);
    xfer_free(buffer);
    assert_holds(memory, src->seed);
}

static void a_read_only_buffer_is_not_written(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 64 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, memory->bytes);
    xfer_view view = xfer_view_of(free_later(wrap(read_only(all_of(memory)))));
    xfer_lease lease;
    assert_unwritable(view, "read-only");
    assert_invalid(xfer_acquire(NULL, view, XFER_WRITE, &lease), "read-only");
    assert_invalid(xfer_acquire(new_queue(), view, XFER_DISCARD, &lease), "read-only");
    assert_ok(xfer_copy(device->view, view));
    assert_holds(device, memory->seed);
    assert_untouched(memory);
    assert_ptr_equal(xfer_host_ptr(view.buffer), memory->host);

    xfer_buffer *buffer = NULL;
    assert_invalid(xfer_wrap_host(all_of(new_read_only_file(KIB)), &buffer, NULL), "read-only");
}

static void the_pointer_stays_an_ordinary_one(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 256 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, memory->bytes);
    xfer_buffer *buffer = free_later(wrap(read_only(part_of(memory, 0, 64 * KIB))));
    require(xfer_host_ptr(buffer));
    assert_ok(xfer_copy(device->view, memory->view));
    assert_holds(device, memory->seed);
    assert_invalid(xfer_free_ptr(memory->host), "foreign pointer");
    assert_invalid(xfer_copy(memory->view, device->view), "wrapped read-only");
    buffer = free_later(wrap(part_of(memory, 128 * KIB, KIB)));
    assert_invalid(xfer_copy(slice(memory->view, 128 * KIB + 1, KIB), xfer_view_of(buffer)),
                   "overlap");
}

static void wraps_and_pins_share_registrations(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 512 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, 64 * KIB);
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_pin(part_of(memory, 0, 192 * KIB)));
    assert_refused(xfer_wrap_host(all_of(memory), &buffer, NULL), XFER_ERROR_BUSY, "only partly");
    assert_false(driver_has_locked(memory->host + 256 * KIB));
    test_memory *seen = as_memory(free_later(wrap(part_of(memory, 64 * KIB, 128 * KIB))));
    assert_ok(xfer_pin(part_of(memory, 128 * KIB, 256 * KIB)));
    assert_ok(xfer_unpin(part_of(memory, 0, 192 * KIB)));
    assert_ok(xfer_unpin(part_of(memory, 128 * KIB, 256 * KIB)));
    check_strided_work(seen, device);
    assert_invalid(xfer_unpin(part_of(memory, 64 * KIB, 128 * KIB)), "not pinned");
}

static void registered_memory_is_borrowed_whole_or_refused(void)
{
    static const memory_sort locked[] = {MEMORY_CUDA_REGISTERED, MEMORY_CUDA_PINNED, MEMORY_PINNED};
    test_memory *device = new_memory(MEMORY_DEVICE, 64 * KIB);
    xfer_buffer *buffer = NULL;
    for (size_t i = 0; i < COUNT(locked); i++) {
        test_memory *whole = new_memory(locked[i], 256 * KIB);
        buffer = wrap(part_of(whole, KIB, 64 * KIB));
        check_strided_work(as_memory(buffer), device);
        xfer_free(buffer);
        assert_true(driver_has_locked(whole->host + KIB));
    }
    assert_invalid(xfer_wrap_host(all_of(new_memory(MEMORY_CUDA_MANAGED, KIB)), &buffer, NULL),
                   "managed");

    test_memory *partly = new_memory(MEMORY_CUDA_MIDDLE_REGISTERED, 256 * KIB);
    assert_refused(xfer_wrap_host(all_of(partly), &buffer, NULL), XFER_ERROR_BUSY, "only partly");
    assert_false(driver_has_locked(partly->host));
}

static void bad_wraps_are_refused(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 64 * KIB);
    xfer_buffer *buffer = free_later(wrap(part_of(memory, 0, KIB)));
    free_later(wrap(part_of(memory, KIB, KIB)));
    assert_refused(xfer_wrap_host(all_of(memory), &buffer, NULL), XFER_ERROR_BUSY,
                   "already wrapped");
    assert_null(buffer);
    assert_invalid(xfer_wrap_host(NULL, &buffer, NULL), "desc is NULL");
    assert_invalid(xfer_wrap_host(all_of(memory), NULL, NULL), "out is NULL");
    assert_invalid(xfer_wrap_host(part_of(memory, 63 * KIB, 2 * KIB), &buffer, NULL),
                   "not readable");
    assert_invalid(xfer_opencl_wrap_mem(fixture.device, NULL, &buffer), "NULL");
    if (!on_opencl())
        assert_invalid(xfer_opencl_wrap_mem(fixture.device, (void *)memory, &buffer), "no opencl");

    xfer_view empty = xfer_view_of(free_later(wrap(part_of(memory, 0, 0))));
    assert_ok(xfer_copy(empty, slice(memory->view, 0, 0)));
}

static void without_registration_wrapping_is_unsupported(void)
{
    xfer_buffer *buffer = NULL;
    assert_refused(xfer_wrap_host(all_of(new_memory(MEMORY_GUARDED, KIB)), &buffer, NULL),
                   XFER_ERROR_UNSUPPORTED, "cannot lock");
}

#if XFER_HAVE_OPENCL

static void release_mem(void *mem)
{
    assert_opencl(cl.clReleaseMemObject(mem));
}

static cl_mem create_mem(cl_mem_flags flags, size_t bytes)
{
    cl_context context = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    cl_mem mem = cl.clCreateBuffer(context, flags, bytes, NULL, NULL);
    require(mem);
    return mem;
}

static cl_mem new_mem(cl_mem_flags flags, size_t bytes)
{
    cl_mem mem = create_mem(flags, bytes);
    defer(release_mem, mem);
    return mem;
}

static cl_mem new_sub_buffer(cl_mem parent, cl_mem_flags flags, size_t offset, size_t bytes)
{
    cl_buffer_region part = {offset, bytes};
    cl_mem mem = cl.clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL);
    require(mem);
    defer(release_mem, mem);
    return mem;
}

static xfer_buffer *wrap_mem(cl_mem mem)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_opencl_wrap_mem(fixture.device, mem, &buffer));
    return free_later(buffer);
}

static void a_cl_mem_is_retained_and_handed_back(void)
{
    cl_mem mem = create_mem(CL_MEM_READ_WRITE, 3 * MIB);
    test_memory *seen = as_memory(wrap_mem(mem));
    release_mem(mem);
    cl_mem again = NULL;
    assert_ok(xfer_opencl_mem(seen->buffer, &again));
    assert_ptr_equal(again, mem);
    test_memory *host = new_memory(MEMORY_MALLOC, seen->bytes);
    check_copy(NULL, seen, 0, host, 0, seen->bytes);
    check_copy(new_queue(), host, 1, seen, 2, seen->bytes - 2);
}

static void a_sub_buffer_is_its_part_of_the_parent(void)
{
    cl_mem parent = new_mem(CL_MEM_READ_WRITE, 192 * KIB);
    test_memory *whole = as_memory(wrap_mem(parent));
    test_memory *part = as_memory(wrap_mem(new_sub_buffer(parent, 0, 64 * KIB, 64 * KIB)));
    check_strided_work(part, new_memory(MEMORY_MALLOC, 64 * KIB));
    check_copy(NULL, part, 0, new_memory(MEMORY_DEVICE, 64 * KIB), 0, 64 * KIB);
    read_changed_range(whole, 64 * KIB, 64 * KIB);
    assert_invalid(xfer_copy(part->view, slice(whole->view, KIB, 64 * KIB)), "overlap");

    test_memory *own = new_memory(MEMORY_DEVICE, KIB);
    cl_mem mem = NULL;
    assert_ok(xfer_opencl_mem(own->buffer, &mem));
    assert_invalid(xfer_copy(xfer_view_of(wrap_mem(mem)), own->view), "overlap");
}

/* The flags are on a sub-buffer, so that the test can still see the bytes through the parent. */
static void restricted_cl_mems_are_copied_all_the_same(void)
{
    static const cl_mem_flags flags[] = {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_HOST_READ_ONLY,
                                         CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_NO_ACCESS};
    for (size_t i = 0; i < COUNT(flags); i++, fixture_clean_up()) {
        cl_mem parent = new_mem(CL_MEM_READ_WRITE, 64 * KIB);
        test_memory *seen = as_memory(wrap_mem(parent));
        seen->view = xfer_view_of(wrap_mem(new_sub_buffer(parent, flags[i], 0, seen->bytes)));
        test_memory *host = new_memory(MEMORY_MALLOC, seen->bytes);
        check_copy(NULL, seen, 0, host, 0, seen->bytes);
        check_copy(new_queue(), host, 0, seen, 0, seen->bytes);
        xfer_stats before = copy_stats();
        check_strided_work(seen, host);
        if (flags[i] & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY))
            assert_int_equal(copy_stats_since(before).kernel.calls, 0);
    }
}

static void a_cl_mem_of_another_context_is_refused(void)
{
    cl_device_id id = NULL;
    assert_ok(xfer_opencl_device(fixture.device, &id));
    cl_context other = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    require(other);
    cl_mem mem = cl.clCreateBuffer(other, CL_MEM_READ_WRITE, KIB, NULL, NULL);
    xfer_buffer *buffer = NULL;
    assert_invalid(xfer_opencl_wrap_mem(fixture.device, mem, &buffer), "another context");
    cl_uint references = 0;
    assert_opencl(
        cl.clGetMemObjectInfo(mem, CL_MEM_REFERENCE_COUNT, sizeof references, &references, NULL));
    assert_int_equal(references, 1);
    release_mem(mem);
    assert_opencl(cl.clReleaseContext(other));
}

#endif

static const test_case cases[] = {
    TEST_IF(can_wrap, it_tells_whether_the_memory_is_shared),
    TEST_IF(wraps_with_a_pointer, shared_memory_needs_no_copy),
    TEST_IF(can_wrap, the_contents_go_in_and_come_out),
    TEST_IF(can_wrap, the_host_acquires_its_own_memory),
    TEST_IF(can_wrap, strided_work_is_right_at_any_alignment),
    TEST_IF(wraps_for_an_accelerator, freeing_waits_for_the_applications_work),
    TEST_IF(can_wrap, a_read_only_buffer_is_not_written),
    TEST_IF(can_wrap, the_pointer_stays_an_ordinary_one),
    TEST_IF(wraps_by_registering, wraps_and_pins_share_registrations),
    TEST_IF(wraps_by_registering, registered_memory_is_borrowed_whole_or_refused),
    TEST_IF(can_wrap, bad_wraps_are_refused),
    TEST_IF(cannot_wrap, without_registration_wrapping_is_unsupported),
#if XFER_HAVE_OPENCL
    TEST_IF(on_opencl, a_cl_mem_is_retained_and_handed_back),
    TEST_IF(on_opencl, a_sub_buffer_is_its_part_of_the_parent),
    TEST_IF(on_opencl, restricted_cl_mems_are_copied_all_the_same),
    TEST_IF(on_opencl, a_cl_mem_of_another_context_is_refused),
#endif
};

const test_subject wrapped_memory_subject = SUBJECT("wrapped_memory", cases);

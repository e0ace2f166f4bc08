/* Habits of applications that have broken other transfer libraries, and have no subject of their
 * own. */
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if XFER_HAVE_CUDA
#include "app_cuda.h"

#include <dlfcn.h>
#endif

#if XFER_HAVE_OPENCL
#include "app_opencl.h"

#include <xfer/opencl.h>
#endif

static void write_late(void *argument)
{
    test_memory *memory = argument;
    sleep_us(2000);
    noise_write(memory->host, memory->bytes, memory->seed);
}

static void an_upload_sees_what_a_host_function_ahead_of_it_wrote(void)
{
    test_memory *src = new_memory(MEMORY_MALLOC, MIB);
    test_memory *dst = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *queue = new_queue();
    src->seed = noise_fresh();
    fixture.app->call_on_host(fixture.app->stream_of(queue), write_late, src);
    copy_and_wait(queue, dst->view, src->view);
    assert_holds(dst, src->seed);
}

#define SPARSE_BYTES (9 * GIB)

static void unmap_sparse(void *start)
{
    munmap(start, SPARSE_BYTES);
}

/* Only the rows are touched, so this takes little memory. */
static void host_rows_lie_beyond_2_and_4_gib(void)
{
    enum { ROWS = 3, ROW = 600 };
    static const ptrdiff_t pitches[] = {2 * GIB - 8, 2 * GIB + 17, 4 * GIB + 512};
    uint8_t *sparse = mmap(NULL, SPARSE_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(sparse != MAP_FAILED);
    defer(unmap_sparse, sparse);
    madvise(sparse, SPARSE_BYTES, MADV_NOHUGEPAGE);
    xfer_queue *const queues[] = {NULL, new_queue()};
    for (size_t i = 0; i < 2 * COUNT(pitches); i++) {
        ptrdiff_t pitch = pitches[i / 2];
        describe_case("a pitch of %td, %s", pitch, i % 2 ? "queued" : "blocking");
        test_memory *from = new_memory(MEMORY_DEVICE, (size_t)ROWS * ROW);
        test_memory *to = new_memory(MEMORY_DEVICE, (size_t)ROWS * ROW);
        xfer_view rows = xfer_view_2d(sparse, 1, (xfer_dim2){ROW, ROWS}, pitch);
        copy_and_wait(queues[i % 2], rows, from->view);
        for (size_t row = 0; row < ROWS; row++)
            assert_noise(sparse + row * (size_t)pitch, ROW, from->seed + row * ROW);
        copy_and_wait(queues[i % 2], to->view, rows);
        assert_holds(to, from->seed);
    }
}

/* Each word holds its own number, so a length or offset that wraps round is seen. */
static void single_copies_are_longer_than_4_gib(void)
{
    const size_t bytes = 4 * GIB + 4 * KIB, words = bytes / 8, stride = 509;
    assert_ok(xfer_trim(fixture.device));
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, bytes));
    uint64_t *pageable = xfer_host_ptr(new_buffer(XFER_PAGEABLE, bytes));
    require(pageable);
    xfer_view host = xfer_view_bytes(pageable, bytes);
    xfer_queue *queue = new_queue();
    for (uint64_t round = 1; round <= 2; round++) {
        restart_time_limit();
        for (size_t i = (words - 1) % stride; i < words; i += stride)
            pageable[i] = i + round;
        copy_and_wait(round == 1 ? NULL : queue, device, host);
        assert_ok(xfer_fill(host, "", 1));
        assert_int_equal(pageable[words - 1], 0);
        copy_and_wait(round == 1 ? queue : NULL, host, device);
        for (size_t i = (words - 1) % stride; i < words; i += stride)
            if (pageable[i] != i + round)
                fail_test("word %#zx is wrong in round %d", i, (int)round);
    }
    fixture_clean_up();
    assert_ok(xfer_trim(fixture.device));
}

#if XFER_HAVE_CUDA
static __typeof__(cuMemAllocAsync) *allocate_in_order;

static bool has_stream_ordered_allocator(void)
{
    void *driver = on_cuda() ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) : NULL;
    allocate_in_order = driver ? dlsym(driver, "cuMemAllocAsync") : NULL;
    int supported = 0;
    if (allocate_in_order)
        assert_cuda(cu.cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
                                            fixture.info.ordinal));
    return supported;
}

static void free_on_device(void *pointer)
{
    assert_cuda_in_context(cu.cuMemFree((CUdeviceptr)pointer));
}

/* Such memory belongs to no context, and the second block is not at the start of its pool. */
static void a_box_comes_from_the_stream_ordered_allocators_memory(void)
{
    const xfer_dim3 whole = {64, 64, 64}, box = {8, 8, 8};
    const size_t bytes = sizeof(double) * 64 * 64 * 64;
    static test_memory volume;
    CUstream stream = fixture.app->own_stream();
    CUdeviceptr address = 0;
    for (int i = 0; i < 2; i++) {
        assert_cuda_in_context(allocate_in_order(&address, bytes, stream));
        defer(free_on_device, (void *)address);
    }
    fixture.app->finish(stream);
    volume = (test_memory){MEMORY_CUDA_DEVICE, bytes, xfer_view_bytes((void *)address, bytes),
                           .pointer = (void *)address};
    memory_scramble(&volume);
    region part = place(packed(sizeof(double), whole), &volume, 0);
    part.view = xfer_view_crop(part.view, (xfer_dim3){3, 5, 7}, box);
    for (timing when = BLOCKING; when <= QUEUED; when++) {
        try_copy(when, new_region(MEMORY_GUARDED, packed(sizeof(double), box)), part);
        try_copy(when, part, new_region(MEMORY_PINNED, packed(sizeof(double), box)));
    }
}
#endif

#if XFER_HAVE_OPENCL
static cl_int status_of(cl_event event)
{
    cl_int status = CL_QUEUED;
    assert_opencl(
        cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

/* Asking for an event's status flushes nothing, and neither does waiting for its callback. */
static void a_fences_event_completes_with_no_flush_by_the_application(void)
{
    xfer_queue *queue = new_queue();
    cl_event event = NULL;
    assert_ok(xfer_copy_async(queue, new_memory(MEMORY_DEVICE, KIB)->view,
                              new_memory(MEMORY_PINNED, KIB)->view));
    assert_ok(xfer_opencl_event(new_fence(queue), &event));
    assert_eventually(status_of(event) == CL_COMPLETE);
}

static void a_view_that_no_sub_buffer_could_be_is_lent_as_parent_and_offset(void)
{
    const size_t offset = 321984; /* A multiple of 64, and not of 128. */
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *queue = new_queue();
    check_copy(queue, device, offset, new_memory(MEMORY_MALLOC, KIB), 0, KIB);
    xfer_lease lease;
    cl_mem parent = NULL;
    assert_ok(xfer_opencl_mem(device->buffer, &parent));
    assert_ok(xfer_acquire(queue, slice(device->view, offset, KIB), XFER_READ, &lease));
    assert_ptr_equal(lease.handle, parent);
    assert_int_equal(lease.offset, offset);
    assert_ok(xfer_release(&lease));
}
#endif

static const test_case cases[] = {
    TEST_IF(on_accelerator, an_upload_sees_what_a_host_function_ahead_of_it_wrote),
    TEST(host_rows_lie_beyond_2_and_4_gib),
    TEST_IF(on_a_large_gpu, single_copies_are_longer_than_4_gib),
#if XFER_HAVE_CUDA
    TEST_IF(has_stream_ordered_allocator, a_box_comes_from_the_stream_ordered_allocators_memory),
#endif
#if XFER_HAVE_OPENCL
    TEST_IF(on_opencl, a_fences_event_completes_with_no_flush_by_the_application),
    TEST_IF(on_opencl, a_view_that_no_sub_buffer_could_be_is_lent_as_parent_and_offset),
#endif
};

const test_subject habits_subject = SUBJECT("habits", cases);

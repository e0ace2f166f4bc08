/* Bad input gets a status and a message that names the cause, and changes nothing. */
#include "subjects.h"

#include <stdlib.h>
#include <xfer/cuda.h>
#include <xfer/opencl.h>

/* A result that a refused call must clear. */
#define STALE ((void *)&fixture)

static void null_arguments(void)
{
    xfer_queue *queue = new_queue();
    xfer_buffer *live = new_buffer(XFER_PINNED, KIB);
    xfer_view view = xfer_view_of(live);
    xfer_buffer *buffer = NULL;
    xfer_queue *another = NULL;
    xfer_fence *fence = NULL;
    size_t count = 0;
    bool reached = false;

    assert_invalid(xfer_alloc(XFER_PINNED, 1, NULL), "NULL");
    assert_invalid(xfer_buffer_create(NULL, &buffer), "NULL");
    assert_invalid(xfer_malloc(XFER_PINNED, 1, NULL), "NULL");
    assert_invalid(xfer_buffer_of(NULL, &buffer), "NULL");
    assert_invalid(xfer_buffer_of(view.buffer, NULL), "NULL");
    assert_invalid(xfer_free_async(NULL, live), "NULL");
    assert_invalid(xfer_copy_async(NULL, slice(view, 0, 1), slice(view, 1, 1)), "NULL");
    assert_invalid(xfer_fill_async(NULL, view, "", 1), "NULL");
    assert_invalid(xfer_fill(view, NULL, 1), "NULL");
    assert_invalid(xfer_acquire(NULL, view, XFER_READ, NULL), "NULL");
    assert_invalid(xfer_release(NULL), "NULL");
    assert_invalid(xfer_prefetch(NULL, view, XFER_TO_HOST), "NULL");
    assert_invalid(xfer_buffer_get_placement(NULL, &(xfer_placement){0}), "NULL");
    assert_invalid(xfer_buffer_get_placement(view.buffer, NULL), "NULL");
    assert_invalid(xfer_queue_create(NULL, NULL), "NULL");
    assert_invalid(xfer_queue_create_with(NULL, &another), "NULL");
    assert_invalid(xfer_queue_wait(NULL), "NULL");
    assert_invalid(xfer_queue_after(queue, NULL), "NULL");
    assert_invalid(xfer_queue_after(NULL, new_fence(queue)), "NULL");
    assert_invalid(xfer_fence_create(NULL, &fence), "NULL");
    assert_invalid(xfer_fence_create(queue, NULL), "NULL");
    assert_invalid(xfer_fence_wait(NULL), "NULL");
    assert_invalid(xfer_fence_poll(NULL, &reached), "NULL");
    assert_invalid(xfer_fence_poll(new_fence(queue), NULL), "NULL");
    assert_invalid(xfer_device_open(NULL, NULL), "NULL");
    assert_invalid(xfer_device_list(NULL, 1, &count), "NULL");
    assert_invalid(xfer_device_list(NULL, 0, NULL), "NULL");
    assert_invalid(xfer_device_get_info(NULL, NULL), "NULL");
    assert_invalid(xfer_backend_get_info(XFER_BACKEND_HOST, NULL), "NULL");
    assert_invalid(xfer_pool_get_stats(NULL, XFER_PINNED, NULL), "NULL");
    assert_invalid(xfer_get_stats(NULL, NULL), "NULL");
    assert_null(xfer_host_ptr(NULL));
    assert_ok(xfer_queue_wait(queue));
}

static void unknown_enumerators(void)
{
    xfer_buffer *buffer = STALE;
    void *pointer = STALE;
    xfer_pool_stats stats;
    xfer_backend_info info;
    assert_invalid(xfer_alloc((xfer_kind)42, 1, &buffer), "kind 42");
    assert_null(buffer);
    assert_invalid(xfer_malloc((xfer_kind)-1, 1, &pointer), "kind -1");
    assert_null(pointer);
    xfer_buffer_desc desc = {.bytes = 1, .use.host = (xfer_host_use)42};
    assert_invalid(xfer_buffer_create(&desc, &buffer), "host use 42");
    desc.use = (xfer_use){.device = (xfer_device_use)42};
    assert_invalid(xfer_buffer_create(&desc, &buffer), "device use 42");
    assert_invalid(xfer_pool_get_stats(NULL, (xfer_kind)42, &stats), "kind 42");
    assert_invalid(xfer_pool_set_limit(NULL, XFER_AUTO, 1), "kind");
    assert_invalid(xfer_backend_get_info((xfer_backend)42, &info), "backend 42");
    xfer_view view = xfer_view_of(new_buffer(XFER_DEVICE, 1));
    assert_invalid(xfer_acquire(NULL, view, (xfer_access)42, &(xfer_lease){0}), "access 42");
    assert_invalid(xfer_prefetch(new_queue(), view, (xfer_destination)42), "destination 42");
}

static void reserved_fields_that_are_not_zero(void)
{
    xfer_buffer *buffer = STALE;
    xfer_queue *queue = STALE;
    xfer_buffer_desc buffer_desc = {.kind = XFER_PINNED, .bytes = 1, .reserved[4] = 1};
    xfer_queue_desc queue_desc = {.reserved[5] = 1};
    xfer_warm_up_desc warm_up_desc = {.reserved[0] = 1};
    assert_invalid(xfer_buffer_create(&buffer_desc, &buffer), "reserved");
    assert_invalid(xfer_queue_create_with(&queue_desc, &queue), "reserved");
    assert_invalid(xfer_device_warm_up(NULL, &warm_up_desc), "reserved");
    assert_null(buffer);
    assert_null(queue);
}

static void unknown_device_names(void)
{
    static const char *const names[] = {"vulkan",  "cuda:99", "opencl:99",
                                        "cuda:-1", "cuda:",   "cuda:0x",
                                        "host:1",  "HOST",    "opencl:99999999999999999999"};
    for (size_t i = 0; i < COUNT(names); i++) {
        xfer_device *device = STALE;
        assert_refused(xfer_device_open(names[i], &device), XFER_ERROR_NO_DEVICE, names[i]);
        assert_null(device);
    }
}

static void sizes_that_no_device_holds(void)
{
    xfer_buffer *buffer = STALE;
    void *pointer = NULL;
    assert_refused(xfer_alloc(XFER_DEVICE, fixture.info.max_buffer_bytes + 1, &buffer),
                   XFER_ERROR_TOO_LARGE, "too large");
    assert_null(buffer);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        size_t reserved = pool_stats(kind).reserved_bytes;
        assert_refused(xfer_alloc(kind, SIZE_MAX, &buffer), XFER_ERROR_TOO_LARGE, "too large");
        assert_refused(xfer_malloc(kind, SIZE_MAX - 255, &pointer), XFER_ERROR_TOO_LARGE,
                       "too large");
        assert_int_equal(pool_stats(kind).reserved_bytes, reserved);
    }
}

static void assert_copy_refused(xfer_queue *queue, xfer_view dst, xfer_view src, const char *cause)
{
    assert_invalid(xfer_copy(dst, src), cause);
    assert_invalid(xfer_copy_async(queue, dst, src), cause);
}

static void assert_view_refused(xfer_queue *queue, xfer_view bad, xfer_view good, const char *cause)
{
    xfer_lease lease = {.ptr = STALE};
    assert_copy_refused(queue, bad, good, cause);
    assert_copy_refused(queue, good, bad, cause);
    assert_invalid(xfer_fill(bad, "", 1), cause);
    assert_invalid(xfer_fill_async(queue, bad, "", 1), cause);
    assert_invalid(xfer_acquire(NULL, bad, XFER_DISCARD, &lease), cause);
    assert_null(lease.ptr);
    assert_invalid(xfer_acquire(queue, bad, XFER_READ, &lease), cause);
    assert_invalid(xfer_prefetch(queue, bad, XFER_TO_DEVICE), cause);
}

/* A refusal is no failure in flight. */
static void assert_no_harm(xfer_queue *queue, const test_memory *a, const test_memory *b)
{
    assert_ok(xfer_queue_wait(queue));
    assert_untouched(a);
    assert_untouched(b);
}

static void bad_views(void)
{
    xfer_queue *queue = new_queue();
    test_memory *other = new_memory(MEMORY_MALLOC, 16);
    xfer_view good = other->view;
    assert_view_refused(queue, xfer_view_of(NULL), good, "NULL");
    assert_view_refused(queue, xfer_view_bytes(NULL, 16), good, "NULL");
    assert_view_refused(queue, slice(xfer_view_bytes(NULL, 32), 16, 16), good, "NULL");
    assert_view_refused(queue, (xfer_view){0}, good, "view");
    assert_view_refused(queue, xfer_view_bytes(other->host, SIZE_MAX), good, "overflow");
    assert_view_refused(queue, xfer_view_bytes((void *)(UINTPTR_MAX - 7), 16), good, "overflow");

    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), KIB);
        xfer_view view = memory->view;
        xfer_view flat = xfer_view_crop(view, (xfer_dim3){0}, (xfer_dim3){16, 1, 0});
        xfer_view second_row = xfer_view_crop(view, (xfer_dim3){0, 1, 0}, (xfer_dim3){16, 1, 1});
        assert_view_refused(queue, slice(view, KIB - 15, 16), good, "crop");
        assert_view_refused(queue, slice(view, SIZE_MAX - 7, 16), good, "crop");
        assert_view_refused(queue, slice(slice(view, 1, KIB), 0, 16), good, "crop");
        assert_view_refused(queue, second_row, good, "crop");
        assert_view_refused(queue, flat, good, "z zero");
        assert_no_harm(queue, memory, other);
    }
}

static void mismatched_and_overlapping_copies(void)
{
    xfer_queue *queue = new_queue();
    test_memory *other = new_memory(MEMORY_DEVICE, 16 * KIB + 1);
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort);) {
        test_memory *memory = new_memory(sort, 16 * KIB);
        xfer_view view = memory->view;
        assert_copy_refused(queue, view, other->view, "mismatch");
        assert_copy_refused(queue, other->view, view, "16385");
        assert_copy_refused(queue, slice(view, 0, 0), slice(other->view, 0, 1), "mismatch");
        assert_copy_refused(queue, view, view, "overlap");
        assert_copy_refused(queue, slice(view, 0, 100), slice(view, 99, 100), "overlap");
        assert_copy_refused(queue, slice(view, 99, 100), slice(view, 0, 100), "overlap");
        if (memory->host)
            assert_copy_refused(queue, xfer_view_bytes(memory->host + 1, 8), slice(view, 8, 8),
                                "overlap");
        if (memory->buffer)
            assert_copy_refused(queue, xfer_view_of(memory->buffer), view, "overlap");
        assert_no_harm(queue, memory, other);
    }
}

static void pointers_that_run_past_their_allocation(void)
{
    static const memory_sort sorts[] = {MEMORY_RAW_PINNED, MEMORY_RAW_DEVICE, MEMORY_CUDA_DEVICE};
    xfer_queue *queue = new_queue();
    test_memory *other = new_memory(MEMORY_MALLOC, 2 * MIB);
    for (size_t i = 0; i < COUNT(sorts) && memory_exists(sorts[i]); i++) {
        test_memory *memory = new_memory(sorts[i], 2 * MIB);
        xfer_view past = xfer_view_bytes((char *)memory->pointer + 1, 2 * MIB);
        assert_view_refused(queue, past, other->view, "past the end");
        assert_no_harm(queue, memory, other);
    }
}

static void bad_fill_patterns(void)
{
    static const char pattern[XFER_MAX_PATTERN + 1];
    xfer_queue *queue = new_queue();
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), 2 * sizeof pattern);
        assert_invalid(xfer_fill(memory->view, pattern, 0), "pattern");
        assert_invalid(xfer_fill(memory->view, pattern, sizeof pattern), "pattern");
        assert_invalid(xfer_fill_async(queue, memory->view, pattern, 4), "multiple");
        assert_no_harm(queue, memory, memory);
    }
}

static void freeing_what_xfer_malloc_did_not_give(void)
{
    test_memory *raw = new_memory(MEMORY_RAW_DEVICE, KIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, KIB);
    assert_invalid(xfer_free_ptr(new_memory(MEMORY_MALLOC, KIB)->host), "foreign");
    assert_invalid(xfer_free_ptr((char *)raw->pointer + 256), "past the start");
    assert_invalid(xfer_free_ptr(pinned->host), "xfer_free");

    void *pointer = NULL;
    assert_ok(xfer_malloc(XFER_DEVICE, KIB, &pointer));
    assert_ok(xfer_free_ptr(pointer));
    assert_invalid(xfer_free_ptr(pointer), "freed");
    assert_invalid(xfer_memcpy(pinned->host, pointer, KIB), "freed");
    assert_untouched(raw);
    assert_untouched(pinned);
}

static void acquiring_what_is_no_buffer(void)
{
    xfer_lease lease;
    xfer_view view = new_memory(MEMORY_MALLOC, KIB)->view;
    assert_invalid(xfer_acquire(NULL, view, XFER_READ, &lease), "buffer");
    assert_invalid(xfer_release(&lease), "not open");
}

static void native_handles_of_another_backend(void)
{
    xfer_buffer *buffer = new_buffer(XFER_DEVICE, 1);
    xfer_queue *queue = new_queue();
    if (!on_cuda()) {
        struct CUctx_st *context = NULL;
        struct CUstream_st *stream = NULL;
        void *address = STALE;
        assert_invalid(xfer_cuda_context(NULL, &context), fixture.info.name);
        assert_invalid(xfer_cuda_stream(queue, &stream), fixture.info.name);
        assert_invalid(xfer_cuda_ptr(buffer, &address), fixture.info.name);
        assert_null(address);
    }
    if (!on_opencl()) {
        struct _cl_context *context = NULL;
        struct _cl_device_id *device = NULL;
        struct _cl_command_queue *commands = NULL;
        struct _cl_mem *mem = STALE;
        assert_invalid(xfer_opencl_context(NULL, &context), fixture.info.name);
        assert_invalid(xfer_opencl_device(NULL, &device), fixture.info.name);
        assert_invalid(xfer_opencl_queue(queue, &commands), fixture.info.name);
        assert_invalid(xfer_opencl_mem(buffer, &mem), fixture.info.name);
        assert_null(mem);
    }
}

static void device_memory_on_another_devices_queue(void)
{
    xfer_queue *elsewhere = new_queue_on(new_device("host"));
    test_memory *device = new_memory(MEMORY_DEVICE, KIB);
    test_memory *host = new_memory(MEMORY_MALLOC, KIB);
    xfer_buffer_desc desc = {XFER_DEVICE, 1, .device = fixture.device, .queue = elsewhere};
    xfer_buffer *buffer = NULL;
    assert_refused(xfer_copy_async(elsewhere, host->view, device->view), XFER_ERROR_UNSUPPORTED,
                   fixture.info.name);
    assert_refused(xfer_fill_async(elsewhere, device->view, "", 1), XFER_ERROR_UNSUPPORTED,
                   fixture.info.name);
    assert_invalid(xfer_buffer_create(&desc, &buffer), "queue");
    assert_no_harm(elsewhere, device, host);
}

static const test_case cases[] = {
    TEST(null_arguments),
    TEST(unknown_enumerators),
    TEST(reserved_fields_that_are_not_zero),
    TEST(unknown_device_names),
    TEST(sizes_that_no_device_holds),
    TEST(bad_views),
    TEST(mismatched_and_overlapping_copies),
    TEST(pointers_that_run_past_their_allocation),
    TEST(bad_fill_patterns),
    TEST(freeing_what_xfer_malloc_did_not_give),
    TEST(acquiring_what_is_no_buffer),
    TEST(native_handles_of_another_backend),
    TEST_IF(on_accelerator, device_memory_on_another_devices_queue),
};

const test_subject refusals_subject = SUBJECT("refusals", cases);

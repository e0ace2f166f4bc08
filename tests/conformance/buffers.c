/* Every kind, as a buffer and as a raw pointer. */
#include "subjects.h"

#include <string.h>

static void a_first_program_needs_no_device(void)
{
    xfer_buffer *frame = NULL;
    void *gpu = NULL;
    uint8_t back[1000];
    assert_ok(xfer_alloc(XFER_PINNED, sizeof back, &frame));
    assert_ok(xfer_malloc(XFER_DEVICE, sizeof back, &gpu));
    assert_int_equal(pool_stats(XFER_PINNED).requested_bytes, sizeof back);
    noise_write(xfer_host_ptr(frame), sizeof back, 5);
    assert_ok(xfer_copy(xfer_view_bytes(gpu, sizeof back), xfer_view_of(frame)));
    assert_ok(xfer_memcpy(back, (char *)gpu + 10, sizeof back - 10));
    assert_noise(back, sizeof back - 10, 15);
    xfer_free(frame);
    assert_ok(xfer_free_ptr(gpu));
}

static void neighbours_are_aligned_and_apart(void)
{
    static const size_t sizes[] = {1, 255, 256, 257, 4097, 3, 2 * MIB + 1, 64 * KIB};
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort) && sort <= MEMORY_RAW_DEVICE;) {
        test_memory *blocks[COUNT(sizes)];
        for (size_t i = 0; i < COUNT(sizes); i++) {
            blocks[i] = new_memory(sort, sizes[i]);
            assert_int_equal((uintptr_t)blocks[i]->host % 256, 0);
            assert_int_equal((uintptr_t)blocks[i]->pointer % 256, 0);
        }
        for (size_t i = 0; i < COUNT(sizes); i++)
            assert_untouched(blocks[i]);
    }
}

static void host_pointers_last_or_are_explained(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_buffer *buffer = new_buffer(kind, KIB);
        void *first = xfer_host_ptr(buffer);
        if (has_host_pointer(kind)) {
            assert_non_null(first);
            assert_ok(xfer_fill(xfer_view_of(buffer), "x", 1));
            assert_ptr_equal(xfer_host_ptr(buffer), first);
        } else {
            assert_null(first);
            assert_non_null(strstr(xfer_last_error(), "host pointer"));
        }
    }
}

static void a_pointer_leads_to_its_buffer(void)
{
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort) && sort <= MEMORY_RAW_DEVICE;) {
        test_memory *memory = new_memory(sort, 1000);
        char *start = memory->pointer ? memory->pointer : memory->host;
        xfer_buffer *found = NULL;
        if (!start)
            continue;
        assert_ok(xfer_buffer_of(start + 999, &found));
        assert_ptr_equal(found, memory->buffer);
        assert_int_equal(xfer_view_of(found).extent[0], 1000);
        assert_refused(xfer_buffer_of(start + 1000, &found), XFER_ERROR_INVALID, "");
        assert_null(found);
    }
}

static void zero_bytes_is_a_successful_no_op(void)
{
    xfer_queue *queue = new_queue();
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *page = new_memory(memory_of_kind(kind), 4 * KIB);
        xfer_buffer *buffer = new_buffer(kind, 0);
        xfer_view empty = xfer_view_of(buffer);
        assert_null(xfer_host_ptr(buffer));
        assert_int_equal(pool_stats(kind).buffers, 1);

        copy_and_wait(NULL, empty, slice(page->view, 4 * KIB, 0));
        copy_and_wait(queue, slice(page->view, 100, 0), empty);
        assert_ok(xfer_fill(empty, "ab", 2));
        assert_ok(xfer_fill_async(queue, slice(page->view, 1, 0), "a", 1));
        xfer_lease lease = {.ptr = page};
        assert_ok(xfer_acquire(NULL, empty, XFER_WRITE, &lease));
        assert_null(lease.ptr);
        assert_ok(xfer_release(&lease));
        assert_ok(xfer_queue_wait(queue));
        assert_untouched(page);

        void *pointer = page;
        assert_ok(xfer_malloc_on(fixture.device, kind, 0, &pointer));
        assert_null(pointer);
    }
    assert_ok(xfer_memcpy(NULL, NULL, 0));
}

static void releasing_null_does_nothing(void)
{
    xfer_free(NULL);
    xfer_fence_destroy(NULL);
    xfer_queue_destroy(NULL);
    xfer_device_close(NULL);
    assert_ok(xfer_free_ptr(NULL));
    assert_ok(xfer_free_async(new_queue(), NULL));
}

static bool lacks_zero_copy_pointers(void)
{
    return !has_host_pointer(XFER_ZERO_COPY);
}

static void missing_zero_copy_is_reported(void)
{
    void *pointer = NULL;
    xfer_buffer *buffer = NULL;
    assert_refused(xfer_malloc(XFER_ZERO_COPY, KIB, &pointer), XFER_ERROR_UNSUPPORTED, "zero-copy");
    if (!has_kind(XFER_ZERO_COPY))
        assert_refused(xfer_alloc(XFER_ZERO_COPY, KIB, &buffer), XFER_ERROR_UNSUPPORTED,
                       "zero-copy");
}

static bool kernels_share_zero_copy_pointers(void)
{
    return on_accelerator() && has_host_pointer(XFER_ZERO_COPY);
}

static void host_and_device_see_the_same_zero_copy_bytes(void)
{
    test_memory *shared = new_memory(MEMORY_ZERO_COPY, 100 * KIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, 100 * KIB);
    void *stream = fixture.app->own_stream();
    for (int round = 0; round < 2; round++) {
        memory_scramble(shared);
        fixture.app->download(stream, pinned->host, shared->buffer, shared->bytes);
        fixture.app->finish(stream);
        assert_holds(pinned, shared->seed);

        memory_scramble(pinned);
        fixture.app->upload(stream, shared->buffer, pinned->host, shared->bytes);
        fixture.app->finish(stream);
        assert_holds(shared, pinned->seed);
    }
}

static void enumerators_have_names(void)
{
    assert_string_equal(xfer_status_name(XFER_OK), "XFER_OK");
    assert_string_equal(xfer_status_name(XFER_ERROR_DRIVER), "XFER_ERROR_DRIVER");
    assert_non_null(xfer_status_name((xfer_status)-1));
    assert_string_equal(xfer_kind_name(XFER_ZERO_COPY), "zero-copy");
    assert_string_equal(xfer_kind_name((xfer_kind)99), "unknown");
}

static const test_case cases[] = {
    TEST(a_first_program_needs_no_device),
    TEST(neighbours_are_aligned_and_apart),
    TEST(host_pointers_last_or_are_explained),
    TEST(a_pointer_leads_to_its_buffer),
    TEST(zero_bytes_is_a_successful_no_op),
    TEST(releasing_null_does_nothing),
    TEST_IF(lacks_zero_copy_pointers, missing_zero_copy_is_reported),
    TEST_IF(kernels_share_zero_copy_pointers, host_and_device_see_the_same_zero_copy_bytes),
    TEST(enumerators_have_names),
};

const test_subject buffers_subject = SUBJECT("buffers", cases);

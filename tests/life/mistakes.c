/* Small programs that misuse memory, and some that only look as if they did. mistakes.sh runs them.
 * Each prints "at the mistake" just before it, so that an earlier report does not pass for it. */
#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile uint8_t *bytes_of(xfer_buffer *buffer)
{
    uint8_t *bytes = xfer_host_ptr(buffer);
    require(bytes);
    return bytes;
}

static void announce(void)
{
    fputs("at the mistake\n", stderr);
}

/* A device may take longer to say that it is idle than a free will wait; then the block is poisoned
 * when the pool takes it back. Its neighbour keeps the slab. */
static volatile uint8_t *freed_bytes(xfer_kind kind)
{
    new_buffer(kind, 100);
    xfer_buffer *buffer = take_buffer(kind, 100, NULL);
    volatile uint8_t *bytes = bytes_of(buffer);
    bytes[99] = 1;
    xfer_free(buffer);
    if (on_accelerator())
        assert_ok(xfer_trim(fixture.device));
    return bytes;
}

static void use_after_free(void)
{
    volatile uint8_t *bytes = freed_bytes(XFER_PINNED);
    announce();
    bytes[50]++;
}

static void overrun_by(size_t size)
{
    volatile uint8_t *bytes = bytes_of(new_buffer(XFER_PAGEABLE, size));
    bytes_of(new_buffer(XFER_PAGEABLE, size))[0] = bytes[size - 1];
    announce();
    bytes[size] = 1;
}

static void overrun(void)
{
    overrun_by(1001);
}

static void overrun_towards_a_neighbour(void)
{
    overrun_by(4 * KIB);
}

/* The copies run after the frees, in the driver and in libxfer's workers. */
static void free_with_copies_queued(void)
{
    const size_t size = MIB + 1;
    for (xfer_kind kind = XFER_PAGEABLE; kind <= XFER_PINNED; kind++, fixture_clean_up()) {
        test_memory *device = new_memory(MEMORY_DEVICE, size);
        xfer_queue *queue = new_queue();
        xfer_buffer *src = take_buffer(kind, size, NULL);
        xfer_buffer *dst = take_buffer(kind, size, NULL);
        size_t seed = noise_fresh();
        noise_write(xfer_host_ptr(src), size, seed);
        hold_queue(queue);
        /* libxfer sees a buffer in one copy, and only a pointer in the other. */
        assert_ok(xfer_copy_async(queue, device->view, xfer_view_of(src)));
        assert_ok(xfer_copy_async(queue, xfer_view_bytes(xfer_host_ptr(dst), size), device->view));
        xfer_free(src);
        assert_ok(xfer_free_async(queue, dst));
        hold_release();
        assert_ok(xfer_queue_wait(queue));
        assert_holds(device, seed);
    }
}

static void free_with_the_applications_copy_queued(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    xfer_buffer *src = take_buffer(XFER_PINNED, MIB, NULL);
    size_t seed = noise_fresh();
    noise_write(xfer_host_ptr(src), MIB, seed);
    void *stream = fixture.app->stream_of(new_queue());
    hold_stream(stream);
    fixture.app->upload(stream, device->buffer, xfer_host_ptr(src), MIB);
    xfer_free(src);
    hold_release();
    fixture.app->finish(stream);
    assert_holds(device, seed);
}

static void read_freed_memory(void)
{
    volatile uint8_t *bytes = freed_bytes(XFER_PINNED);
    announce();
    fprintf(stderr, "it holds %02x %02x\n", bytes[0], bytes[99]);
}

static void double_free(void)
{
    xfer_buffer *buffer = NULL;
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .bytes = 123, .name = "weights"};
    assert_ok(xfer_buffer_create(&desc, &buffer));
    xfer_free(buffer);
    new_buffer(XFER_DEVICE, 123);
    announce();
    xfer_free(buffer);
    assert_invalid(xfer_free_async(new_queue(), buffer), "double free");
    assert_int_equal(pool_stats(XFER_DEVICE).buffers, 1);
}

static const test_case cases[] = {
    TEST(use_after_free),
    TEST(overrun),
    TEST(overrun_towards_a_neighbour),
    TEST_IF(on_accelerator, free_with_copies_queued),
    TEST_IF(on_accelerator, free_with_the_applications_copy_queued),
    TEST(read_freed_memory),
    TEST(double_free),
};

int main(int argc, char **argv)
{
    static const test_subject subject = COLD_SUBJECT("mistakes", cases);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
